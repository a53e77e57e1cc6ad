"""`dreaming undo` takes applied changes out of memory again."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.cli.empty_results import nothing_to_undo
from dreaming.cli.row_numbers import STORE_OF_ROW_NUMBERS


@common_options("--project", "--all-projects", STORE_OF_ROW_NUMBERS, "--json")
@click.command()
@click.argument("target", metavar="[ID]", required=False)
def undo(console: Console, *, target: str | None) -> None:
    """Take back changes that were written to memory.

    Give the id of a run, an apply or one change. With no id, the last apply is taken back.
    """
    entry = dreaming.undo(target, console.options)
    console.show_entry(entry)
    if entry.changes:
        console.advise('These will not be proposed again. "dreaming apply ID" brings one back.')
    else:
        console.advise(nothing_to_undo(console))
