"""`dreaming forget` archives one memory, without a review."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console


@common_options("--project", "--store", "--json", refused=["--all-projects"])
@click.command()
@click.argument("memory_id", metavar="ID|FILE:LINE")
def forget(console: Console, *, memory_id: str) -> None:
    """Move one memory to the archive now.

    It may be a line that a person wrote. The same evidence does not bring it back.
    """
    entry = dreaming.forget(memory_id, console.options)
    console.show_entry(entry)
    console.advise(f'"dreaming undo {entry.changes[0].id}" takes this back.')
