"""`dreaming run` reads the transcripts and proposes changes to memory."""

from typing import TYPE_CHECKING

import click

import dreaming
from dreaming.cli import first_run
from dreaming.cli.common_options import ALL, common_options
from dreaming.cli.console import Console
from dreaming.cli.options import budget_option, episodes_option, force_option
from dreaming.cli.run_result import exit_if_incomplete, show_run

if TYPE_CHECKING:
    from dreaming.records.changes import Run


@common_options(*ALL)
@click.command()
@click.option(
    "--dry-run",
    is_flag=True,
    help="Show the estimate and what would be sent, and do nothing.",
)
@click.option(
    "--reduce-model",
    metavar="NAME",
    help="The model that joins new lessons and compares them with memory. Default: the same model.",
)
@click.option("--record", metavar="DIR", help="Keep the model's answers, for --model replay:DIR.")
@click.option("--nap", is_flag=True, help="In a tree, tidy only the levels from this project up.")
@force_option
@budget_option
@episodes_option
def run(console: Console, *, dry_run: bool) -> None:
    """Read your past sessions and propose changes to memory.

    Nothing is written until you accept a change, unless the mode is auto.
    """
    if not dry_run:
        first_run.offer_a_model(console)
    with exit_if_incomplete(console):
        result = dreaming.run(console.options, dry_run=dry_run)
    show_run(console, result)
    _say_what_needs_a_model(console, result)
    if result.sessions and not result.model:
        console.advise(first_run.what_a_model_adds(console))


def _say_what_needs_a_model(console: Console, result: "Run") -> None:
    from dreaming.records.findings import passes_left_for_a_model

    names = passes_left_for_a_model(result.passes)
    if names and not result.requests:  # A dry run with a model has just shown their requests.
        console.advise(
            f"These steps of tidying take judgement, and were not done without a model: {', '.join(names)}. "
            f"Use {console.command('run --model NAME')}, or have your agent answer {console.command('mine')}."
        )
