"""Reading a vault's MEMORY.md: one line for each note, of which the agent loads only so much."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from dreaming.records.contents import IndexLine
from dreaming.records.memories import Memory
from dreaming.stores.editing import markdown
from dreaming.stores.editing.lines import split
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

INDEX = "MEMORY.md"
OVERFLOW = "MEMORY-more.md"  # For the entries that do not fit. The index has a pointer to it.
INDEX_FILES = (INDEX, OVERFLOW)

# How much of the index Claude Code loads.
MAX_LINES = 200
MAX_BYTES = 25_000

# An entry without its bullet: "[Use pnpm](use_pnpm.md) — Use pnpm, not npm."
LINK = lazy_pattern(r"\[(?P<title>[^\]]*)\]\(<?(?:\./)?(?P<file>[^)>]+\.md)>?\)\s*[—\u2013:-]*\s*(?P<summary>.*)")
# The start of a list item: "- " or "1. ".
_BULLET = lazy_pattern(r"^(?:[-*+]|\d+[.)])\s+")
# The start of a line that is not blank, a heading, or an entry in its usual form: "- [Title](note.md)".
_OTHER_LINE = lazy_pattern(r"\n(?!\n|\Z|#{1,6} |- \[[^\]\n]*\]\([^)>\n]+\.md\))")


class Entry(Struct, frozen=True):
    """What a line of the index says of a note."""

    file: str
    title: str
    summary: str


def parse_entry(line: str) -> Entry | None:
    """Return the entry on a line, or None if the line does not start with a link to a note."""
    link = LINK.match(_BULLET.sub("", line.strip()))
    if link is None:
        return None
    return Entry(unquote(link["file"]), link["title"], link["summary"])


def read_entries(
    vault: Path, texts: Mapping[str, str], overflow_notes: Collection[str] | None = None
) -> tuple[IndexLine, ...]:
    """Return the entries of the index and its overflow. `texts` are the vault's files, by name.

    With `overflow_notes`, the overflow's entries for any other note are left out.
    """
    index_lines = []
    is_overflow_in_reach = False
    for name in INDEX_FILES:
        if name not in texts:
            continue
        path = str(vault / name)
        wanted = overflow_notes if name == OVERFLOW else None
        lines = _lines_naming(wanted, texts[name])
        if not lines:
            continue
        code = _parse(texts[name]).code
        size = 0
        for number, line in lines:
            size += len(line.encode(errors="replace"))
            entry = parse_entry(line)
            if entry is None or number - 1 in code:
                continue
            if wanted is not None and entry.file not in wanted:
                continue
            is_within_limits = number <= MAX_LINES and size <= MAX_BYTES
            if entry.file == OVERFLOW:
                if name == INDEX and is_within_limits:
                    is_overflow_in_reach = True
                continue
            index_line = IndexLine(
                path=path,
                line=number,
                target=entry.file,
                title=redact(entry.title),
                hook=redact(entry.summary),
                there=entry.file in texts or _exists(vault, entry.file),
                loads=is_within_limits if name == INDEX else is_overflow_in_reach,
            )
            index_lines.append(index_line)
    return tuple(index_lines)


def _parse(text: str) -> markdown.Document:
    """Return an index as Markdown. One that has only entries has no prose or code, and is too long to parse in vain."""
    if not _OTHER_LINE.search(f"\n{text}"):
        return markdown.Document(rules=(), code=frozenset(), imports=())
    return markdown.parse(text)


def _lines_naming(names: Collection[str] | None, text: str) -> list[tuple[int, str]]:
    """Return, with their numbers, the lines that may link to one of these notes. With None, return every line."""
    if names is None:
        return list(enumerate(split(text), 1))
    if not names:
        return []
    line_by_number = {}
    for name in (*names, "%"):  # A link may spell a space as "%20".
        position = text.find(name)
        while position >= 0:
            start = text.rfind("\n", 0, position) + 1
            end = text.find("\n", position)
            if end < 0:
                end = len(text)
            line_by_number[text.count("\n", 0, start) + 1] = text[start:end]
            position = text.find(name, end)
    return sorted(line_by_number.items())


def _exists(vault: Path, target: str) -> bool:
    """Return whether a link leads to something. A web address is taken to."""
    return "://" in target or os.path.exists(vault / target.replace("\0", ""))


def read_prose(store_name: str, vault: Path, texts: Mapping[str, str]) -> list[Memory]:
    """Return whatever the index says besides its entries. Older vaults keep their memory there."""
    memories = []
    for name in INDEX_FILES:
        if name not in texts:
            continue
        path = str(vault / name)
        for rule in _parse(texts[name]).rules:
            if parse_entry(rule.text) is None:
                memories.append(rule.to_memory(store_name, path))
    return memories
