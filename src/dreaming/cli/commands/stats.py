"""`dreaming stats` counts what each store holds."""

import sys

import click

import dreaming
from dreaming.cli import exit_codes
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console


@common_options("--project", "--store", "--json", refused=["--all-projects"])
@click.command()
def stats(console: Console) -> None:
    """Count the memories in each place that holds them.

    It also shows what the last applied run changed there.
    """
    from dreaming.reports.stats import statistics_lines

    statistics = dreaming.stats(console.options)
    console.show(statistics, statistics_lines(statistics), statistics.warnings)
    if not statistics.stores:
        console.advise(f"The project has no memory yet. {console.command('run')} proposes some.")
    if statistics.incomplete:
        sys.exit(exit_codes.ERROR)
