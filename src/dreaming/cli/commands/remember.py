"""`dreaming remember` writes one lesson to memory, without a review."""

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console


@common_options("--project", "--store", "--json", refused=["--all-projects"])
@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option(
    "--command",
    default="",
    metavar="WORDS",
    help="Hooks show it before a command that has these words.",
)
@click.option("--path", default="", metavar="GLOB", help="Or before a file that matches is used.")
@click.option(
    "--phrase",
    default="",
    metavar="WORDS",
    help="Or when a prompt or an error has these words.",
)
@click.option(
    "--guard",
    is_flag=True,
    help="Block that command, or an edit of that file, with this as the reason.",
)
def remember(
    console: Console,
    *,
    words: tuple[str, ...],
    command: str,
    path: str,
    phrase: str,
    guard: bool,
) -> None:
    """Add a lesson to memory now, in your own words."""
    entry = dreaming.remember(
        " ".join(words),
        console.options,
        command=command,
        path=path,
        phrase=phrase,
        guard=guard,
    )
    console.show_entry(entry)
    console.advise(f'"dreaming undo {entry.changes[0].id}" takes this back.')
