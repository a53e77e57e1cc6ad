"""`dreaming reject` turns changes down."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.cli.row_numbers import STORE_OF_ROW_NUMBERS


@common_options("--project", STORE_OF_ROW_NUMBERS, "--json")
@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", default="", metavar="TEXT", help="Kept with the change.")
def reject(console: Console, *, ids: tuple[str, ...], reason: str) -> None:
    """Turn down proposed changes for good."""
    entry = dreaming.reject(ids, console.options, reason=reason)
    console.show_entry(entry)
    console.advise('If you change your mind, "dreaming apply ID" still writes one.')
