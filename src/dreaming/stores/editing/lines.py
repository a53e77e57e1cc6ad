"""Editing a text file line by line, so that every other byte stays as it was."""

import codecs
import re
from functools import lru_cache
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.contents import Defect

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


def split(text: str) -> list[str]:
    """Lines as Markdown counts them, with their ends."""
    return _LINE.findall(text)


def fault_in(data: bytes) -> tuple[int, str] | None:
    """Why the file cannot be edited safely, with the line."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        return 1, "is not UTF-8 text, so it cannot be edited safely. Save it as UTF-8."
    if "<<<<<<< " in text and (conflict := _CONFLICT.search(text)) and text.rfind("\n>>>>>>> ") > conflict.start():
        return text.count("\n", 0, conflict.start()) + 1, "has merge-conflict markers. Resolve the conflict first."
    return None


def defects(path: Path, data: bytes) -> list[Defect]:
    return [Defect(str(path), fault[0], f"This file {fault[1]}")] if (fault := fault_in(data)) else []


@lru_cache(maxsize=8)
def _read(data: bytes) -> tuple[tuple[str, ...], str] | str:
    """Its lines and their usual end, or its fault. Every open change is drafted on the same index."""
    if fault := fault_in(data):
        return fault[1]
    ends = {"\n": data.count(b"\n") - (both := data.count(b"\r\n")), "\r\n": both, "\r": data.count(b"\r") - both}
    return tuple(split(data.decode("utf-8-sig"))), max(ends, key=ends.__getitem__)


class Lines:
    def __init__(self, path: Path, draft: Draft) -> None:
        data = draft.read(path) or b""
        self.path, self._draft = path, draft
        self._bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        if isinstance(found := _read(data), str):
            raise DreamingError(f"{path} {found}")
        self.lines, self.end = list(found[0]), found[1]

    @property
    def text(self) -> str:
        return "".join(self.lines)

    def insert(self, index: int, *new: str) -> None:
        if index and not self.lines[index - 1].endswith(("\n", "\r")):
            self.lines[index - 1] += self.end
        self.lines[index:index] = [line + self.end for line in new]

    def replace(self, start: int, end: int, *new: str) -> None:
        self.lines[start:end] = [line + self.end for line in new]

    def append(self, *new: str) -> None:
        """As a block of its own, after a blank line."""
        self.insert(len(self.lines), *[""] * bool(self.lines and self.lines[-1].strip()), *new)

    def save(self, *, shared: bool = True, guard: str = "") -> None:
        self._draft.write(self.path, self._bom + self.text.encode(), shared=shared, guard=guard)
