"""`dreaming forget` archives one memory, without a review."""

import click

import dreaming
from dreaming.cli.console import Console
from dreaming.cli.options import common_options


@common_options
@click.command()
@click.argument("memory_id", metavar="ID")
def forget(console: Console, *, memory_id: str) -> None:
    """Archive a memory now. The same evidence does not bring it back."""
    entry = dreaming.forget(memory_id, console.options)
    console.show_entry(entry)
    console.advise(f'"dreaming undo {entry.changes[0].id}" takes this back.')
