"""`dreaming reopen` makes changes pending again."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.cli.row_numbers import STORE_OF_ROW_NUMBERS


@common_options("--project", STORE_OF_ROW_NUMBERS, "--json")
@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def reopen(console: Console, *, ids: tuple[str, ...]) -> None:
    """Put rejected or undone changes back up for review.

    It also withdraws a request to deepen one.
    """
    entry = dreaming.reopen(ids, console.options)
    console.show_entry(entry)
    console.advise(f"{console.command('review')} shows them.")
