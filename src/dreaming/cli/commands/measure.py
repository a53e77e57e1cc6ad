"""`dreaming measure` says whether each rule in memory has helped."""

import sys

import click

import dreaming
from dreaming.cli import exit_codes
from dreaming.cli.common_options import common_options, only_with
from dreaming.cli.console import Console, print_error


@common_options(
    "--project",
    "--all-projects",
    "--transcripts",
    "--store",
    "--since",
    "--executor",
    only_with("--model", "--derive"),
    "--json",
)
@click.command()
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also the rules that are unmeasured or have never failed.",
)
@click.option(
    "--derive",
    is_flag=True,
    help="First ask the model for triggers, for the rules that have none.",
)
def measure(console: Console, *, everything: bool, derive: bool) -> None:
    """Show whether each rule in memory made a mistake rarer.

    It compares how often the rule was broken before and after the agent could see it.
    """
    from dreaming.reports.verdicts import measurement_lines

    measurement = dreaming.verdicts(console.options, derive=derive)
    lines = measurement_lines(measurement, everything=everything)
    console.show(measurement, lines, measurement.warnings)

    if "ineffective" in measurement.counts or "avoided" in measurement.counts:
        console.advise(f"{console.command('run')} proposes what these verdicts call for.")
    if measurement.incomplete:
        unread = ", ".join(measurement.incomplete)
        print_error(f"Some memory was not measured. Could not read all of {unread}.")
        sys.exit(exit_codes.ERROR)
