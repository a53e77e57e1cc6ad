"""`dreaming auto` and its subcommands inspect and overrule the policy for unattended writes."""

import sys
from typing import TYPE_CHECKING

import click

from dreaming.cli import exit_codes
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.cli.empty_results import nothing_to_decide

if TYPE_CHECKING:
    from dreaming.api.auto import DecidedChanges


@click.group()
def auto() -> None:
    """Inspect or overrule what auto mode writes without asking."""


@common_options("--project", "--all-projects", "--store", "--json")
@auto.command()
def explain(console: Console) -> None:
    """Show what auto would do with each open change, and why."""
    from dreaming.api import auto as auto_api

    decided = auto_api.explain(console.options)
    _show_decisions(console, decided, "This was a dry run: nothing was done.")


@common_options("--model", "--json")
@auto.command()
@click.option("--again", is_flag=True, help="Test again, even if this model has been tested.")
def gate(console: Console, *, again: bool) -> None:
    """Test the model on an invented history, as auto does first."""
    from dreaming.api import auto as auto_api
    from dreaming.reports.status import describe_gate
    from dreaming.text.display import escape_controls

    result = auto_api.check_gate(console.options, again=again)
    line = f"Self-test of auto mode on an invented history: {describe_gate(result)}. {result.detail}".strip()
    console.show(result, [escape_controls(line)])
    sys.exit(exit_codes.BY_GATE_STATE[result.state])


@common_options("--json")
@auto.command()
def resume(console: Console) -> None:
    """Let auto write again after repeated faults suspended it."""
    from dreaming.api import auto as auto_api

    breaker_before = auto_api.resume(console.options)
    if breaker_before.since:
        console.show({"resumed": True}, ["Resumed. The next run may write again."])
    else:
        console.show({"resumed": False}, ["Automatic writing is not suspended, so there is nothing to resume."])


@common_options("--json")
@auto.command()
@click.argument("run_id", metavar="RUN")
def revert(console: Console, *, run_id: str) -> None:
    """Take back all that one run let through without asking.

    It counts as a fault, and enough of those suspend auto mode.
    """
    from dreaming.api import auto as auto_api

    decided = auto_api.revert(run_id, console.options)
    _show_decisions(console, decided, 'Taken back. "dreaming apply ID" brings one back.')


@common_options("--project", "--all-projects", "--json")
@auto.command("close-backlog")
@click.option("--apply", is_flag=True, help="Do it. Without this, only show it.")
def close_backlog(console: Console, *, apply: bool) -> None:
    """Discard every open change."""
    from dreaming.api import auto as auto_api

    decided = auto_api.close_backlog(console.options, apply=apply)
    if apply:
        _show_decisions(console, decided, "Discarded. Each comes back only with new evidence.")
    else:
        _show_decisions(console, decided, "This was a dry run. --apply discards them.")


def _show_decisions(console: Console, decided: "DecidedChanges", advice: str) -> None:
    """Show the decisions and then `advice`, or say that there are none."""
    from dreaming.reports.decisions import decision_lines

    document = {"changes": decided.changes, "decisions": decided.decisions}
    console.show(document, decision_lines(decided.changes, decided.decisions))
    if decided.decisions:
        console.advise(advice)
    else:
        console.advise(nothing_to_decide(console))
