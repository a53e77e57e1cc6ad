"""`dreaming status` says whether the runs are healthy."""

import click

import dreaming
from dreaming.cli.console import Console
from dreaming.cli.options import common_options


@common_options
@click.command()
@click.option("--short", is_flag=True, help="One word, for a status line: green, yellow or red.")
@click.option(
    "--acknowledge",
    is_flag=True,
    help="Clear the alarms about transcripts and a damaged ledger.",
)
def status(console: Console, *, short: bool, acknowledge: bool) -> None:
    """Say whether the runs are healthy, and how to fix what is not."""
    health = dreaming.status(console.options, acknowledge=acknowledge)
    if short:
        console.show(health, [health.status])
    else:
        from dreaming.reports.health import health_lines

        console.show(health, health_lines(health))
