"""`dreaming slim` proposes changes that shrink what is loaded into every session."""

import click

import dreaming
from dreaming.cli.common_options import OptionUse, common_options
from dreaming.cli.console import Console
from dreaming.cli.run_result import exit_if_incomplete, show_run


@common_options(
    "--project",
    "--transcripts",
    OptionUse("--since", help="Weigh the sections against only the sessions since a date, or an age such as 14d."),
    "--model",
    "--executor",
    "--json",
    refused=["--all-projects"],
)
@click.command()
@click.option(
    "--to-tokens",
    type=int,
    metavar="N",
    help="Propose as many changes as it takes to get the instruction files down to this size.",
)
@click.option("--dry-run", is_flag=True, help="Show the estimate and what would be sent, and do nothing.")
def slim(console: Console, *, to_tokens: int | None, dry_run: bool) -> None:
    """Propose ways to shrink what every session loads.

    With no model, whole sections only move. A model may also condense them. Nothing is written until you accept.
    """
    with exit_if_incomplete(console):
        result = dreaming.slim(console.options, to_tokens=to_tokens, dry_run=dry_run)
    if result.changes or result.requests:
        show_run(console, result)
        return

    from dreaming.reports.runs import describe_run

    console.show(result, describe_run(result), result.warnings)
    if not result.loaded:
        console.advise("No agent in use loads an instruction file of this project, so there is nothing to slim.")
    elif not result.model:
        console.advise("With no model, a section that may hold a rule for all work stays. --model can do more.")
