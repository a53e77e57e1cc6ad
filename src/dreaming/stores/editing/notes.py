"""A note with frontmatter: reading it, and editing it in place."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.changes import Change
from dreaming.records.memories import Memory, MemoryType
from dreaming.stores import dates
from dreaming.stores.editing import frontmatter, markdown
from dreaming.stores.editing.frontmatter import fields, split_frontmatter
from dreaming.stores.editing.lines import Lines, split
from dreaming.text.redaction import redact

_DATES = ("updated", "modified", "revised", "created", "captured")
_WIKILINK = re.compile(r"\[\[(?:[\w-]+:(?=\S))?([^\]|#\n]+)")


def _date(meta: Mapping[str, str], *keys: str) -> str:
    return max((dates.day(meta[key]) for key in keys if key in meta), default="")


def described(memory: Memory, meta: Mapping[str, str]) -> Memory:
    """With what the fields of any format say of its dates, its weight and its subject."""
    importance = re.match(r"\d{1,2}\b", meta.get("importance", ""))
    successor = meta.get("superseded_by", "").strip("[]\"' ")
    return replace(
        memory,
        written=_date(meta, *_DATES),
        created=_date(meta, "created", "captured"),
        pinned=any(meta.get(key, "").lower() in ("true", "yes") for key in ("pinned", "pin")),
        importance=int(importance[0]) if importance else 0,
        tags=tuple(redact(tag) for each in meta.get("tags", "").lower().split(",") if (tag := each.strip(" []#\"'"))),
        cause=redact(meta.get("attribution", meta.get("cause", "")).lower()),
        successor="" if successor.lower() in ("null", "none", "~", "-", "n/a", "false") else redact(successor),
    )


@lru_cache(maxsize=16_384)  # A write is checked by reading the whole store before and after.
def read(store: str, path: Path, text: str, title: str, hook: str) -> tuple[Memory, str]:
    """The note, and what is wrong with its form. The title and hook are those of its line in the index."""
    head, body = split_frontmatter(text)
    meta, is_yaml = frontmatter.read(head)
    note = Memory(
        id=path.name,
        store=store,
        text=redact(body.strip()),
        kind="note",
        title=redact(title or meta.get("name") or path.name[:-3]),
        summary=redact(meta.get("description") or hook),
        path=str(path),
        type=meta.get("type", "").lower(),
        name=redact(meta.get("name", "")),
        head=head.count("\n"),
        contested="**Contested" in body,
    )
    faults = {
        "Its frontmatter is never closed by a line of three dashes.": not head
        and re.match(r"\s*---[ \t]*\n[\w-]+:", text),
        "Its frontmatter is not YAML. A value that has a colon needs quotes.": not is_yaml,
        f"Its type is none of {', '.join(get_args(MemoryType))}.": note.type and note.type not in get_args(MemoryType),
        "A date in its frontmatter cannot be read, or could be read two ways. Write it as 2026-03-01.": any(
            re.search(r"\d", meta.get(key, "")) and not dates.day(meta[key]) for key in _DATES
        ),
        "It has no text.": not note.text,
    }
    return described(note, meta), next((fault for fault, found in faults.items() if found), "")


def relink(path: Path, gone: Sequence[Memory], kept: Memory, draft: Draft) -> None:
    def moved(link: re.Match[str]) -> str:
        is_gone = any(each.answers_to(link[1]) for each in gone) and not kept.answers_to(link[1])
        return f"[[{kept.link}" if is_gone else link[0]

    if str(path) != kept.file and _WIKILINK.sub(moved, text := decode(draft.read(path) or b"")) != text:
        note = Lines(path, draft)
        note.lines = [_WIKILINK.sub(moved, line) for line in note.lines]
        note.save()


def rebased(text: str, was: Memory, now: str) -> str:
    """A note's new text, after a merge has turned some of its links. Nothing else may have changed."""
    if _WIKILINK.sub("[[", was.text) != _WIKILINK.sub("[[", now):
        raise DreamingError(f"{was.file} is no longer as it was when this was proposed.")
    pairs = zip(_WIKILINK.findall(was.text), _WIKILINK.findall(now), strict=True)
    turned = {old: f"[[{new}" for old, new in pairs if old != new}
    return _WIKILINK.sub(lambda link: turned.get(link[1], link[0]), text)


