"""`dreaming why` shows the evidence behind a memory or a change."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.errors import DreamingError


@common_options("--project", "--all-projects", "--store", "--json")
@click.command()
@click.argument("query", metavar="TEXT|ID|SESSION|FILE:LINE", nargs=-1, required=True)
def why(console: Console, *, query: tuple[str, ...]) -> None:
    """Show the quotes that a memory or a change came from.

    Given the id of a session, it shows the changes that quote that session.
    """
    from dreaming.reports.history import explanation_lines

    explanation = dreaming.why(" ".join(query), console.options)
    log = console.command("log")
    if not explanation.changes and not explanation.memories:
        raise DreamingError(
            f"No memory or change matches that. Try fewer words, or an id from {log}. "
            f"{console.command('sessions --show SESSION')} shows a session that no change quotes."
        )
    console.show(explanation, explanation_lines(explanation), explanation.warnings)
    if any(change.sessions for change in explanation.changes):
        console.advise(f"{console.command('sessions --show SESSION:MESSAGE')} shows what was said around a quote.")
    console.advise(f"{log} shows the whole history.")
