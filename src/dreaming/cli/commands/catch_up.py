"""The hidden command `catch-up`, which a hook starts in the background."""

import click

from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console


@common_options(
    "--project",
    "--all-projects",
    "--transcripts",
    "--store",
    "--mode",
    "--executor",
)
@click.command("catch-up", hidden=True)
def catch_up(console: Console) -> None:
    """Read the new transcripts, and rebuild the index that hooks read."""
    from dreaming.hosts import init

    init.catch_up(console.options)
