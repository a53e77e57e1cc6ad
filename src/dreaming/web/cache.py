"""Keeps what the page has read, until the files that it came from change."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

import dreaming
from dreaming.ledger import database
from dreaming.pipeline.env import open_env
from dreaming.records import hook_files
from dreaming.records.changes import Change
from dreaming.records.findings import Audit
from dreaming.records.health import Health
from dreaming.records.review_page import DaySummary, MemoryOverview
from dreaming.records.verdicts import Backtest
from dreaming.settings import Options
from dreaming.web import queries

T = TypeVar("T")

_SECONDS_PER_MINUTE = 60
_SLOW_TO_READ = ("audit", "backtest")


class _Key(NamedTuple):
    name: str
    root: str = ""  # Of the project, for what is read a project at a time.


class _FileState(NamedTuple):
    modified: int  # In nanoseconds.
    size: int


_MISSING_OR_EMPTY = _FileState(modified=0, size=0)


class _Entry(NamedTuple):
    value: Any
    watched: Sequence[str]  # The files and folders whose change outdates it.
    states: list[_FileState]  # Of those, just after it was read.


class PageCache:
    """The records behind the views, for the projects that the options are about."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.roots = queries.project_roots(options)
        with open_env(options, writing=False) as env:
            self._ledger_files = [str(env.data / database.FILE), str(env.data / f"{database.FILE}-wal")]
            self._health_file = str(env.data / hook_files.HEALTH)  # Each run writes it.
        self._entries: dict[_Key, _Entry] = {}
        self._health_minute = 0.0  # In which the health was last asked for.
        self._memory_read_at = 0  # In nanoseconds.

    def forget(self, *, everything: bool = False) -> None:
        """Drop what is kept.

        The audit and the backtest go only with `everything`: they are slow, and one decision hardly moves them.
        """
        for key in list(self._entries):
            if everything or key.name not in _SLOW_TO_READ:
                del self._entries[key]

    def pending(self) -> tuple[Change, ...]:
        """Return the open changes."""
        return self._get(_Key("pending"), lambda: dreaming.pending(self.options), self._ledger_files)

    def audit(self) -> Audit:
        """Return what `dreaming check` finds. It is kept until the next run."""
        return self._get(_Key("audit"), lambda: dreaming.check(self.options), [self._health_file])

    def backtest(self, root: str) -> Backtest:
        """Return a project's backtest, for which no model is asked. It is kept until the next run."""
        options = replace(self._options_for(root), model=None)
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
            overview = queries.memory_overview(self._options_for(root))
            self._keep(key, overview, [*self._ledger_files, *overview.watched])
        kept: MemoryOverview = self._entries[key].value
        return kept

    def _has_any_been_edited(self, files: Iterable[str]) -> bool:
        """Return whether any of the files has changed since memory was last read. A time in the future is ignored."""
        return any(self._memory_read_at <= state.modified <= time.time_ns() for state in _states_of(files))

    def _options_for(self, root: str) -> Options:
        return replace(self.options, project=root, all_projects=False)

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
