"""What a change writes as a new memory, in terms that fit any format."""

import re
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.changes import Change
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Memory, MemoryType
from dreaming.records.note_text import HOW, WHY
from dreaming.stores.editing.escaping import inert, one_line

_TYPES: tuple[MemoryType, ...] = get_args(MemoryType)

# Out of 10. A lesson gains a point for each session that bears it out.
_BASE_CONFIDENCE = 5
_MAX_CONFIDENCE = 9


class Parts(Struct, frozen=True):
    """A note's text, taken apart at its "Why" and "How to apply" labels."""

    do: str  # What it asks.
    why: str
    how: str


def as_memory(change: Change) -> Memory:
    """Return the memory that a change writes, with its text safe to put into Markdown.

    It has no id or store yet, unless it is a copy, which starts with all the original's fields.
    """
    memory = change.copies or Memory(id="", store="", text="", sessions=_sessions_of(change))
    is_one_line = "\n" not in change.text
    return replace(
        memory,
        text=one_line(change.text) if is_one_line else inert(change.text),
        title=one_line(change.title),
        summary=one_line(change.summary or change.text),
        created=memory.created or memory.written or change.day,
        written=memory.written or change.day,
    )


def _sessions_of(change: Change) -> tuple[str, ...]:
    """Return the sessions of a change's evidence, the earliest first. A fork counts as its origin."""
    by_time = sorted(change.evidence, key=lambda item: item.at)
    sessions = [item.fork_of or item.session for item in by_time if item.session]
    return tuple(dict.fromkeys(sessions))


def with_why_and_how(change: Change, default_situation: str = "") -> str:
    """Return a change's text with a "Why", and with a "How to apply" if there is a situation.

    A supersede or a copy may bring its own, and then none is added.
    """
    text = as_memory(change).text
    situation, _ = split_situation(text)
    situation = situation or default_situation
    paragraphs = [text]
    if not re.search(WHY, text):
        paragraphs.append(f"**Why:** {one_line(change.reason)}")
    if situation and not re.search(HOW, text):
        paragraphs.append(f"**How to apply:** {situation}.")
    return "\n\n".join(paragraphs)


def split_parts(text: str) -> Parts:
    """Return what a text asks, why, and how it applies, without the labels."""
    requests = []
    reasons = []
    uses = []
    for paragraph in text.split("\n\n"):
        why_label = re.match(WHY, paragraph)
        how_label = re.match(HOW, paragraph)
        if why_label:
            reasons.append(paragraph[why_label.end() :].strip())
        elif how_label:
            uses.append(paragraph[how_label.end() :].strip())
        else:
            requests.append(paragraph)
    return Parts(do="\n\n".join(requests).strip(), why=" ".join(reasons), how=" ".join(uses))


def memory_type(memory: Memory) -> MemoryType:
    """Return the one of Claude Code's four types that is nearest to a memory's type."""
    for known_type in _TYPES:
        if memory.type == known_type:
            return known_type
    if memory.type in ("", "preference"):
        return "feedback"
    return "project"


def default_confidence(sessions: int) -> int:
    """Return the confidence, up to 10, of a lesson whose author gave none."""
    return min(_MAX_CONFIDENCE, _BASE_CONFIDENCE + sessions)
