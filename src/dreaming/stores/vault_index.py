"""A vault's MEMORY.md: one line for each note, of which the agent loads only so much."""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.stores import markdown
from dreaming.stores.lines import Lines

INDEX = "MEMORY.md"
OVERFLOW = "MEMORY-more.md"
MAX_LINES = 200
MAX_BYTES = 25_000

_POINTER = f"- [More lessons]({OVERFLOW}) — this index is full; read the rest before starting work"
_LINK = re.compile(r"\[(?P<title>[^\]]*)\]\(<?(?:\./)?(?P<file>[^)>]+\.md)>?\)\s*[—\u2013:-]*\s*(?P<hook>.*)")


def entry(text: str) -> tuple[str, str, str] | None:
    """The file, title and hook of an index line."""
    match = _LINK.match(text.strip().removeprefix("- ").removeprefix("* "))
    return (unquote(match["file"]), match["title"], match["hook"]) if match else None


def line_for(file: str, title: str, hook: str) -> str:
    link = f"- [{markdown.one_line(title).replace('[', '(').replace(']', ')')}]({file})"
    return f"{link} — {markdown.one_line(hook)}"  # Never cut: half a path or half a condition would mislead.


def _fits(index: Lines, *lines: str) -> bool:
    size = len((index.text + index.end + "".join(line + index.end for line in lines)).encode())
    return len(index.lines) + len(lines) <= MAX_LINES and size <= MAX_BYTES


def add(folder: Path, line: str, draft: Draft) -> None:
    """The last place in the index is kept for a pointer, so that every note stays within the agent's reach."""
    index = Lines(folder / INDEX, draft)
    pointer = [] if f"]({OVERFLOW})" in index.text else [_POINTER]
    if _fits(index, line, *pointer):
        _append(index, line)
        return
    if pointer:
        if not _fits(index, _POINTER):
            raise DreamingError(
                f"{folder / INDEX} is at its load limit ({MAX_LINES} lines or {MAX_BYTES // 1000} KB), so the agent "
                "would never see a new entry. Shorten it, or choose another --store."
            )
        _append(index, _POINTER)
    _append(Lines(folder / OVERFLOW, draft), line)


def _append(index: Lines, line: str) -> None:
    last = max((number for number, text in enumerate(index.lines, 1) if text.strip()), default=0)
    index.insert(last, line)
    index.save()


def reword(folder: Path, file: str, words: Callable[[str, str], tuple[str, str]], draft: Draft) -> None:
    """Give the note's line the title and hook that `words` makes of its present ones."""
    for name in (INDEX, OVERFLOW):
        index = Lines(folder / name, draft)
        for number, line in enumerate(index.lines):
            if (found := entry(line)) and found[0] == file and (link := _LINK.search(line)):
                fitted = _fits(index)
                index.replace(number, number + 1, line[: link.start()] + line_for(link["file"], *words(*found[1:]))[2:])
                if name == INDEX and fitted and not _fits(index):
                    raise DreamingError(f"A longer line would take {folder / INDEX} past its load limit. Shorten it.")
                index.save()


def remove(folder: Path, file: str, draft: Draft) -> None:
    for name in (INDEX, OVERFLOW):
        index = Lines(folder / name, draft)
        kept = [line for line in index.lines if (entry(line) or ("",))[0] != file]
        if kept != index.lines:
            index.lines = kept
            index.save()
