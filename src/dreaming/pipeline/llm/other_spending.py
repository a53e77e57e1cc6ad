"""What a store's own system has spent on models. It counts against our caps, and we count against its own."""

from collections.abc import Sequence

from dreaming.records.calls import Charge
from dreaming.stores.project import ProjectMemory


def charges_since(memory: ProjectMemory, start: str) -> list[Charge]:
    """Return the charges that the stores' own systems have logged from a time onwards."""
    charges = []
    for contents in memory.contents:
        charges += [charge for charge in contents.charges if charge.at >= start]
    return charges


def over_shared_cap(wanted: Charge, this_month: Sequence[Charge], memory: ProjectMemory) -> str:
    """Return why a cap in a store's own settings forbids a call, or "". `this_month` has both systems' charges."""
    today = [charge for charge in this_month if charge.at >= wanted.at[:10]]
    for contents in memory.contents:
        settings = contents.store_settings
        periods = (("30 days", settings.shared_month_cap, this_month), ("a day", settings.shared_day_cap, today))
        for label, cap, charges in periods:
            spent = sum(charge.usd for charge in charges)
            if wanted.usd and cap is not None and spent + wanted.usd > cap:
                return (
                    f"The next call could cost ${wanted.usd:.2f}, and ${spent:.2f} of the ${cap:.2f} that "
                    f"{settings.settings} allows in {label} is spent. Wait, or raise it."
                )
    return ""
