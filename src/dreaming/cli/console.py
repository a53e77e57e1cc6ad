"""What the commands share: their options, and how they print."""

import functools
import os
import shlex
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from dreaming.errors import BusyError, DreamingError

if TYPE_CHECKING:
    from dreaming.records.changes import Entry
    from dreaming.settings import Options

GATE_EXITS = {"open": 0, "closed": 1, "paused": 3}
_MOST_WORKERS = 4

_COMMON = (
    click.option("--project", metavar="DIR", help="The project. Default: the repository around this folder."),
    click.option("--all-projects", is_flag=True, help="Every project that has transcripts, each on its own."),
    click.option("--transcripts", metavar="PATH", multiple=True, help="A transcript or a folder of them. Repeatable."),
    click.option(
        "--store",
        "stores",
        metavar="FORMAT:PATH",
        multiple=True,
        help="FORMAT is vault, instructions, learnings, skills, tree or tiers. Repeatable; the first takes lessons.",
    ),
    click.option(
        "--since",
        metavar="WHEN",
        help="Only what happened since a date, an age such as 14d, or the last dream (last).",
    ),
    click.option(
        "--model",
        metavar="NAME",
        help="local (the default), claude-cli, codex-cli, anthropic:NAME, openai:NAME or replay:DIR.",
    ),
    click.option("--mode", metavar="MODE", help="propose (the default), shadow, auto or off."),
    click.option("--executor", metavar="ADDRESS", help="Read transcripts on the Dask cluster with this scheduler."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON document."),
)


class Console:
    def __init__(self, options: "Options", as_json: bool) -> None:
        self.options = options
        self.as_json = as_json

    def show(self, document: object, lines: Iterable[str], warnings: Iterable[str] = ()) -> None:
        if self.as_json:
            import msgspec

            click.echo(msgspec.json.encode(document))
        else:
            echo(lines)
        for warning in warnings:
            complain("Warning", warning)

    def done(self, entry: "Entry", advice: str) -> None:
        from dreaming.reports import history

        self.show(entry, history.outcome_lines(entry) if entry.changes else (), entry.warnings)
        self.close(advice)

    def command(self, words: str) -> str:
        """A command to suggest, aimed at the same project as this one."""
        project = f" --project {shlex.quote(str(self.options.project))}" if self.options.project else ""
        return f'"dreaming {words}{project}{" --all-projects" * self.options.all_projects}"'

    def close(self, advice: str) -> None:
        if not self.as_json:
            from dreaming.text.display import escape_controls

            echo([escape_controls(advice)])


def echo(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line, color=False if os.environ.get("NO_COLOR") else None)


def complain(label: str, message: str) -> None:
    from dreaming.text.display import escape_controls

    click.echo(f"{label}: {escape_controls(message)}" if label else escape_controls(message), err=True)


def _progress(done: int, total: int) -> None:
    bar = f"Reading transcripts: {done >> 20} of {total >> 20} MB" if done < total else ""
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{bar}", err=True, nl=False)


def common(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the common options, as a Console, and turn its failures into messages and exit codes."""

    @functools.wraps(function)
    def command(as_json: bool, **arguments: Any) -> None:
        from dreaming.settings import Options

        given = {name: arguments.pop(name) for name in Options.__struct_fields__ if name in arguments}
        console = Console(
            Options(
                **given,
                workers=min(os.cpu_count() or 1, _MOST_WORKERS),
                progress=_progress,
                notify=functools.partial(complain, ""),
                warn=functools.partial(complain, "Warning"),
            ),
            as_json,
        )
        try:
            function(console, **arguments)
        except DreamingError as error:
            console.show({"error": str(error).encode(errors="replace").decode()}, ())
            complain("Error", str(error))
            sys.exit(3 if isinstance(error, BusyError) else 2)

    for option in reversed(_COMMON):
        command = option(command)
    return command
