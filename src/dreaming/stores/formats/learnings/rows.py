"""The rows of a shard, which is one writer's log of events: reading a row, and appending one."""

import hashlib
import json
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.events import instant, stamp
from dreaming.stores.editing.escaping import squeeze
from dreaming.stores.editing.lines import Lines
from dreaming.stores.formats.learnings.sanitiser import sanitise
from dreaming.text.patterns import lazy_pattern

ShardRow = dict[str, Any]

WRITER = "dreaming"  # Our name among the writers, and so that of our shard.

# What ccgm allows in a row, and assumes where a row does not say.
TYPES = ("pattern", "pitfall", "preference", "architecture", "tool", "operational")
SOURCES = ("inferred", "cross-model", "observed", "user-stated")
DEFAULT_SOURCE = "observed"
DEFAULT_CONFIDENCE = 5
MIN_CONFIDENCE = 1
MAX_CONFIDENCE = 10
MAX_CONTENT = 2000  # In characters.
ID_LENGTH = 12  # In hexadecimal digits.

# Every row that we write has these, as null if need be.
_KEYS = (
    "target_id",
    "type",
    "source",
    "content",
    "confidence",
    "tags",
    "files",
    "key",
    "source_session",
    "expected_sha256",
    "supersede_reason",
    "deprecated",
)

# "2026-03-01T22:00:00Z" or "2026-03-01T22:00:00.123Z".
_UTC_TIME = lazy_pattern(r"[\d-]{10}T[\d:]{8}(?:\.\d{1,6})?Z")


def parse(line: str) -> ShardRow | None:
    """Return the row on a line, or None if that is no JSON object with an id."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if isinstance(row, dict) and isinstance(row.get("id"), str):
        return row
    return None


def parse_time(value: object) -> str:
    """Return a row's time in our form. ccgm reads only UTC with a Z: any other is "", the earliest."""
    return _parse_time(value) if isinstance(value, str) else ""


@lru_cache(maxsize=16384)
def _parse_time(text: str) -> str:
    return instant(text) if _UTC_TIME.fullmatch(text) else ""


def strings_in(row: ShardRow, key: str) -> list[str]:
    """Return the strings in a field that should be a list of them."""
    items = row.get(key)
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, str)]


def digest(content: str) -> str:
    """Return the hash by which a row vouches for some content."""
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()


def append(folder: Path, fields: ShardRow, now: str, draft: Draft) -> None:
    """Draft a row with these fields at the end of our own shard in a project's folder."""
    path = folder / "agents" / f"{WRITER}.jsonl"
    shard = Lines(path, draft)
    time = _next_time(decode(draft.read(path) or b""), now)

    row: ShardRow = dict.fromkeys(_KEYS) | fields
    if "content" in fields:
        row["content"] = _checked_content(fields["content"])
        row["key"] = _content_key(row["type"], row["content"])
    row["content_sha256"] = digest(row["content"] or "")
    row["timestamp"] = time
    row["last_verified"] = time
    row["project"] = folder.name
    row["writer"] = WRITER
    shard.append(json.dumps(row, sort_keys=True))
    shard.save(guard="log")


def _next_time(shard_text: str, now: str) -> str:
    """Return the time for a new row. Rows are replayed by time, so it is after the shard's last."""
    last_line = shard_text.rstrip().rpartition("\n")[2]
    last_row = parse(last_line) or {}
    last_time = parse_time(last_row.get("timestamp"))
    if not last_time or last_time.startswith("9999"):  # A later time might not exist.
        return now
    return max(now, stamp(datetime.fromisoformat(last_time) + timedelta(milliseconds=1)))


def _checked_content(text: str) -> str:
    """Return the text sanitised, or raise DreamingError if it is then too long."""
    content = sanitise(text)
    if len(content) > MAX_CONTENT:
        raise DreamingError(f"A learning holds {MAX_CONTENT} characters, and this one has {len(content)}. Shorten it.")
    return content


def key_of(row: ShardRow) -> tuple[str, str]:
    """Return what an entry's row shares with its twins. Of the twins, ccgm's search looks only at the newest."""
    key = row.get("key")
    if not key or not isinstance(key, str):
        key = _content_key(row["type"], row["content"])
    return key, row["type"]


def _content_key(learning_type: str, content: str) -> str:
    """Return a row's `key`, which is the same for the same words in any spacing or letter case."""
    plain = f"{learning_type}:{squeeze(content.lower())}"
    return hashlib.sha1(plain.encode(errors="replace"), usedforsecurity=False).hexdigest()[:ID_LENGTH]
