"""One row of a shard: its fields, and the text that it may hold."""

import hashlib
import json
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.events import instant, stamp
from dreaming.stores.editing.lines import Lines

ShardRow = dict[str, Any]

WRITER = "dreaming"
TYPES = ("pattern", "pitfall", "preference", "architecture", "tool", "operational")
SOURCES = ("inferred", "cross-model", "observed", "user-stated")
LONGEST = 2000

_ALWAYS = (
    "target_id type source content confidence tags files key source_session expected_sha256 supersede_reason deprecated"
)
_WRAPPED = r"\[neutralized\].*?\[/neutralized\]"
_INJECTION = (
    r"^[ \t]*(?:(?:system|assistant|user)\s*:|ignore (?:(?:all|previous|prior)\s+)+(?:instructions|prompts)"
    r"|you are (?:now|an?)\b|disregard [^\n]* (?:rules|instructions|guidelines))"
    r"|<\s*(?:/\s*)?(?:system|instructions|prompt)\s*>|```\s*system"
)
_SHAPES = re.compile(f"{_WRAPPED}|({_INJECTION})", re.IGNORECASE | re.MULTILINE | re.DOTALL)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-") or "unknown"


def time(value: object) -> str:
    """ccgm reads only UTC with a Z. Any other time counts as the earliest."""
    return instant(value) if re.fullmatch(r"[\d-]{10}T[\d:]{8}(?:\.\d{1,6})?Z", str(value)) else ""


def poses_as_a_prompt(text: str) -> bool:
    return any(_SHAPES.findall(text))


def sanitised(text: str) -> str:
    """What has been marked once is not marked again."""
    marked = _SHAPES.sub(lambda match: f"[neutralized]{match[1]}[/neutralized]" if match[1] else match[0], text)
    return re.sub(r"[ \t]+", " ", marked).strip()


def parsed(line: str) -> ShardRow | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) and isinstance(row.get("id"), str) else None


def digest(content: str | None) -> str:
    return hashlib.sha256((content or "").encode(errors="replace")).hexdigest()


def _with_content(row: ShardRow) -> ShardRow:
    if len(content := sanitised(row["content"])) > LONGEST:
        raise DreamingError(f"A learning holds {LONGEST} characters, and this one has {len(content)}. Shorten it.")
    key = f"{row['type']}:{' '.join(content.lower().split())}".encode()
    return row | {"content": content, "key": hashlib.sha1(key, usedforsecurity=False).hexdigest()[:12]}


def append(folder: Path, given: ShardRow, now: str, draft: Draft) -> None:
    """To our own shard in a project's folder."""
    path = folder / "agents" / f"{WRITER}.jsonl"
    shard = Lines(path, draft)
    last = time((parsed(decode(draft.read(path) or b"").rstrip().rpartition("\n")[2]) or {}).get("timestamp"))
    at = max(now, stamp(datetime.fromisoformat(last) + timedelta(milliseconds=1)) if "" < last < "9999" else "")
    row = dict.fromkeys(_ALWAYS.split()) | (_with_content(given) if "content" in given else given)
    row |= {"timestamp": at, "last_verified": at, "project": folder.name, "writer": WRITER}
    shard.insert(len(shard.lines), json.dumps(row | {"content_sha256": digest(row["content"])}, sort_keys=True))
    shard.save(guard="log")
