"""`dreaming status` says whether the runs are healthy."""

import click

import dreaming
from dreaming.cli.common_options import OptionUse, common_options
from dreaming.cli.console import Console


@common_options(
    OptionUse("--project", help="Warn of this project's unread transcripts before the agent deletes them."),
    OptionUse("--all-projects", help="Warn of those in every project."),
    OptionUse("--transcripts", help="You keep your transcripts here, so give no such warning."),
    OptionUse("--mode", help="Disregard the mode in the settings, and go by the last run's."),
    "--json",
)
@click.command()
@click.option("--short", is_flag=True, help="One word, for a status line: green, yellow or red.")
@click.option(
    "--acknowledge",
    is_flag=True,
    help="Clear the alarms about transcripts, a damaged ledger and missing lessons.",
)
def status(console: Console, *, short: bool, acknowledge: bool) -> None:
    """Say whether runs are working, and how to fix them if not."""
    health = dreaming.status(console.options, acknowledge=acknowledge)
    if short:
        console.show(health, [health.status])
    else:
        from dreaming.reports.status import status_lines

        console.show(health, status_lines(health))
