"""What the readers of whole sessions share. Their agents rewrite, move or compress a session, so no cursor fits."""

import codecs
import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import msgspec
from msgspec.structs import replace

from dreaming.records.events import Call, CallKind, CallOutcome, Event, Origin, Remark, Trace, Turn, Usage, Via, instant
from dreaming.transcripts.readers.claude_code.speech import typed_text
from dreaming.transcripts.readers.line_logs import Blocks

Json = Mapping[str, Any]

MAX_SESSION = 2**30  # Of one that must be unpacked, or held in memory.
_TOO_LARGE = f"it holds over {MAX_SESSION >> 30} GB"
_TARGETS = ("command", "cmd", "file_path", "filePath", "absolute_path", "dir_path", "path", "url")


class DocumentReader(Protocol):
    REVISION: int

    def origin(self, path: Path) -> Origin: ...

    def trace(self, path: Path) -> Trace:
        """Not yet redacted. Like `origin`, it raises OSError if the session cannot be read."""


def lines(file: BinaryIO, most: float) -> Iterator[bytes]:
    for block in Blocks(file, 2**16):
        if (most := most - len(block)) < 0:
            raise OSError(_TOO_LARGE)
        yield from io.BytesIO(block)


def contents(path: Path) -> bytes:
    if path.stat().st_size > MAX_SESSION:
        raise OSError(_TOO_LARGE)
    return path.read_bytes()


def table(value: object) -> Json:
    """These formats are no contract, so a field of the wrong type is a field that is missing."""
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def number(value: object) -> int:
    return value if type(value) is int and 0 <= value < 2**53 else 0


def folder(value: object) -> str:
    return "" if "\0" in text(value) else text(value)


def prose(content: object) -> str:
    """A string, or the text of its parts."""
    parts = tables(content if isinstance(content, list) else [content])
    return text(content) or "\n".join(text(each.get("text")) for each in parts if not each.get("thought")).strip()


def loaded(data: object) -> Json | None:
    try:
        raw = data.removeprefix(codecs.BOM_UTF8).decode(errors="replace") if isinstance(data, bytes) else text(data)
        return msgspec.json.decode(raw, type=dict[str, Any])
    except (ValueError, RecursionError):
        return None


class Builder:
    def __init__(self, actions: Mapping[str, CallKind]) -> None:
        self.session = self.version = self.cwd = self.at = self.title = self.branch = ""
        self.delegated = False  # It is a subagent's, so its prompts are no person's.
        self.events: list[Event] = []
        self.usage: dict[str, Usage] = {}
        self.counts: Counter[str] = Counter()
        self._actions, self._open = actions, dict[str, int]()

    def records(self, lines: Iterable[bytes]) -> Iterator[Json]:
        for line in (line for line in lines if line.strip()):
            if (found := loaded(line)) is None:
                self.counts["broken" if line.endswith(b"\n") else "unfinished"] += 1
            else:
                self.counts["records"] += 1
                yield found

    def clock(self, time: object) -> None:
        self.at = instant(time) or self.at

    def says(self, id: str | None, words: str, via: Via = "prompt", about: str = "") -> None:
        self.counts["turns"] += 1
        if (words := typed_text(words)) and (via != "prompt" or not self.delegated):
            self.events.append(Turn(id, self.at, words, via, about))

    def replies(self, id: str | None, words: str) -> None:
        self.counts["turns"] += 1
        self.events += [Remark(id, self.at, words)] * bool(words)

    def calls(self, ref: str, tool: str, given: Json) -> Call:
        action, query = self._actions.get(tool, "other"), text(given.get("pattern"))
        target = next(filter(None, (text(given.get(key)) for key in _TARGETS)), "")
        if target and action in ("read", "search", "edit") and not target.startswith("~"):
            target = os.path.normpath(os.path.join(self.cwd, target))
        self._open[ref] = len(self.events)
        self.events.append(call := Call(None, self.at, ref, tool, action, target, query, self.delegated))
        return call

    def ends(self, ref: str, outcome: CallOutcome, error: str = "") -> None:
        if ref in self._open and isinstance(call := self.events[self._open[ref]], Call):
            self.events[self._open[ref]] = replace(call, outcome=outcome, error=error * (outcome == "failed"))

    def trace(self) -> Trace:
        events, counts = tuple(self.events), dict(self.counts)
        return Trace(self.session, self.version, events, self.usage, (), counts, self.title, self.branch)
