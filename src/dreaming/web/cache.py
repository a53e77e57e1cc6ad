"""What the page has read, kept until the files under it change."""

import os
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from msgspec.structs import replace

import dreaming
from dreaming.ledger.database import FILE
from dreaming.pipeline.env import open_env
from dreaming.records import hook_files
from dreaming.records.calls import Charge
from dreaming.records.changes import Change
from dreaming.records.findings import Audit
from dreaming.records.health import Health
from dreaming.records.review_page import DaySummary, MemoryOverview
from dreaming.records.verdicts import Backtest
from dreaming.settings import Options
from dreaming.web import queries

T = TypeVar("T")

_MINUTE = 60


def _marks(paths: Iterable[str]) -> list[tuple[int, int]]:
    found = []
    for path in paths:
        try:
            status = os.stat(path)
            found.append((status.st_mtime_ns, status.st_size) if status.st_size else (0, 0))
        except OSError:
            found.append((0, 0))
    return found


class PageCache:
    def __init__(self, options: Options) -> None:
        self.options, self.roots = options, queries.projects(options)
        with open_env(options, writing=False) as env:
            self._ledger = [str(env.data / FILE), str(env.data / f"{FILE}-wal")]
        self._kept: dict[tuple[str, str], tuple[object, Any]] = {}
        self._began = 0  # When memory was last read, in nanoseconds.

    def of(self, root: str) -> Options:
        return replace(self.options, project=root, all_projects=False)

    def forget(self, *, everything: bool = False) -> None:
        """The findings and the backtest are slow to work out, and one decision hardly moves them."""
        self._kept = {
            key: each for key, each in self._kept.items() if key[0] in ("audit", "backtest") and not everything
        }

    def _get(self, name: str, root: str, mark: Callable[[Any], object], read: Callable[[], T]) -> T:
        if (kept := self._kept.get((name, root))) is None or kept[0] != mark(kept[1]):
            value = read()
            kept = self._kept[name, root] = mark(value), value
        found: T = kept[1]
        return found

    def _version(self, _: object) -> object:
        return _marks(self._ledger)

    def _last_run(self, _: object) -> object:
        return _marks([os.path.join(os.path.dirname(self._ledger[0]), hook_files.HEALTH)])

    def pending(self) -> tuple[Change, ...]:
        return self._get("pending", "", self._version, lambda: dreaming.pending(self.options))

    def audit(self) -> Audit:
        return self._get("audit", "", self._last_run, lambda: dreaming.check(self.options))

    def backtest(self, root: str) -> Backtest:
        options = replace(self.of(root), model=None)
        return self._get("backtest", root, self._last_run, lambda: dreaming.backtest(options))

    def health(self) -> Health:
        def mark(found: object) -> object:
            return self._version(found), time.monotonic() // _MINUTE

        return self._get("health", "", mark, lambda: dreaming.status(self.options))

    def nights(self) -> list[DaySummary]:
        return self._get("nights", "", self._version, lambda: queries.nights(self.options))

    def spending(self) -> tuple[list[Charge], float, str]:
        return self._get("spending", "", self._version, lambda: queries.spending(self.options))

    def holdings(self, root: str, showing: Iterable[str] = ()) -> MemoryOverview:
        """Looking at every note would take as long as there are notes. So: their folders, and those being shown."""

        def read() -> MemoryOverview:
            self._began = time.time_ns()
            return queries.holdings(self.of(root))

        if any(self._began <= modified <= time.time_ns() for modified, _ in _marks(showing)):
            self._kept.pop(("holdings", root), None)
        return self._get("holdings", root, lambda found: _marks([*self._ledger, *found.watched]), read)
