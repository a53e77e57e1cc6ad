"""The options that several commands share, and the decorator that turns them into a `Console`."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from dreaming.cli import exit_codes
from dreaming.cli.console import Console, print_error, print_notice, print_progress, print_warning
from dreaming.errors import BusyError, DreamingError

_MAX_WORKERS = 4

COUNT = click.IntRange(0, 100_000)  # The type of an option that takes a number of things.

budget_option = click.option(
    "--budget",
    type=int,
    metavar="TOKENS",
    help="The most evidence in one request. Default: 57000.",
)
episodes_option = click.option(
    "--episodes/--no-episodes",
    default=None,
    help="Add whole stretches of sessions as evidence.",
)
force_option = click.option(
    "--force",
    is_flag=True,
    help="Also a store that is switched off, small, or just dreamed on.",
)
no_browser_option = click.option(
    "--no-browser",
    is_flag=True,
    help="For --web: only print the address.",
)

# Made once and shared by all commands, which is quicker than making them for each.
_COMMON_OPTIONS = (
    click.Option(
        ["--project"],
        metavar="DIR",
        help="The project. Default: the repository around this folder.",
    ),
    click.Option(
        ["--all-projects"],
        is_flag=True,
        help="Every project that has transcripts, each on its own.",
    ),
    click.Option(
        ["--transcripts"],
        metavar="PATH",
        multiple=True,
        help="A transcript or a folder of them. Repeatable.",
    ),
    click.Option(
        ["--store", "stores"],
        metavar="FORMAT:PATH",
        multiple=True,
        help="FORMAT is vault, instructions, learnings, skills, tree or tiers. Repeatable; the first takes lessons.",
    ),
    click.Option(
        ["--since"],
        metavar="WHEN",
        help="Only what happened since a date, an age such as 14d, or the last dream (last).",
    ),
    click.Option(
        ["--model"],
        metavar="NAME",
        help="local (the default), claude-cli, codex-cli, anthropic:NAME, openai:NAME or replay:DIR.",
    ),
    click.Option(["--mode"], metavar="MODE", help="propose (the default), shadow, auto or off."),
    click.Option(
        ["--executor"],
        metavar="ADDRESS",
        help="Read transcripts on the Dask cluster with this scheduler.",
    ),
    click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document."),
)


def common_options(command: click.Command) -> click.Command:
    """Add the common options to a command, and turn its failures into messages and exit codes.

    It goes above `@click.command()`. The command's function gets a `Console` as its first argument.
    """
    assert command.callback
    command.params.extend(_COMMON_OPTIONS)
    command.callback = functools.partial(_run_with_console, command.callback)
    return command


def _run_with_console(function: Callable[..., None], /, *, as_json: bool, **arguments: Any) -> None:
    """Call a command's function, with every argument that the API takes moved into the console.

    Those are the ones named after a field of `Options`: the common ones, and some such as --budget.
    """
    from dreaming.settings import Options

    api_arguments = {}
    for name in Options.__struct_fields__:
        if name in arguments:
            api_arguments[name] = arguments.pop(name)
    options = Options(
        **api_arguments,
        workers=min(os.cpu_count() or 1, _MAX_WORKERS),
        progress=print_progress,
        notify=print_notice,
        warn=print_warning,
    )
    console = Console(options, as_json=as_json)

    try:
        function(console, **arguments)
    except DreamingError as error:
        # The message may name a file whose name is not valid UTF-8, which JSON cannot hold.
        console.show({"error": str(error).encode(errors="replace").decode()})
        print_error(str(error))
        if isinstance(error, BusyError):
            sys.exit(exit_codes.PAUSED)
        sys.exit(exit_codes.ERROR)
