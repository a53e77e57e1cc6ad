"""Times as other tools write them, and when a hand-written rule came to stand as it does."""

import os
import re

from dreaming.records.events import instant
from dreaming.records.memories import Memory
from dreaming.repository.history import git

_END = "T23:59:59.999Z"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED = re.compile(
    r"(?:(?P<before>\d\d?)[a-z]{0,2}[ .-]+)?(?P<month>[a-z]{3})[a-z]*[ .,-]+"
    r"(?:(?P<after>\d\d?)[a-z]{0,2}[ ,]+)?(?P<year>\d{4})"
)


def day(text: str) -> str:
    """The date that a field starts with, if the year comes first or the month is named. 01/02 could be either."""
    text = text.strip().lstrip("\"'").lower()
    if found := re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)", text):
        return instant(f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}")[:10]
    if (found := _NAMED.match(text)) and found["month"] in _MONTHS and (number := found["before"] or found["after"]):
        return instant(f"{found['year']}-{_MONTHS.index(found['month']) + 1:02}-{number:0>2}")[:10]
    return ""


def _blame(path: str) -> dict[int, tuple[str, bool]]:
    """For each committed line, its time, and whether that is of the first commit: it may be older than the history."""
    folder, name = os.path.split(path)
    output = git(folder, "blame", "--line-porcelain", "--no-textconv", "-w", "--", name) or b""
    found = {}
    for commit, line, head in re.findall(rb"(?m)^([0-9a-f]{40,}) \d+ (\d+).*\n((?:[^\t\n].*\n)+)\t", output):
        if commit.strip(b"0") and (seconds := re.search(rb"(?m)^author-time (\d+)$", head)):
            found[int(line)] = instant(int(seconds[1])), b"\nboundary\n" in head
    return found


class Dates:
    """When memories were written. Git is asked once for each file."""

    def __init__(self) -> None:
        self._files: dict[str, dict[int, tuple[str, bool]]] = {}

    def _committed(self, memory: Memory) -> tuple[str, bool]:
        if memory.kind != "note" and memory.file not in self._files:
            self._files[memory.file] = _blame(os.path.realpath(memory.file))
        return self._files.get(memory.file, {}).get(memory.line, ("", True))

    def written_at(self, memory: Memory) -> str:
        """An ISO time, or "" when nothing says. A date alone counts from its end."""
        if memory.written:
            return f"{memory.written}{_END}"
        at, may_be_older = self._committed(memory)
        return "" if may_be_older else at

    def seen_from(self, memory: Memory) -> tuple[str, bool]:
        """A time by which it stood, and whether it was new then."""
        if born := memory.created or memory.written:
            return f"{born}{_END}", True
        at, may_be_older = self._committed(memory)
        return at or instant(os.stat(memory.file).st_mtime), not may_be_older
