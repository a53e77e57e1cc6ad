"""The nine options that every command accepts, and the decorator that gives them to a command.

Scripts may pass any of them to any command. But each command says which of them act on it: its
help lists only those, and it warns when it is given another.
"""

import copy
import functools
import os
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import click

from dreaming.cli import exit_codes
from dreaming.cli.console import Console, print_error, print_notice, print_progress, print_warning
from dreaming.errors import BusyError, DreamingError, describe_error

Arguments = Mapping[str, Any]  # What click has parsed, by the name of each parameter.

_MAX_WORKERS = 4

_COMMON_OPTIONS = (
    click.Option(
        ["--project"],
        type=click.Path(readable=False),  # For shell completion.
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
        type=click.Path(readable=False),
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
    click.Option(
        ["--mode"], metavar="MODE", help="propose (you decide; the default), auto, shadow (try auto out) or off."
    ),
    click.Option(
        ["--executor"],
        metavar="ADDRESS",
        help="Read transcripts on the Dask cluster with this scheduler.",
    ),
    click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document."),
)


ALL = tuple(option.opts[0] for option in _COMMON_OPTIONS)

# What the warning about an ignored option goes on to say.
_ADVICE_IF_IGNORED = {
    "--project": "This command is not limited to one project.",
    "--all-projects": "This command is not limited to one project.",
    "--transcripts": '"dreaming run" takes it.',
    "--store": '"dreaming run" takes it, to choose where new lessons go.',
    "--since": '"dreaming run" and "dreaming log" take it.',
    "--model": '"dreaming run" takes it, and "dreaming init" saves it.',
    "--mode": '"dreaming run" takes it, and "dreaming init" saves it.',
    "--executor": '"dreaming run" takes it.',
}


class OptionUse(NamedTuple):
    """How a common option acts on a command, where its flag alone does not say enough."""

    flag: str
    help: str = ""  # In place of the option's usual help.
    # For an option that acts only sometimes: a test for that, and the same in words.
    acts_if: Callable[[Arguments], bool] | None = None
    condition: str = ""  # Completes "It is ignored unless".


def only_with(flag: str, *other_flags: str) -> OptionUse:
    """Return the use of an option that acts only beside one of the command's own `other_flags`."""

    def has_other_flag(arguments: Arguments) -> bool:
        return any(arguments[other.removeprefix("--")] for other in other_flags)

    return OptionUse(flag, acts_if=has_other_flag, condition=f"you give {' or '.join(other_flags)}")


def common_options(
    *acting: str | OptionUse,
    refused: Collection[str] = (),
) -> Callable[[click.Command], click.Command]:
    """Return a decorator that adds the common options to a command. It goes above `click.command`.

    `acting` are the options that have an effect on the command. `refused` are those that it answers
    with an error of its own, so they need no warning. Any other is accepted with a warning.

    The command's function gets a `Console` as its first argument, and a `DreamingError` that it
    raises becomes a message and an exit code.
    """
    uses = {}
    for use in acting:
        if isinstance(use, str):
            uses[use] = OptionUse(use)
        else:
            uses[use.flag] = use

    def add_to(command: click.Command) -> click.Command:
        function = command.callback
        assert function

        def callback(**arguments: Any) -> None:
            _warn_of_ignored_options(arguments, uses, refused)
            _run_with_console(function, **arguments)

        command.callback = callback
        for option in _COMMON_OPTIONS:
            command.params.append(_adapt(option, uses.get(option.opts[0])))
        return command

    return add_to


@functools.cache  # Most commands share the same few, and all of this runs at every start.
def _adapt(option: click.Option, use: OptionUse | None) -> click.Option:
    """Return a copy of the option with the help that fits this use. With no use, it is hidden."""
    adapted = copy.copy(option)
    if use is None:
        adapted.hidden = True
        return adapted

    adapted.help = use.help or option.help
    if use.condition:
        adapted.help = f"{adapted.help} It is ignored unless {use.condition}."
    return adapted


def _warn_of_ignored_options(
    arguments: Arguments,
    uses: Mapping[str, OptionUse],
    refused: Collection[str],
) -> None:
    for option in _COMMON_OPTIONS:
        flag = option.opts[0]
        is_given = arguments[str(option.name)]
        if not is_given or flag in refused:
            continue

        use = uses.get(flag)
        if use is None:
            warning = f"{flag} is ignored by this command."
        elif use.acts_if and not use.acts_if(arguments):
            warning = f"{flag} is ignored by this command unless {use.condition}."
        else:
            continue

        if flag in _ADVICE_IF_IGNORED:
            warning += f" {_ADVICE_IF_IGNORED[flag]}"
        print_warning(warning)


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
    except (DreamingError, MemoryError) as error:
        error.__traceback__ = None  # The traceback holds whatever filled the RAM, and printing needs a little.
        message = describe_error(error)
        # The message may name a file whose name is not valid UTF-8, which JSON cannot hold.
        console.show({"error": message.encode(errors="replace").decode()})
        print_error(message)
        if isinstance(error, BusyError):
            sys.exit(exit_codes.PAUSED)
        sys.exit(exit_codes.ERROR)