def scalar(text: str) -> str:
    plain = re.fullmatch(r"(?=.*-)(?=.*[a-z])[a-z0-9-]+", text)
    return text if plain else json.dumps(text, ensure_ascii=False)


def body(path: Path, draft: Draft) -> str:
    if (data := draft.read(path)) is None:
        raise DreamingError(f"{path} is no longer there.")
    return redact(split_frontmatter(decode(data))[1].strip())


def shelve(path: Path, archive: Path, draft: Draft) -> None:
    """Move a note unchanged to that place, or beside whatever is there already."""
    if (data := draft.read(path)) is None:
        raise DreamingError(f"{path} is no longer there.")
    if path.is_symlink():
        raise DreamingError(f"{path} is a link, and archiving it would take away the file that it leads to.")
    places = (archive.with_stem(archive.stem + f"-{number}" * (number > 1)) for number in count(1))
    draft.write(next(place for place in places if draft.read(place) is None), data)
    draft.write(path, None)


def _frontmatter(note: Lines) -> str:
    return split_frontmatter(decode(note.text.encode()))[0]


def _head(note: Lines) -> int:
    """How many lines the frontmatter has."""
    return len(split(_frontmatter(note)))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def set_field(note: Lines, key: str, value: str) -> None:
    """Replace the field where it stands, or add it beside the other dates."""
    if not (head := _head(note)):
        note.insert(0, "---", f"{key}: {value}", "---", "")
        return
    last = head - 1

    def find(name: str) -> int | None:
        return next((at for at in range(last) if re.match(rf"(?i)\s*{name}:(?:\s|$)", note.lines[at])), None)

    if (start := find(key)) is not None:
        indent = _indent(note.lines[start])
        rest = (at for at in range(start + 1, last) if note.lines[at].strip())
        end = next((at for at in rest if len(_indent(note.lines[at])) <= len(indent)), last)
        note.replace(start, end, f"{note.lines[start].partition(':')[0]}: {value}")
    elif key != "description" and (beside := find("(?:created|updated|type)")) is not None:
        note.insert(beside, f"{_indent(note.lines[beside])}{key}: {value}")
    else:
        note.insert(last, f"{key}: {value}")


def _other_fields(note: Lines) -> dict[str, str]:
    found = fields(_frontmatter(note))
    return {key: value for key, value in found.items() if key not in ("verified", "updated", "description")}


def rewrite(note: Lines, change: Change) -> None:
    """The body of a contested or reworded note."""
    if change.op == "contest":
        note.insert(len(note.lines), "", f"**Contested ({change.day}):** {markdown.one_line(change.text)}")
        return
    start = next((at for at in range(_head(note), len(note.lines)) if note.lines[at].strip()), len(note.lines))
    old = {line.rstrip("\r\n") for line in note.lines[start:]}
    del note.lines[start:]
    note.insert(start, *(line if line in old else markdown.inert(line) for line in change.text.split("\n")))


def revise(note: Lines, change: Change) -> None:
    """Every field that this does not name stays, `created` and the origin among them."""
    before = _other_fields(note)
    if change.op == "verify":
        set_field(note, "verified", change.day)
    else:
        rewrite(note, change)
    if change.op not in ("verify", "contest") and _head(note):
        set_field(note, "updated", change.day)
        if change.summary:
            set_field(note, "description", scalar(markdown.one_line(change.summary)))
    if _other_fields(note) != before:
        raise DreamingError(f"The frontmatter of {change.targets[0]} cannot be edited line by line. Simplify it.")
    note.save(shared=False)
