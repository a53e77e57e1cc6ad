"""`dreaming night` is what the nightly job starts."""

import click

from dreaming.cli.common_options import OptionUse, common_options
from dreaming.cli.console import Console
from dreaming.cli.run_result import exit_if_incomplete, show_run


@common_options(
    OptionUse("--all-projects", help="This is what it always does."),
    "--transcripts",
    "--store",
    "--since",
    "--executor",
    "--model",
    "--mode",
    "--json",
    refused=["--project"],
)
@click.command()
@click.option(
    "--job",
    metavar="FILE",
    help="The schedule's file: take its environment, and run only if a night is due.",
)
def night(console: Console, *, job: str | None) -> None:
    """Run on all projects and save reports, as the nightly job does."""
    from msgspec.structs import replace

    from dreaming.hosts.schedule import night as nightly_job

    console.options = replace(console.options, all_projects=True)  # So that the suggested commands cover them too.
    with exit_if_incomplete(console):
        result = nightly_job.run(console.options, job)
    if result is None:
        console.show({"due": False})
    else:
        show_run(console, result)
