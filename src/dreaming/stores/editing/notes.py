"""Reading a note: a Markdown file that holds one memory, usually with frontmatter."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.memories import Memory, MemoryType
from dreaming.stores.editing import frontmatter
from dreaming.stores.editing.date_fields import parse_day
from dreaming.stores.editing.frontmatter import Frontmatter, split_frontmatter
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

CONTESTED_MARK = "**Contested"  # In a note, it opens the reason to doubt the note.

_TYPES = get_args(MemoryType)
_CREATED_KEYS = ("created", "captured")
_DATE_KEYS = ("updated", "modified", "revised", *_CREATED_KEYS)
_WORDS_FOR_NOTHING = ("null", "none", "~", "-", "n/a", "false")

# The start of frontmatter: "---\nname:".
_FRONTMATTER_START = lazy_pattern(r"\s*---[ \t]*\n[\w-]+:")
# The 7 of "7" or "7/10".
_IMPORTANCE = lazy_pattern(r"\d{1,2}\b")
# What a date has, and "unknown" has not.
_DIGIT = lazy_pattern(r"\d")


class ParsedNote(Struct, frozen=True):
    """The memory in a file, and whether the file is well formed."""

    memory: Memory
    fault: str  # What is wrong with its form, if anything.


@lru_cache(maxsize=16_384)  # A write is checked by reading the whole store before and after.
def read(store_name: str, path: Path, text: str, title: str = "", summary: str = "") -> ParsedNote:
    """Return the note that a file holds. `title` and `summary` are from its line in an index."""
    head, body = split_frontmatter(text)
    header = frontmatter.read(head)
    fields = header.fields
    memory = Memory(
        id=path.name,
        store=store_name,
        text=redact(body.strip()),
        kind="note",
        title=redact(title or fields.get("name") or path.name[: -len(".md")]),
        summary=redact(fields.get("description") or summary),
        path=str(path),
        type=fields.get("type", "").lower(),
        name=redact(fields.get("name", "")),
        head=head.count("\n"),
        contested=CONTESTED_MARK in body,
    )
    return ParsedNote(with_fields(memory, fields), _fault_of(memory, header, text))


def _fault_of(memory: Memory, header: Frontmatter, file_text: str) -> str:
    """Return the first thing that is wrong with a note's form, or ""."""
    if not memory.head and _FRONTMATTER_START.match(file_text):
        return "Its frontmatter is never closed by a line of three dashes."
    if not header.is_yaml:
        return "Its frontmatter is not YAML. A value that has a colon needs quotes."
    if memory.type and memory.type not in _TYPES:
        return f"Its type is none of {', '.join(_TYPES)}."
    for key in _DATE_KEYS:
        date = header.fields.get(key, "")
        if _DIGIT.search(date) and not parse_day(date):
            return "A date in its frontmatter cannot be read, or could be read two ways. Write it as 2026-03-01."
    if not memory.text:
        return "It has no text."
    return ""


def with_fields(memory: Memory, fields: Mapping[str, str]) -> Memory:
    """Return the memory with what the fields of any format say of its dates, weight and subject."""
    cause = fields.get("attribution", fields.get("cause", ""))
    return replace(
        memory,
        written=_latest_day(fields, _DATE_KEYS),
        created=_latest_day(fields, _CREATED_KEYS),
        pinned=is_pinned(fields),
        importance=importance_in(fields) or 0,
        tags=_tags_in(fields),
        cause=redact(cause.lower()),
        successor=_successor_in(fields),
    )


def is_pinned(fields: Mapping[str, str]) -> bool:
    """Return whether the fields say that their memory is pinned."""
    for key in ("pinned", "pin"):
        if fields.get(key, "").lower() in ("true", "yes"):
            return True
    return False


def importance_in(fields: Mapping[str, str]) -> int | None:
    """Return the importance that the fields give, or None if they give none."""
    number = _IMPORTANCE.match(fields.get("importance", ""))
    if not number:
        return None
    return int(number[0])


def _latest_day(fields: Mapping[str, str], keys: tuple[str, ...]) -> str:
    days = [parse_day(fields[key]) for key in keys if key in fields]
    return max(days, default="")


def _tags_in(fields: Mapping[str, str]) -> tuple[str, ...]:
    tags = []
    for item in fields.get("tags", "").lower().split(","):
        tag = item.strip(" []#\"'")
        if tag:
            tags.append(redact(tag))
    return tuple(tags)


def _successor_in(fields: Mapping[str, str]) -> str:
    successor = fields.get("superseded_by", "").strip("[]\"' ")
    if successor.lower() in _WORDS_FOR_NOTHING:
        return ""
    return redact(successor)
