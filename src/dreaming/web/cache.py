"""Keeps what the page has read, until the files that it came from change."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

import dreaming
from dreaming.api import recurring
from dreaming.api.recall import rank_memories
from dreaming.ledger import database
from dreaming.pipeline import moves
from dreaming.pipeline.env import open_env
from dreaming.records import hook_files
from dreaming.records.changes import Entry
from dreaming.records.findings import Audit
from dreaming.records.health import Health
from dreaming.records.memories import Memory
from dreaming.records.review_page import DaySummary, MemoryOverview, MemoryRow
from dreaming.records.signals import Recurring
from dreaming.records.verdicts import Backtest
from dreaming.repository import history
from dreaming.settings import Options
from dreaming.web import queries

T = TypeVar("T")

_SECONDS_PER_MINUTE = 60
_SLOW_TO_READ = ("audit", "backtest", "repeated")


class _Key(NamedTuple):
    name: str
    about: str = ""  # A project's root or a file, for what is read one of those at a time.


class _FileState(NamedTuple):
    modified: int  # In nanoseconds.
    size: int


_MISSING_OR_EMPTY = _FileState(modified=0, size=0)


class _Entry(NamedTuple):
    value: Any
    watched: Sequence[str]  # The files and folders whose change outdates it.
    states: list[_FileState]  # Of those, just after it was read.


class _Search(NamedTuple):
    overview: MemoryOverview
    words: str
    rows: list[MemoryRow]


class PageCache:
    """The records behind the views, for the projects that the options are about."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.roots = queries.project_roots(options)
        with open_env(options, writing=False) as env:
            self._ledger_files = [str(env.data / database.FILE), str(env.data / f"{database.FILE}-wal")]
            self._health_file = str(env.data / hook_files.HEALTH)  # Each run writes it.
            self._hooks_folder = env.data / hook_files.INDEXES
            self._vaults = {root: moves.vault_of(env, root) for root in self.roots}
        self._entries: dict[_Key, _Entry] = {}
        self._health_minute = 0.0  # In which the health was last asked for.
        self._memory_read_at = 0  # In nanoseconds.
        self._last_search: _Search | None = None

    @property
    def has_hooks(self) -> bool:
        """Whether hooks have been installed, for any agent."""
        return self._hooks_folder.is_dir()

    def root_of(self, path: str) -> str:
        """Return the project that a file of memory belongs to. One that all projects share counts as the first's."""
        for root in sorted(self.roots, key=len, reverse=True):
            if Path(path).is_relative_to(root) or Path(path).is_relative_to(self._vaults[root]):
                return root
        return self.roots[0] if self.roots else ""

    def options_for(self, root: str) -> Options:
        """Return the page's options, for one of its projects."""
        return replace(self.options, project=root, all_projects=False)

    def forget(self, *, everything: bool = False) -> None:
        """Drop what is kept.

        What is slow to read goes only with `everything`, because one decision hardly moves it.
        """
        for key in list(self._entries):
            if everything or key.name not in _SLOW_TO_READ:
                del self._entries[key]

    def forget_findings(self, after: Entry | None = None) -> None:
        """Drop the audit. Given an entry of the log, do so only if what that wrote may have settled a finding."""
        kept = self._entries.get(_Key("audit"))
        if kept and (after is None or _may_change_findings(after, kept.value)):
            del self._entries[_Key("audit")]

    def inbox(self) -> queries.Inbox:
        """Return the open changes, and those that were just discarded."""
        return self._get(_Key("inbox"), lambda: queries.inbox(self.options), self._ledger_files)

    def recurring(self, root: str) -> list[Recurring]:
        """Return what was said again and again in a project, and is no lesson."""
        options = self.options_for(root)
        repeated = self._get(_Key("repeated", root), lambda: recurring.repeated(options), [self._health_file])
        key = _Key("recurring", root)
        return self._get(key, lambda: recurring.without_lessons(repeated, options), self._ledger_files)

    def commit_of(self, memory: Memory) -> history.LineOrigin | None:
        """Return the commit that wrote a rule's first line, or None if it is a note, or git does not have it."""
        if memory.kind == "note":
            return None
        file = os.path.realpath(memory.file)
        origins = self._get(_Key("blame", file), lambda: history.blame(*os.path.split(file)), [file])
        origin = origins.get(memory.line)
        return origin if origin and origin.hash else None

    def search(self, overview: MemoryOverview, words: str) -> Sequence[MemoryRow]:
        """Return the memories that match some words, the most relevant first. The last result is kept, for paging."""
        if not words.strip():
            return overview.items
        if self._last_search is None or self._last_search.overview is not overview or self._last_search.words != words:
            row_by_memory = {row.memory: row for row in overview.items}
            rows = [row_by_memory[memory] for memory in rank_memories(words, list(row_by_memory))]
            self._last_search = _Search(overview, words, rows)
        return self._last_search.rows

    def audit(self) -> Audit:
        """Return what `dreaming check` finds. It is kept until the next run."""
        return self._get(_Key("audit"), lambda: dreaming.check(self.options), [self._health_file])

    def backtest(self, root: str) -> Backtest:
        """Return a project's backtest, for which no model is asked. It is kept until the next run."""
        options = replace(self.options_for(root), model=None)
        return self._get(_Key("backtest", root), lambda: dreaming.backtest(options), [self._health_file])

    def health(self) -> Health:
        """Return what `dreaming status` says. Time alone can change that, so it is kept for a minute at most."""
        key = _Key("health")
        minute = time.monotonic() // _SECONDS_PER_MINUTE
        if minute != self._health_minute:
            self._health_minute = minute
            self._entries.pop(key, None)
        return self._get(key, lambda: dreaming.status(self.options), self._ledger_files)

    def day_summaries(self) -> list[DaySummary]:
        """Return what happened on each day, newest first."""
        return self._get(_Key("days"), lambda: queries.day_summaries(self.options), self._ledger_files)

    def spending(self) -> queries.Spending:
        """Return what has been spent on models lately."""
        return self._get(_Key("spending"), lambda: queries.spending(self.options), self._ledger_files)

    def memory_overview(self, root: str, shown_files: Iterable[str] = ()) -> MemoryOverview:
        """Return all of a project's memory.

        Looking at every note for a change would take as long as there are notes. So only their folders are watched,
        and `shown_files`, which are those that the page is about to show.
        """
        key = _Key("memory", root)
        if self._has_any_been_edited(shown_files) or not self._is_fresh(key):
            self._entries.pop(key, None)  # If the reading fails, the old one must not be shown.
            self._memory_read_at = time.time_ns()
            overview = queries.memory_overview(self.options_for(root))
            self._keep(key, overview, [*self._ledger_files, *overview.watched])
        kept: MemoryOverview = self._entries[key].value
        return kept

    def _has_any_been_edited(self, files: Iterable[str]) -> bool:
        """Return whether any of the files has changed since memory was last read. A time in the future is ignored."""
        return any(self._memory_read_at <= state.modified <= time.time_ns() for state in _states_of(files))

    def _get(self, key: _Key, read: Callable[[], T], watched: Sequence[str]) -> T:
        """Return the value that is kept. Read it first if there is none, or if a watched file has changed."""
        if not self._is_fresh(key):
            self._keep(key, read(), watched)
        value: T = self._entries[key].value
        return value

    def _is_fresh(self, key: _Key) -> bool:
        entry = self._entries.get(key)
        return entry is not None and entry.states == _states_of(entry.watched)

    def _keep(self, key: _Key, value: object, watched: Sequence[str]) -> None:
        self._entries[key] = _Entry(value, watched, _states_of(watched))


def _may_change_findings(entry: Entry, audit: Audit) -> bool:
    """Return whether a write was a person's own edit, or altered a file that has a finding for a person to look at."""
    if any(change.is_by_command or change.cut for change in entry.changes):
        return True
    if not any(change.touched for change in entry.changes):
        return False
    files = {os.path.realpath(finding.path) for finding in audit.findings if not finding.fixable}
    return not files.isdisjoint(entry.files)


def _states_of(paths: Iterable[str]) -> list[_FileState]:
    return [_state_of(path) for path in paths]


def _state_of(path: str) -> _FileState:
    try:
        status = os.stat(path)
    except OSError:
        return _MISSING_OR_EMPTY
    if status.st_size == 0:  # SQLite makes and deletes an empty log even when it only reads.
        return _MISSING_OR_EMPTY
    return _FileState(modified=status.st_mtime_ns, size=status.st_size)
