"""What agents really do in a project: the commands, files and tools that a check will meet."""

import posixpath
from collections import Counter

from msgspec import Struct

from dreaming.adherence.events import ToolEvent, is_outside
from dreaming.measure.timelines import Timelines
from dreaming.text import shell

# Programs that only look at files or text. No rule needs to be told that they are in use.
_TEXT_PROGRAMS = "cat echo printf head tail wc grep rg sed awk sort uniq cut tr"
_SHELL_WORDS = "cd ls find sleep pwd which true : break continue exit"
_PLAIN_PROGRAMS = frozenset(f"{_TEXT_PROGRAMS} {_SHELL_WORDS}".split())
_MAX_FOLDER_DEPTH = 3
_LATEST_COMMANDS = 20_000  # Parsing more would only take time.


class Habits(Struct, frozen=True):
    """How often each thing was done."""

    commands: Counter[str]  # Each as a program with its subcommands.
    edits: Counter[str]  # Each as a glob.
    tools: Counter[str]
    skills: Counter[str]


def habits_in(timelines: Timelines) -> Habits:
    """Return what was done in these sessions."""
    habits = Habits(Counter(), Counter(), Counter(), Counter())
    for step in (*timelines.shell_steps[-_LATEST_COMMANDS:], *timelines.other_steps):
        for event in step.events:
            if event.kind == "command" and event.name not in _PLAIN_PROGRAMS:
                habits.commands[_command_name(event)] += 1
            elif event.kind == "edit" and not is_outside(event.name):
                habits.edits[_glob_for(event.name)] += 1
            elif event.kind == "tool" and event.name:
                habits.tools[event.name] += 1
            elif event.kind == "skill":
                habits.skills[event.name] += 1
    return habits


def _command_name(event: ToolEvent) -> str:
    """Return a command's wrappers, its program and its subcommands, as in "uv run pytest"."""
    typed = event.spellings[0]
    unwrapped = event.spellings[-1]
    wrappers = typed[: len(typed) - len(unwrapped)]
    if unwrapped[1:2] == ["-C"]:  # Its folder would hide the subcommand.
        unwrapped = [unwrapped[0], *unwrapped[3:]]
    return " ".join([*shell.without_messages(wrappers), shell.program(unwrapped)])


def _glob_for(path: str) -> str:
    *folders, name = path.split("/")
    if not folders:
        return name
    _, extension = posixpath.splitext(name)
    return f"{'/'.join(folders[:_MAX_FOLDER_DEPTH])}/**/*{extension}"
