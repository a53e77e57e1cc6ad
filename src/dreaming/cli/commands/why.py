"""`dreaming why` shows the evidence behind a memory or a change."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.errors import DreamingError


@common_options("--project", "--all-projects", "--store", "--json")
@click.command()
@click.argument("query", metavar="TEXT|ID|FILE:LINE", nargs=-1, required=True)
def why(console: Console, *, query: tuple[str, ...]) -> None:
    """Show the quotes that a memory or a change came from."""
    from dreaming.reports.history import explanation_lines

    explanation = dreaming.why(" ".join(query), console.options)
    log = console.command("log")
    if not explanation.changes and not explanation.memories:
        raise DreamingError(f"No memory or change matches that. Try fewer words, or an id from {log}.")
    console.show(explanation, explanation_lines(explanation), explanation.warnings)
    console.advise(f"{log} shows the whole history.")
