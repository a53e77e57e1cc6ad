"""`dreaming measure` says which rules the agent keeps."""

import sys
from typing import TYPE_CHECKING

import click

import dreaming
from dreaming.cli import exit_codes
from dreaming.cli.common_options import common_options, only_with
from dreaming.cli.console import Console, print_error

if TYPE_CHECKING:
    from dreaming.records.verdicts import Measurement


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
@click.option("--all", "everything", is_flag=True, help="Also the rules that never came up, or cannot be checked.")
@click.option("--show", "rule", metavar="ID|FILE:LINE", help="One rule, with its check as TOML and each breach.")
@click.option(
    "--verdicts",
    "with_verdicts",
    is_flag=True,
    help="In place of the table, whether each memory helped, with the statistics.",
)
@click.option("--derive", is_flag=True, help="First have the model write checks, for the rules that it has not read.")
def measure(console: Console, *, everything: bool, rule: str | None, with_verdicts: bool, derive: bool) -> None:
    """Show which rules the agent keeps, and which it breaks.

    It counts from the agent's own tool calls, before and after each rule was written.
    """
    from dreaming.reports import adherence, verdicts

    if rule is not None:
        if derive:
            dreaming.verdicts(console.options, derive=True)
        details = dreaming.rule_details(rule, console.options)
        console.show(details, adherence.details_lines(details), details.warnings)
        return

    measurement = dreaming.verdicts(console.options, derive=derive)
    if with_verdicts:
        console.show(measurement, verdicts.verdict_lines(measurement), measurement.warnings)
    else:
        console.show(measurement, adherence.table_lines(measurement, everything=everything), measurement.warnings)
    _advise(console, measurement)
    if measurement.incomplete:
        unread = ", ".join(measurement.incomplete)
        print_error(f"Some memory was not measured. Could not read all of {unread}.")
        sys.exit(exit_codes.ERROR)


def _advise(console: Console, measurement: "Measurement") -> None:
    from dreaming.reports.adherence import place_of

    broken = [row for row in measurement.adherence if row.after.broken]
    if broken:
        place = place_of(broken[0].path, broken[0].line)
        console.advise(f"{console.command(f'measure --show {place}')} shows a rule's check and each breach.")
        console.advise(f"{console.command('enforce FILE:LINE')} has hooks block what breaks a rule.")
    if "ineffective" in measurement.counts or "avoided" in measurement.counts:
        console.advise(f"{console.command('run')} proposes what these counts call for.")
    if measurement.unread_rules:
        command = console.command("measure --derive --model NAME")
        console.advise(f"Some of the memory has no checks yet. {command} has a model write them, once.")
        console.advise(f"Or tell your agent to run {console.command('mine --checks')} and follow it.")
