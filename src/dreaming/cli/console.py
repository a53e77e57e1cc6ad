"""How commands print: results on stdout, as text or JSON, and warnings and errors on stderr."""

import os
import shlex
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from dreaming.records.changes import Entry
    from dreaming.settings import Options

_MEGABYTE = 2**20
_CLEAR_LINE = "\r\x1b[K"


class Console:
    """What a command is given: the options to pass to the API, and the way to show the result."""

    def __init__(self, options: "Options", *, as_json: bool) -> None:
        self.options = options
        self.as_json = as_json

    def show(
        self,
        document: object,
        lines: Iterable[str] = (),
        warnings: Iterable[str] = (),
    ) -> None:
        """Print a result, as `document` with --json and as `lines` without, and then its warnings."""
        if self.as_json:
            print_json(document)
        else:
            print_lines(lines)
        for warning in warnings:
            print_warning(warning)

    def show_entry(self, entry: "Entry") -> None:
        """Print what a decision on changes did. As text, that is nothing if there were none."""
        from dreaming.reports.history import outcome_lines

        lines = outcome_lines(entry) if entry.changes else ()
        self.show(entry, lines, entry.warnings)

    def advise(self, advice: str) -> None:
        """Print a closing line for a person, such as what to run next. With --json it is left out."""
        if not self.as_json:
            from dreaming.text.display import escape_controls

            print_lines([escape_controls(advice)])

    def command(self, arguments: str) -> str:
        """Return a command to suggest, in quotes, aimed at the same projects as this one."""
        if self.options.project:
            arguments += f" --project {shlex.quote(str(self.options.project))}"
        if self.options.all_projects:
            arguments += " --all-projects"
        return f'"dreaming {arguments}"'


def print_lines(lines: Iterable[str]) -> None:
    """Print lines on stdout. Click drops their colours unless that is a terminal."""
    colour = False if os.environ.get("NO_COLOR") else None
    for line in lines:
        click.echo(line, color=colour)


def print_json(document: object) -> None:
    """Print one JSON document on stdout."""
    import msgspec

    click.echo(msgspec.json.encode(document))


def print_notice(message: str) -> None:
    """Print a message on stderr, with any control characters in it shown rather than obeyed."""
    from dreaming.text.display import escape_controls

    click.echo(escape_controls(message), err=True)


def print_warning(message: str) -> None:
    """Print a warning on stderr."""
    print_notice(f"Warning: {message}")


def print_error(message: str) -> None:
    """Print an error on stderr."""
    print_notice(f"Error: {message}")


def print_progress(bytes_read: int, total_bytes: int) -> None:
    """Keep a line on how much is read, if stderr is a terminal. Clear it once all is read."""
    if not sys.stderr.isatty():
        return
    line = _CLEAR_LINE
    if bytes_read < total_bytes:
        line += f"Reading transcripts: {bytes_read // _MEGABYTE} of {total_bytes // _MEGABYTE} MB"
    click.echo(line, err=True, nl=False)
