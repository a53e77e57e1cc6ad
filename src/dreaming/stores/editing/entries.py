"""What a change writes as a new memory, in terms that fit any format."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count
from typing import get_args

from msgspec.structs import replace

from dreaming.records.changes import Change
from dreaming.records.lessons import split_situation
from dreaming.records.memories import HOW, WHY, Memory, MemoryType
from dreaming.stores.editing import markdown

_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")  # No file can have these names on Windows.


def slug(text: str, words: int = 9) -> str:
    """Empty for a script that has no Latin spelling."""
    plain = unicodedata.normalize("NFKD", text.replace("'", "")).encode("ascii", "ignore").decode()
    name = "-".join(re.findall(r"[a-z0-9]{1,24}", plain.lower())[:words])[:60].rstrip("-")
    return f"{name}-note" if _DEVICE.fullmatch(name) else name


def unused(change: Change, taken: Iterable[str], prefix: str = "") -> str:
    """A slug for the new memory. A copy keeps its name, so that links to it hold."""
    kept = slug(change.copies.link, 30) if change.copies and change.copies.name else ""
    name, used = kept or prefix + (slug(change.title) or change.id), {each.lower() for each in taken}
    names = (name + f"-{number}" * (number > 1) for number in count(1))
    return next(each for each in names if each not in used)


def memory_type(memory: Memory) -> MemoryType:
    known: dict[str, MemoryType] = {name: name for name in get_args(MemoryType)}
    return known.get(memory.type, "project" if memory.type not in ("", "preference") else "feedback")


def importance(sessions: int) -> int:
    """mhlavac's scale: seen once, seen again, leaned on by several sessions."""
    return 8 if sessions > 3 else 6 if sessions > 1 else 5


def written(change: Change) -> Memory:
    """With no id or store, and its text safe to put into Markdown."""
    text = markdown.inert(change.text) if "\n" in change.text else markdown.one_line(change.text)
    by_time = sorted(change.evidence, key=lambda item: item.at)
    memory = change.copies or Memory(
        "",
        "",
        "",
        sessions=tuple(dict.fromkeys(item.fork_of or item.session for item in by_time if item.session)),
    )
    return replace(
        memory,
        text=text,
        title=markdown.one_line(change.title),
        summary=markdown.one_line(change.summary or change.text),
        created=memory.created or memory.written or change.day,
        written=memory.written or change.day,
    )


def framed(change: Change, applies: str = "") -> str:
    """The text with its Why, and its How to apply if it names a situation or one is given in `applies`.

    A supersede or a copy may bring its own.
    """
    text = written(change).text
    situation = split_situation(text)[0] or applies
    parts = [text]
    if not re.search(WHY, text):
        parts.append(f"**Why:** {markdown.one_line(change.reason)}")
    if situation and not re.search(HOW, text):
        parts.append(f"**How to apply:** {situation}.")
    return "\n\n".join(parts)


def parts(text: str) -> tuple[str, str, str]:
    """A framed text as what it asks, why, and how it applies."""
    found: list[list[str]] = [[], [], []]
    for block in text.split("\n\n"):
        why, how = re.match(WHY, block), re.match(HOW, block)
        label = why or how
        found[1 if why else 2 if how else 0].append(block[label.end() :].strip() if label else block)
    return "\n\n".join(found[0]).strip(), " ".join(found[1]), " ".join(found[2])
