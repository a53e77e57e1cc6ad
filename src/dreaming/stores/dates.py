"""When a memory was written: by its own date if it has one, and otherwise by git's history."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from dreaming.files import decode, read_bytes
from dreaming.records.events import instant
from dreaming.records.memories import Memory
from dreaming.repository.history import blame

if TYPE_CHECKING:
    from dreaming.stores.first_wording import FileHistory

_END_OF_DAY = "T23:59:59.999Z"


class _Commit(Struct, frozen=True):
    """When a line came to stand as it does."""

    time: str
    may_be_older: bool  # It is in the first commit, so it may be older than the history.


_UNKNOWN = _Commit(time="", may_be_older=True)


class Dates:
    """When memories were written. Git is asked once for each file."""

    def __init__(self) -> None:
        self._commits_by_file: dict[str, dict[int, _Commit]] = {}
        self._history_by_file: dict[str, FileHistory] = {}
        self._lines_by_file: dict[str, list[str]] = {}

    def written_at(self, memory: Memory) -> str:
        """Return the time of a memory's latest wording, or "" if nothing says.

        A date alone counts from the end of that day.
        """
        if memory.written:
            return f"{memory.written}{_END_OF_DAY}"
        commit = self._commit_of(memory)
        if commit.may_be_older:
            return ""
        return commit.time

    def seen_from(self, memory: Memory, line: int = 0) -> tuple[str, bool]:
        """Return a time by which a memory, or this line of it, was there, and whether it was new at that time.

        A rule is dated by its first appearance, and not by its last rewording.
        """
        first_day = memory.created or memory.written
        if first_day:
            return f"{first_day}{_END_OF_DAY}", True
        edit = None
        if memory.kind != "note":
            text = "".join(self.lines_of(memory)[(line or memory.line) - 1 :][:1])
            edit = self.history_of(memory).first_edit_with(text)
        if edit is None:
            return instant(os.stat(memory.file).st_mtime), False
        return edit.time, not edit.is_first_commit

    def history_of(self, memory: Memory) -> "FileHistory":
        """Return the history of the file that holds a memory."""
        from dreaming.stores.first_wording import FileHistory

        if memory.file not in self._history_by_file:
            self._history_by_file[memory.file] = FileHistory(os.path.realpath(memory.file))
        return self._history_by_file[memory.file]

    def lines_of(self, memory: Memory) -> list[str]:
        """Return the lines of the file that holds a memory."""
        if memory.file not in self._lines_by_file:
            self._lines_by_file[memory.file] = decode(read_bytes(Path(memory.file)) or b"").split("\n")
        return self._lines_by_file[memory.file]

    def _commit_of(self, memory: Memory) -> _Commit:
        if memory.kind != "note" and memory.file not in self._commits_by_file:
            self._commits_by_file[memory.file] = _blame(os.path.realpath(memory.file))
        commits = self._commits_by_file.get(memory.file, {})
        return commits.get(memory.line, _UNKNOWN)


def _blame(path: str) -> dict[int, _Commit]:
    """Return the commit of each committed line of a file, by the line's number."""
    folder, name = os.path.split(path)
    commits = {}
    for line, origin in blame(folder, name).items():
        if origin.hash and origin.time:
            commits[line] = _Commit(origin.time, may_be_older=origin.is_first_commit)
    return commits
