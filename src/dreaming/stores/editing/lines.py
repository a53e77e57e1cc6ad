"""Editing a text file line by line, so that every other byte stays as it was."""

import codecs
import re
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.text.patterns import lazy_pattern

# A line with its end, such as "text\r\n", or a last line that has no end.
_LINE = lazy_pattern(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# The line that opens a merge conflict: "<<<<<<< ours".
_CONFLICT_START = lazy_pattern(r"^<{7} ", re.MULTILINE)


class Fault(Struct, frozen=True):
    """Why a file cannot be edited safely."""

    line: int
    message: str  # The rest of a sentence that starts by naming the file.
    is_conflict: bool = False


_NOT_UTF_8 = Fault(1, "is not UTF-8 text, so it cannot be edited safely. Save it as UTF-8.")


class Lines:
    """A file that is open for editing. Nothing reaches the draft until `save`.

    Opening it raises DreamingError if it has a fault. A file that does not exist has no lines.
    New lines are given without their ends, and get the end that is usual in the file.
    """

    def __init__(self, path: Path, draft: Draft) -> None:
        data = draft.read(path) or b""
        decoded = _decode(data)
        if isinstance(decoded, Fault):
            raise DreamingError(f"{path} {decoded.message}")
        self.path = path
        self.lines = list(decoded.lines)  # With their ends.
        self.newline = decoded.newline
        self._draft = draft
        self._has_bom = data.startswith(codecs.BOM_UTF8)

    @property
    def text(self) -> str:
        """The whole file, with its own line ends."""
        return "".join(self.lines)

    def without_ends(self, start: int, stop: int) -> list[str]:
        """Return the lines from `start` up to `stop`, in the form that new lines are given in."""
        return [line.rstrip("\r\n") for line in self.lines[start:stop]]

    def insert(self, index: int, *new_lines: str) -> None:
        """Put lines before the one at `index`. If the line above has no end, it gets one."""
        if index and not self.lines[index - 1].endswith(("\n", "\r")):
            self.lines[index - 1] += self.newline
        self.replace(index, index, *new_lines)

    def replace(self, start: int, stop: int, *new_lines: str) -> None:
        """Put lines in the place of those from `start` up to `stop`."""
        self.lines[start:stop] = [line + self.newline for line in new_lines]

    def delete(self, start: int, stop: int) -> None:
        """Remove the lines from `start` up to `stop`."""
        del self.lines[start:stop]

    def append(self, *new_lines: str) -> None:
        """Put lines directly under the last one."""
        self.insert(len(self.lines), *new_lines)

    def append_block(self, *new_lines: str) -> None:
        """Put lines at the end as a block of their own, after a blank line."""
        if self.lines and self.lines[-1].strip():
            self.append("")
        self.append(*new_lines)

    def save(self, *, shared: bool = True, guard: str = "") -> None:
        """Write the file to the draft. `shared` and `guard` are the fields of `FileEdit`."""
        data = self.text.encode()
        if self._has_bom:
            data = codecs.BOM_UTF8 + data
        self._draft.write(self.path, data, shared=shared, guard=guard)


def split(text: str) -> list[str]:
    """Return the lines of a text as Markdown counts them, with their ends."""
    return _LINE.findall(text)


def find_fault(data: bytes) -> Fault | None:
    """Return why a file cannot be edited safely, or None if it can."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return _NOT_UTF_8
    if "\0" in text:
        return _NOT_UTF_8
    if "<<<<<<< " not in text:  # Quicker than the search.
        return None
    conflict = _CONFLICT_START.search(text)
    if not conflict or text.rfind("\n>>>>>>> ") <= conflict.start():
        return None
    line = text.count("\n", 0, conflict.start()) + 1
    return Fault(line, "has merge-conflict markers. Resolve the conflict first.", is_conflict=True)


class _Decoded(Struct, frozen=True):
    lines: tuple[str, ...]
    newline: str


@lru_cache(maxsize=8)  # Every open change is drafted on the same index.
def _decode(data: bytes) -> _Decoded | Fault:
    fault = find_fault(data)
    if fault:
        return fault
    lines = split(data.decode("utf-8-sig"))
    return _Decoded(tuple(lines), _commonest_newline(data))


def _commonest_newline(data: bytes) -> str:
    pairs = data.count(b"\r\n")
    counts = {"\n": data.count(b"\n") - pairs, "\r\n": pairs, "\r": data.count(b"\r") - pairs}
    return max(counts, key=lambda newline: counts[newline])
