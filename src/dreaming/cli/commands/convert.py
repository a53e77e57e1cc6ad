"""`dreaming convert` proposes copies of one store's memories in another."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console
from dreaming.cli.run_result import exit_if_incomplete, show_run


@common_options("--project", "--store", "--json", refused=["--all-projects"])
@click.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
def convert(console: Console, *, source: str, target: str) -> None:
    """Propose copying memories from one format to another.

    FROM and TO are each FORMAT:PATH, or just a format. Nothing is written until you accept.
    """
    with exit_if_incomplete(console):
        result = dreaming.convert(source, target, console.options)
    show_run(console, result)
