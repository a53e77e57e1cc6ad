"""The hidden command `catch-up`, which a hook starts in the background."""

import click

from dreaming.cli.console import Console
from dreaming.cli.options import common_options


@common_options
@click.command("catch-up", hidden=True)
def catch_up(console: Console) -> None:
    """Read the new transcripts, and rebuild the index that hooks read."""
    from dreaming.hosts import init

    init.catch_up(console.options)
