"""What commands say when they have nothing to show or to do.

A result may be empty only because of --since, or because it covers one project. So before saying
that there is nothing at all, each of these looks again without those limits.
"""

from typing import TYPE_CHECKING

import dreaming
from dreaming.cli.console import Console

if TYPE_CHECKING:
    from dreaming.settings import Options


def nothing_waiting(console: Console) -> str:
    """Return what to say when `review` or `apply --all` finds no open change."""
    if dreaming.pending(_without_limits(console.options)):
        return 'Nothing is waiting in this project. "dreaming review --all-projects" shows what is waiting in others.'
    return f"Nothing is waiting. {console.command('run')} looks for new lessons."


def nothing_to_decide(console: Console) -> str:
    """Return what to say when a subcommand of `auto` has no decision to show."""
    if dreaming.pending(console.options):  # The policy passes over such projects.
        return "The only open changes are of projects whose folders are gone."
    if dreaming.pending(_without_limits(console.options)):
        return "No change is open in this project. --all-projects includes those of others."
    return "No change is open."


def nothing_to_undo(console: Console) -> str:
    """Return what to say when `undo` finds no applied change."""
    for entry in dreaming.log(_without_limits(console.options)):
        if any(change.status == "applied" for change in entry.changes):
            return (
                "Nothing is applied in this project, so there is nothing to undo. "
                '"dreaming log --all-projects" shows what is applied in others.'
            )
    log = console.command("log")
    return f"Nothing is applied, so there is nothing to undo. {log} shows the history."


def nothing_logged(console: Console) -> str:
    """Return what to say when `log` finds no entry."""
    from msgspec.structs import replace

    since = console.options.since
    if since and dreaming.log(replace(console.options, since=None)):
        log = console.command("log")
        return f"Nothing has happened in the period of --since {since}. {log} shows what came before."

    start = f"Start with {console.command('run')}."
    if dreaming.log(_without_limits(console.options)):
        others = '"dreaming log --all-projects" shows the others.'
        return f"Nothing has happened in this project yet. {start} {others}"
    return f"Nothing has happened yet. {start}"


def _without_limits(options: "Options") -> "Options":
    from msgspec.structs import replace

    return replace(options, project=None, all_projects=True, since=None)
