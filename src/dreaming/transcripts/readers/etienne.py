"""Etienne's chat history: one message a line, in the project's own folder."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from dreaming.records.events import Call, Event, Origin, Remark, Trace, Turn, instant

REVISION = 1
FOLDER = ".etienne"

_START = "chat.history-"
_UNATTENDED = ("scheduled", "automated")  # No person typed these.


class _Message(Struct, rename="camel"):
    is_agent: bool | None = None
    message: str | None = None
    timestamp: str | None = None
    context_name: str | None = None
    source: str | None = None


_decode = msgspec.json.Decoder(_Message).decode


def is_chat(path: str) -> bool:
    return os.path.basename(path).startswith(_START) and path.endswith(".jsonl")


def origin(blocks: Iterable[bytes], path: Path) -> Origin:
    return Origin(str(path.parents[1]) if path.parent.name == FOLDER else "")


def parse(blocks: Iterable[bytes], waiting: Sequence[Call], path: Path) -> Trace:
    events: list[Event] = []
    counts: Counter[str] = Counter()
    at = domain = ""
    for line in (line for block in blocks for line in block.splitlines(keepends=True) if line.strip()):
        try:
            found = _decode(line.removeprefix(codecs.BOM_UTF8))
        except (ValueError, RecursionError):
            counts["broken" if line.endswith((b"\n", b"\r")) or not line.startswith(b"{") else "unfinished"] += 1
            continue
        counts["records"] += 1
        if found.is_agent is None or found.message is None:
            counts["foreign"] += 1
            continue
        counts["turns"] += 1
        at, domain = instant(found.timestamp) or at, domain or found.context_name or ""
        if found.message.strip() and (found.is_agent or found.source not in _UNATTENDED):
            events.append((Remark if found.is_agent else Turn)(None, at, found.message.strip()))
    domain = re.sub(r"[^a-z0-9-]", "-", domain.lower()[:100])
    return Trace(path.stem.removeprefix(_START), "etienne", tuple(events), counts=dict(counts), domain=domain)
