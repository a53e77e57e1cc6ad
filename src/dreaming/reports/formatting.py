"""How paragraphs, times, paths and counts are written in every report."""

import os
import shutil
import textwrap
from collections.abc import Mapping

from dreaming.text.display import escape_controls

_FALLBACK_TERMINAL_SIZE = (100, 24)  # Columns and lines, when the output is not a terminal.
_MIN_WIDTH = 40
_MAX_WIDTH = 120
_MAX_INDENT = 16


def wrap(text: str, *, indent: int = 2, max_lines: int | None = None) -> str:
    """Return the text as one indented paragraph that fits the terminal and is safe to print."""
    columns = shutil.get_terminal_size(_FALLBACK_TERMINAL_SIZE).columns
    margin = " " * indent
    wrapper = textwrap.TextWrapper(
        width=max(_MIN_WIDTH, min(columns, _MAX_WIDTH)),
        initial_indent=margin,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
        max_lines=max_lines,
        placeholder=" …",
    )
    return wrapper.fill(escape_controls(one_line(text)))


def wrap_lines(text: str, *, indent: int = 2) -> list[str]:
    """Return the lines of a text, each wrapped as `wrap` does it, with its line breaks and its indents kept."""
    lines = []
    for line in text.expandtabs(4).split("\n"):
        own_indent = len(line) - len(line.lstrip(" "))
        lines += wrap(line, indent=indent + min(own_indent, _MAX_INDENT)).split("\n")
    return lines


def one_line(text: str) -> str:
    """Return the text with each run of white space as one space."""
    return " ".join(text.split())


def date_of(timestamp: str) -> str:
    """Return the date of an ISO timestamp, as in "2026-03-01"."""
    return timestamp[:10]


def date_and_time(timestamp: str) -> str:
    """Return an ISO timestamp to the minute, as in "2026-03-01 22:00 UTC"."""
    return f"{timestamp[:16].replace('T', ' ')} UTC"


def with_tilde(text: str) -> str:
    """Return the text, safe to print, with the home folder written as `~` in any path."""
    home = os.path.expanduser("~")
    return escape_controls(text.replace(home + os.sep, "~" + os.sep))


def as_words(code: str) -> str:
    """Return a code such as "low_confidence" as the words "low confidence"."""
    return code.replace("_", " ")


def list_counts(counts: Mapping[str, int]) -> str:
    """Return counts by name as a list in words, as in "2 applied, 1 low confidence"."""
    return ", ".join(f"{number} {as_words(name)}" for name, number in counts.items())
