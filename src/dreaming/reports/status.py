"""Shows the result of `status`, which is the health of the runs, in a terminal."""

from collections.abc import Iterator

from click import style

from dreaming.records.health import Health
from dreaming.reports.formatting import date_and_time, wrap
from dreaming.text.display import escape_controls


def status_lines(health: Health) -> Iterator[str]:
    """Yield the overall colour, each fault with its fix, and the mode, backlog and spending."""
    colour = style(health.status.capitalize(), fg=health.status, bold=True)
    if health.last_success_at:
        yield f"{colour}. The last good run was at {date_and_time(health.last_success_at)}."
    else:
        yield f"{colour}. No good run yet."

    for reason in health.reasons:
        yield ""
        yield style(reason.code, fg=reason.status)
        yield wrap(reason.message)
        yield f"  Fix: {escape_controls(reason.fix)}"

    # When the settings or the ledger cannot be read, there is a reason and there are no figures.
    if health.reasons and not health.budget_30d:
        return

    setup = f"Mode: {health.mode}. Schedule: {health.schedule or 'none'}."
    if health.gate:
        setup += f" Gate: {health.gate.state}."
    spending = f"Spent in 30 days: ${health.spend_30d:.2f} of ${health.budget_30d:.2f}."
    yield f"\n{setup}"
    yield f"Pending: {health.pending}. Dwelling: {health.dwelling}. {spending}"
