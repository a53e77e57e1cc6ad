"""When a memory was written: by its own date if it has one, and otherwise by git's history."""

import os

from msgspec import Struct

from dreaming.records.events import instant
from dreaming.records.memories import Memory
from dreaming.repository.history import blame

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

    def seen_from(self, memory: Memory) -> tuple[str, bool]:
        """Return a time by which a memory was there, and whether it was new at that time."""
        first_day = memory.created or memory.written
        if first_day:
            return f"{first_day}{_END_OF_DAY}", True
        commit = self._commit_of(memory)
        time = commit.time or instant(os.stat(memory.file).st_mtime)
        return time, not commit.may_be_older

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
