"""The ledger as a command gets it: locked if need be, and put right after a crash or damage."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dreaming.errors import DamageError, LedgerError
from dreaming.ledger import database, journal


class WriteLock:
    """A command's hold on the write lock, which it lets go of while a model is thinking."""

    def __init__(self, folder: Path, db: sqlite3.Connection, notes: list[str]) -> None:
        self._folder = folder
        self._db = db
        self._notes = notes
        self._held: ExitStack | None = None

    def take(self) -> None:
        """And roll back any write that did not finish."""
        held = ExitStack()
        held.enter_context(journal.lock(self._folder))
        self._held = held
        if journal.is_unfinished(self._db):
            self._notes += journal.recover(self._db)

    def release(self) -> None:
        if self._held:
            self._held.close()
        self._held = None

    @contextmanager
    def released(self) -> Iterator[None]:
        """Nothing in the block may write memory or decide on a change."""
        was_held = self._held is not None
        self.release()
        yield
        if was_held:
            self.take()


@contextmanager
def _recovered(folder: Path, notes: list[str], writing: bool) -> Iterator[tuple[sqlite3.Connection, WriteLock]]:
    with database.connect(folder, durable=writing) as db:
        lock = WriteLock(folder, db, notes)
        try:
            if writing or journal.is_unfinished(db):
                lock.take()
            yield db, lock
        finally:
            lock.release()


@contextmanager
def open_ledger(
    folder: Path, now: str, notes: list[str], *, writing: bool
) -> Iterator[tuple[sqlite3.Connection, WriteLock]]:
    """`notes` gains what had to be put right."""
    begun = False
    for _ in range(2):
        try:
            with _recovered(folder, notes, writing) as opened:
                begun = True
                yield opened
                return
        except DamageError as error:
            from dreaming.ledger import salvage

            notes.append(salvage.set_aside(folder, error, now))
            if begun:
                break
    raise LedgerError(f"{notes[-1]} Run the command again.")
