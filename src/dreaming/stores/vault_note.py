"""One note of a vault: reading it, writing a new one, and editing one in place."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.language.redaction import redact
from dreaming.records.changes import Change
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Memory, MemoryType
from dreaming.stores import frontmatter, markdown
from dreaming.stores.frontmatter import fields, split_frontmatter
from dreaming.stores.lines import Lines, split

_WIKILINK = re.compile(r"\[\[([^\]|#\n]+)")
_NOTE = """\
---
name: {name}
description: {description}
metadata:
  node_type: memory
  type: {type}
  created: {day}
  updated: {day}
  originSessionId: {session}
---

{text}

**Why:** {why}

**How to apply:** {how}
"""


def _date(meta: Mapping[str, str], *keys: str) -> str:
    return max((date for key in keys if re.fullmatch(r"\d{4}-\d\d-\d\d", date := meta.get(key, "")[:10])), default="")


def read(store: str, path: Path, text: str, title: str, hook: str) -> tuple[Memory, str]:
    """The note, and what is wrong with its form. The title and hook are those of its line in the index."""
    head, body = split_frontmatter(text)
    meta, is_yaml = frontmatter.read(head)
    importance = re.match(r"\d{1,2}\b", meta.get("importance", ""))
    note = Memory(
        id=path.name,
        store=store,
        text=redact(body.strip()),
        kind="note",
        title=redact(title or meta.get("name") or path.name[:-3]),
        summary=redact(meta.get("description") or hook),
        path=str(path),
        type=meta.get("type", "").lower(),
        written=_date(meta, "updated", "modified", "created"),
        created=_date(meta, "created"),
        name=redact(meta.get("name", "")),
        head=head.count("\n"),
        pinned=any(meta.get(key, "").lower() in ("true", "yes") for key in ("pinned", "pin")),
        importance=int(importance[0]) if importance else 0,
        tags=tuple(redact(tag) for each in meta.get("tags", "").lower().split(",") if (tag := each.strip(" []#\"'"))),
        cause=redact(meta.get("attribution", meta.get("cause", "")).lower()),
    )
    faults = {
        "Its frontmatter is never closed by a line of three dashes.": not head
        and re.match(r"\s*---[ \t]*\n[\w-]+:", text),
        "Its frontmatter is not YAML. A value that has a colon needs quotes.": not is_yaml,
        f"Its type is none of {', '.join(get_args(MemoryType))}.": note.type and note.type not in get_args(MemoryType),
        "It has no text.": not note.text,
    }
    return note, next((fault for fault, found in faults.items() if found), "")


def relink(path: Path, gone: Sequence[Memory], kept: Memory, draft: Draft) -> None:
    def moved(link: re.Match[str]) -> str:
        is_gone = any(each.answers_to(link[1]) for each in gone) and not kept.answers_to(link[1])
        return f"[[{kept.name or kept.id[:-3]}" if is_gone else link[0]

    if path.name != kept.id and _WIKILINK.sub(moved, text := decode(draft.read(path) or b"")) != text:
        note = Lines(path, draft)
        note.lines = [_WIKILINK.sub(moved, line) for line in note.lines]
        note.save()


def rebased(text: str, was: str, now: str) -> str | None:
    """A note's new text, after a merge has turned some of its links. None if anything else has changed."""
    if _WIKILINK.sub("[[", was) != _WIKILINK.sub("[[", now):
        return None
    turned = dict(zip(_WIKILINK.findall(was), _WIKILINK.findall(now), strict=True))
    return _WIKILINK.sub(lambda link: f"[[{turned.get(link[1], link[1])}", text)


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"(?=.*-)(?=.*[a-z])[a-z0-9-]+", text)
    return text if plain else json.dumps(text, ensure_ascii=False)


def _day(change: Change) -> str:
    return change.decided_at[:10] or change.proposed_at[:10]


def _how(change: Change) -> str:
    if change.type in ("feedback", "user"):
        return "Follow it without being asked."
    return "Check that it still holds before relying on it." if change.author else "Do not try it again."


def new(file: str, change: Change) -> str:
    # A supersede may bring the whole text of a longer note.
    body = markdown.inert(change.text) if "\n" in change.text else markdown.one_line(change.text)
    when, _ = split_situation(body)
    note = _NOTE.format(
        name=_scalar(file[:-3].partition("_")[2].replace("_", "-")),
        description=_scalar(markdown.one_line(change.summary or change.text)),
        type=change.type,
        day=_day(change),
        session=_scalar(change.evidence[0].session or "none"),
        text=body,
        why=markdown.one_line(change.reason),
        how=f"{when}, {_how(change).lower()}" if when else _how(change),
    )
    return note if "**Why:**" not in body else note[: note.rindex("\n**Why:**")]


def _frontmatter(note: Lines) -> str:
    return split_frontmatter(decode(note.text.encode()))[0]


def _head(note: Lines) -> int:
    """How many lines the frontmatter has."""
    return len(split(_frontmatter(note)))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _set(note: Lines, key: str, value: str) -> None:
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


def revise(note: Lines, change: Change) -> None:
    """Every field that this does not name stays, `created` and the origin among them."""
    before = _other_fields(note)
    if change.op == "verify":
        _set(note, "verified", _day(change))
    elif change.op == "contest":
        note.insert(len(note.lines), "", f"**Contested ({_day(change)}):** {markdown.one_line(change.text)}")
    else:
        head = _head(note)
        start = next((at for at in range(head, len(note.lines)) if note.lines[at].strip()), len(note.lines))
        old = {line.rstrip("\r\n") for line in note.lines[start:]}
        del note.lines[start:]
        note.insert(start, *(line if line in old else markdown.inert(line) for line in change.text.split("\n")))
        if head:
            _set(note, "updated", _day(change))
        if head and change.summary:
            _set(note, "description", _scalar(markdown.one_line(change.summary)))
    if _other_fields(note) != before:
        raise DreamingError(f"The frontmatter of {change.targets[0]} cannot be edited line by line. Simplify it.")
    note.save(shared=False)
