"""The reader for the chats of Etienne, the agent whose memory is the `skills` format.

It keeps them in the project's own folder, one message a line.
"""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from dreaming.records.events import Call, Event, Origin, Remark, Trace, Turn, instant
from dreaming.transcripts.readers.line_logs import TOO_LONG

REVISION = 2  # Increase this to have transcripts read again, after a change to what is read.
FOLDER = ".etienne"

_FILE_PREFIX = "chat.history-"  # The session's id follows.
_UNATTENDED_SOURCES = ("scheduled", "automated")  # No person typed these.
_MAX_DOMAIN = 100  # Characters.

# What a domain may not hold: the space in "data loads".
_NOT_IN_A_DOMAIN = re.compile(r"[^a-z0-9-]")


class _Message(Struct, rename="camel"):
    is_agent: bool | None = None
    message: str | None = None
    timestamp: str | None = None
    context_name: str | None = None
    source: str | None = None


_decode_message = msgspec.json.Decoder(_Message).decode


def is_chat(path: str) -> bool:
    """Return whether a file is named as Etienne names its chats."""
    return os.path.basename(path).startswith(_FILE_PREFIX) and path.endswith(".jsonl")


def origin(blocks: Iterable[bytes], path: Path) -> Origin:
    """Return the project whose Etienne folder holds the chat. The chat itself names no folder."""
    if path.parent.name != FOLDER:
        return Origin()
    return Origin(str(path.parent.parent))


def parse(blocks: Iterable[bytes], waiting: Sequence[Call], path: Path) -> Trace:
    """Return the trace of these blocks, not yet redacted. A chat has no calls, so none can wait."""
    events: list[Event] = []
    counts: Counter[str] = Counter()
    at = ""
    context_name = ""
    for record in _parse_records(blocks, counts):
        if record.is_agent is None or record.message is None:
            counts["foreign"] += 1
            continue
        counts["turns"] += 1
        at = instant(record.timestamp) or at
        if record.context_name and not context_name:
            context_name = record.context_name

        text = record.message.strip()
        if not text:
            continue
        if record.is_agent:
            events.append(Remark(None, at, text))
        elif record.source not in _UNATTENDED_SOURCES:
            events.append(Turn(None, at, text))

    return Trace(
        session=path.stem.removeprefix(_FILE_PREFIX),
        version="etienne",
        events=tuple(events),
        counts=dict(counts),
        domain=_NOT_IN_A_DOMAIN.sub("-", context_name.lower()[:_MAX_DOMAIN]),
    )


def _parse_records(blocks: Iterable[bytes], counts: Counter[str]) -> Iterator[_Message]:
    """Yield the record on each line, and count both those and the lines that hold none."""
    for block in blocks:
        for line in block.splitlines(keepends=True):
            if not line.strip():
                continue
            try:
                record = _decode_message(line.removeprefix(codecs.BOM_UTF8))
            except (ValueError, RecursionError):
                if line.startswith(b"{") and not line.endswith((b"\n", b"\r")):
                    counts["unfinished"] += 1
                elif line == TOO_LONG:
                    counts["oversized"] += 1
                else:
                    counts["broken"] += 1
                continue
            counts["records"] += 1
            yield record
