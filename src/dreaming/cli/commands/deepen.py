"""`dreaming deepen` marks changes for a model to look into."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.cli.row_numbers import STORE_OF_ROW_NUMBERS


@common_options("--project", STORE_OF_ROW_NUMBERS, "--json")
@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--note", default="", metavar="TEXT", help="What to look for.")
def deepen(console: Console, *, ids: tuple[str, ...], note: str) -> None:
    """Ask the next run with a model to look further into changes."""
    entry = dreaming.deepen(ids, console.options, note=note)
    console.show_entry(entry)
    console.advise(f"They stay open. {console.command('run --model NAME')} looks into them.")
