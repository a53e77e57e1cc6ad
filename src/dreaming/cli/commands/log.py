"""`dreaming log` lists past runs and decisions."""

import click

import dreaming
from dreaming.cli.console import Console
from dreaming.cli.options import common_options


@common_options
@click.command()
def log(console: Console) -> None:
    """Show runs and decisions, newest first."""
    from dreaming.reports.history import log_lines

    entries = dreaming.log(console.options)
    console.show({"entries": entries}, log_lines(entries))
    if entries:
        console.advise('"dreaming why ID" shows the evidence for a change.')
    else:
        console.advise(f"Nothing has happened yet. Start with {console.command('run')}.")
