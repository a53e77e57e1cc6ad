"""`dreaming reject` turns changes down."""

import click

import dreaming
from dreaming.cli.console import Console
from dreaming.cli.options import common_options


@common_options
@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", default="", metavar="TEXT", help="Kept with the change.")
def reject(console: Console, *, ids: tuple[str, ...], reason: str) -> None:
    """Turn changes down. They are not proposed again."""
    entry = dreaming.reject(ids, console.options, reason=reason)
    console.show_entry(entry)
    console.advise('If you change your mind, "dreaming apply ID" still writes one.')
