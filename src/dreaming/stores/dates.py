"""When a memory was written: by its own date if it has one, and otherwise by git's history."""

import os
import re

from msgspec import Struct

from dreaming.records.events import instant
from dreaming.records.memories import Memory
from dreaming.repository.history import git

_END_OF_DAY = "T23:59:59.999Z"

# One line's part of `git blame --porcelain`: "COMMIT OLD_LINE LINE", then a tab. A commit's headers come between the
# two, but only for the first of its lines.
_BLAMED_LINE = re.compile(rb"(?m)^([0-9a-f]{40,}) \d+ (\d+).*\n((?:[^\t\n].*\n)*)\t")
# One of those headers: "author-time 1767268800".
_AUTHOR_TIME = re.compile(rb"(?m)^author-time (\d+)$")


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
    output = git(folder, "blame", "--porcelain", "--no-textconv", "-w", "--", name) or b""
    commits_by_id = {}
    commits = {}
    for commit_id, line, headers in _BLAMED_LINE.findall(output):
        is_committed = bool(commit_id.strip(b"0"))
        author_time = _AUTHOR_TIME.search(headers)
        if is_committed and author_time:
            commits_by_id[commit_id] = _Commit(instant(int(author_time[1])), may_be_older=b"\nboundary\n" in headers)
        if commit_id in commits_by_id:
            commits[int(line)] = commits_by_id[commit_id]
    return commits
