"""How the commands that propose changes end: `run`, `night`, `propose` and `convert`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dreaming.cli import exit_codes
from dreaming.cli.console import Console, print_error, print_notice
from dreaming.errors import IncompleteError

if TYPE_CHECKING:
    from dreaming.records.changes import Run


@contextmanager
def exit_if_incomplete(console: Console) -> Iterator[None]:
    """Catch a run that stops part of the way: show what it did and why it stopped, and exit."""
    try:
        yield
    except IncompleteError as error:
        from msgspec.structs import asdict

        from dreaming.reports.runs import describe_run

        document = asdict(error.run) | {"error": str(error)}
        console.show(document, describe_run(error.run), error.run.warnings)
        for failure in error.run.failures:
            if failure.code == "cap":
                print_notice(f"Paused: {failure.message}")
            else:
                print_error(failure.message)
        sys.exit(exit_codes.PAUSED if error.paused else exit_codes.ERROR)


def show_run(console: Console, run: "Run") -> None:
    """Show a finished run and the next step, or exit if a gate or the breaker stopped its writes."""
    from dreaming.reports.runs import describe_run

    console.show(run, describe_run(run), run.warnings)
    _exit_if_writing_is_stopped(run)

    unfixable = [finding for finding in run.findings if not finding.fixable]
    if unfixable:
        check = console.command("check")
        console.advise(f"\nProblems in memory that have no automatic fix: {len(unfixable)}. {check} lists them.")
    _advise_next_step(console, run)


def _exit_if_writing_is_stopped(run: "Run") -> None:
    gate = run.gate
    if gate and gate.state != "open":
        cause = "The eval has not passed" if gate.is_paid else "The self-test failed"
        message = f'{cause}, so nothing is written. {gate.detail} See "dreaming status".'
        print_notice(f"{gate.state.capitalize()}: {message}")
        sys.exit(exit_codes.BY_GATE_STATE[gate.state])

    if run.breaker and run.breaker.since:
        message = f"Automatic writing is suspended until {run.breaker.until}, after repeated faults."
        print_notice(f'Paused: {message} "dreaming auto resume" ends that.')
        sys.exit(exit_codes.PAUSED)


def _advise_next_step(console: Console, run: "Run") -> None:
    statuses = {change.status for change in run.changes}
    if run.dry_run:
        console.advise("This was a dry run: nothing was sent, spent or proposed.")
    elif "dwelling" in statuses:
        console.advise('The first run after that time writes a change, unless you stop it with "dreaming reject ID".')
    elif "applied" in statuses:
        console.advise(f"{console.command('undo')} takes this back.")
    elif "pending" in statuses and run.loaded:  # `slim` has not shown the other changes that --all would write.
        console.advise(f"Next: {console.command('review')}, or {console.command('apply ID…')}.")
    elif "pending" in statuses:
        console.advise(f"Next: {console.command('review')}, or {console.command('apply --all')}.")
    elif run.sessions:
        console.advise("Nothing to decide. Run again after more sessions.")
