"""`dreaming reopen` makes changes pending again."""

import click

import dreaming
from dreaming.cli.console import Console
from dreaming.cli.options import common_options


@common_options
@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def reopen(console: Console, *, ids: tuple[str, ...]) -> None:
    """Make changes pending again, after a reject, an undo or a deepen."""
    entry = dreaming.reopen(ids, console.options)
    console.show_entry(entry)
    console.advise(f"{console.command('review')} shows them.")
