"""Which entries ccgm hides from agents: those on its list, and those that break its rules."""

import msgspec
from msgspec import Struct

from dreaming.records.triggers import Trigger
from dreaming.stores.formats.learnings import rows
from dreaming.stores.formats.learnings.rows import ShardRow
from dreaming.stores.formats.learnings.sanitiser import poses_as_a_prompt


class _Listing(Struct):
    """A line of `.quarantine.jsonl`."""

    line_id: str | None = None


def is_listed(entry_id: str, quarantine_list: str) -> bool:
    """Return whether the text of a `.quarantine.jsonl` lists this entry."""
    if f'"{entry_id}"' not in quarantine_list:  # Quicker than parsing it.
        return False
    for line in quarantine_list.split("\n"):
        try:
            listing = msgspec.json.decode(line, type=_Listing)
        except msgspec.DecodeError:
            continue
        if listing.line_id == entry_id:
            return True
    return False


def fault_of(row: ShardRow) -> str:
    """Return why ccgm would put this entry in quarantine, or "" if it would not."""
    try:
        msgspec.convert(row.get("trigger"), Trigger | None)
    except msgspec.ValidationError:
        return "its trigger is malformed"
    content = row.get("content")
    if not isinstance(content, str) or not content.strip():
        return "it has no content"
    if row.get("type") not in rows.TYPES:
        return f"its type is none of {', '.join(rows.TYPES)}"
    if row.get("source", rows.DEFAULT_SOURCE) not in rows.SOURCES:
        return f"its source is none of {', '.join(rows.SOURCES)}"
    if not _is_a_confidence(row.get("confidence", rows.DEFAULT_CONFIDENCE)):
        return f"its confidence is not from {rows.MIN_CONFIDENCE} to {rows.MAX_CONFIDENCE}"
    if poses_as_a_prompt(content):
        return "its content poses as a prompt"
    return ""


def _is_a_confidence(value: object) -> bool:
    return isinstance(value, int | float) and rows.MIN_CONFIDENCE <= value <= rows.MAX_CONFIDENCE
