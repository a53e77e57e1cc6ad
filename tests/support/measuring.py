"""Histories in which a rule is kept or broken. Time is counted in nights from the first of April."""

from datetime import UTC, datetime, timedelta

import dreaming

PNPM = "Use pnpm, not npm."
FIRST_OF_APRIL = datetime(2026, 4, 1, 9, tzinfo=UTC)


def session_after(machine, night, hour=0):
    """Return a new session that starts on the morning after a night, or so many hours later."""
    start = FIRST_OF_APRIL + timedelta(days=night, hours=hour)
    return machine.session(at=start.isoformat())


def save_installs(machine, nights, *, with_npm, corrected=False):
    """Save a session that installs a package after each night.

    The first `with_npm` of them break the rule. If they are `corrected`, the person then says so.
    """
    for position, night in enumerate(nights):
        session = session_after(machine, night)
        if position < with_npm:
            session.runs("npm install zod")
            if corrected:
                session.says("no, use pnpm, not npm")
        else:
            session.runs("pnpm add zod")
        session.save(machine.home)


def commit_rules(machine, *rules):
    """Add hand-written rules to CLAUDE.md at noon on the last of March. The file itself is older."""
    machine.commit({"CLAUDE.md": "# Shop\n"})
    lines = "".join(f"- {rule}\n" for rule in rules)
    machine.commit({"CLAUDE.md": f"# Shop\n\n{lines}"}, day="2026-03-31")


def first_verdict(machine, night=12):
    return dreaming.verdicts(machine.at(night).options()).verdicts[0]


def failed(sample):
    """Return a sample's failures and opportunities, such as "7 of 10"."""
    return f"{sample.failures} of {sample.opportunities}"
