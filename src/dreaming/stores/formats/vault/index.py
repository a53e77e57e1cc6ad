"""A vault's MEMORY.md: one line for each note, of which the agent loads only so much."""

import os
import re
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.contents import IndexLine
from dreaming.records.memories import Memory
from dreaming.stores.editing import markdown
from dreaming.stores.editing.lines import Lines, split
from dreaming.text.redaction import redact

INDEX = "MEMORY.md"
OVERFLOW = "MEMORY-more.md"
MAX_LINES = 200
MAX_BYTES = 25_000

_POINTER = f"- [More lessons]({OVERFLOW}) — this index is full; read the rest before starting work"
_BULLET = re.compile(r"^(?:[-*+]|\d+[.)])\s+")
_LINK = re.compile(r"\[(?P<title>[^\]]*)\]\(<?(?:\./)?(?P<file>[^)>]+\.md)>?\)\s*[—\u2013:-]*\s*(?P<hook>.*)")


def entry(text: str) -> tuple[str, str, str] | None:
    """The file, title and hook of an index line."""
    match = _LINK.match(_BULLET.sub("", text.strip()))
    return (unquote(match["file"]), match["title"], match["hook"]) if match else None


def read(folder: Path, texts: Mapping[str, str], store: str) -> tuple[tuple[IndexLine, ...], list[Memory]]:
    """The entries, and whatever else the index says. `texts` are the vault's files, by name."""
    entries, prose, pointed = [], [], False
    for name in (name for name in (INDEX, OVERFLOW) if name in texts):
        document, path, size = markdown.parse(texts[name]), str(folder / name), 0
        prose += [rule.memory(store, path) for rule in document.rules if not entry(rule.text)]
        for number, line in enumerate(split(texts[name]), 1):
            size += len(line.encode(errors="replace"))
            loads = number <= MAX_LINES and size <= MAX_BYTES if name == INDEX else pointed
            if not (found := entry(line)) or number - 1 in document.code:
                continue
            if found[0] == OVERFLOW:
                pointed = pointed or loads
            else:
                there = found[0] in texts or "://" in found[0] or os.path.exists(folder / found[0].replace("\0", ""))
                entries.append(IndexLine(path, number, found[0], redact(found[1]), redact(found[2]), there, loads))
    return tuple(entries), prose


def line_for(file: str, title: str, hook: str) -> str:
    link = f"- [{markdown.one_line(title).replace('[', '(').replace(']', ')')}]({file})"
    return f"{link} — {markdown.one_line(hook)}"  # Never cut: half a path or half a condition would mislead.


def _fits(index: Lines, *lines: str) -> bool:
    if len(index.lines) + len(lines) > MAX_LINES:
        return False
    return len((index.text + index.end + "".join(line + index.end for line in lines)).encode()) <= MAX_BYTES


def add(folder: Path, line: str, draft: Draft, heading: str = "") -> None:
    """The last place in the index is kept for a pointer, so that every note stays within the agent's reach."""
    index = Lines(folder / INDEX, draft)
    pointer = [] if f"]({OVERFLOW})" in index.text else [_POINTER]
    if _fits(index, line, *pointer):
        _append(index, line, heading)
        return
    if pointer:
        spill(folder, draft)
    _append(Lines(folder / OVERFLOW, draft), line)


def _append(index: Lines, line: str, heading: str = "") -> None:
    """At the end of the section of that name, if there is one."""
    heads = [at for at, text in enumerate(index.lines) if text.startswith("#")] if heading else []
    own = next((at for at in heads if index.lines[at].strip("# \r\n").lower().removesuffix("s") == heading), None)
    end = next((at for at in heads if own is not None and at > own), len(index.lines))
    markdown.insert(index, next((at for at in range(end, 0, -1) if index.lines[at - 1].strip(" \t\r\n")), 0), line)
    index.save()


def spill(folder: Path, draft: Draft) -> None:
    """Move the last entries behind the pointer, until the agent reads all that is left."""
    index, moved = Lines(folder / INDEX, draft), []
    index.lines = [line for line in index.lines if (entry(line) or ("",))[0] != OVERFLOW]
    places = [at for at, line in enumerate(index.lines) if entry(line)]
    while places and not _fits(index, _POINTER):
        moved.append(index.lines.pop(places.pop()).rstrip("\r\n"))
    if not _fits(index, _POINTER):
        raise DreamingError(
            f"{folder / INDEX} is at its load limit ({MAX_LINES} lines or {MAX_BYTES // 1000} KB) even without its "
            "entries, so the agent would never see another. Shorten it, or choose another --store."
        )
    _append(index, _POINTER)
    more = Lines(folder / OVERFLOW, draft)
    if moved:
        more.insert(len(more.lines), *reversed(moved))
        more.save()


def reword(folder: Path, file: str, words: Callable[[str, str], tuple[str, str]], draft: Draft) -> None:
    """Give the note's line the title and hook that `words` makes of its present ones."""
    for name in (INDEX, OVERFLOW):
        index = Lines(folder / name, draft)
        for number, line in enumerate(index.lines):
            if (
                (found := entry(line))
                and found[0] == file
                and (new := words(*found[1:])) != found[1:]
                and (link := _LINK.search(line))
            ):
                fitted = _fits(index)
                index.replace(number, number + 1, line[: link.start()] + line_for(link["file"], *new)[2:])
                if name == INDEX and fitted and not _fits(index):
                    raise DreamingError(f"A longer line would take {folder / INDEX} past its load limit. Shorten it.")
                index.save()


def remove(folder: Path, file: str, draft: Draft, keep: int = 0) -> None:
    """The note's lines, but for the first `keep`."""
    seen = count(1)
    for name in (INDEX, OVERFLOW):
        index = Lines(folder / name, draft)
        kept = [line for line in index.lines if (entry(line) or ("",))[0] != file or next(seen) <= keep]
        if kept != index.lines:
            index.lines = kept
            index.save()
