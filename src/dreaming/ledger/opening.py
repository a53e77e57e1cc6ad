"""Opening the ledger for a command: locked if need be, and put right after a crash or damage."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dreaming.errors import DamageError, LedgerError
from dreaming.ledger import database, journal, locks

_OPEN_ATTEMPTS = 2  # The second is on the new ledger that replaces a damaged one.


class WriteLock:
    """A command's hold on the write lock, which it lets go of while a model is thinking."""

    def __init__(self, folder: Path, db: sqlite3.Connection, notes: list[str]) -> None:
        self._folder = folder
        self._db = db
        self._notes = notes
        self._hold: ExitStack | None = None

    def take(self) -> None:
        """Take the lock, and roll back any write that did not finish."""
        hold = ExitStack()
        hold.enter_context(locks.lock(self._folder))
        self._hold = hold
        if journal.is_unfinished(self._db):
            self._notes.extend(journal.recover(self._db))

    def release(self) -> None:
        """Let go of the lock, if it is held."""
        if self._hold is not None:
            self._hold.close()
        self._hold = None

    @contextmanager
    def released(self) -> Iterator[None]:
        """Let go of the lock for the block, and take it back afterwards unless the block raises.

        Nothing in the block may write memory or decide on a change.
        """
        was_held = self._hold is not None
        self.release()
        yield
        if was_held:
            self.take()


@contextmanager
def open_ledger(
    folder: Path, now: str, notes: list[str], *, writing: bool
) -> Iterator[tuple[sqlite3.Connection, WriteLock]]:
    """Yield a connection to the ledger, and the write lock, which is held if `writing` is set.

    An interrupted write is rolled back, and a damaged ledger is replaced. `notes` gains a line for each repair.
    If the damage shows only once the block has begun, the error asks the user to run the command again.
    """
    block_has_begun = False
    for _ in range(_OPEN_ATTEMPTS):
        try:
            with _connect_and_lock(folder, notes, writing=writing) as (db, lock):
                block_has_begun = True
                yield db, lock
                return
        except DamageError as error:
            from dreaming.ledger import corruption

            notes.append(corruption.set_aside(folder, error, now))
            if block_has_begun:
                break
    raise LedgerError(f"{notes[-1]} Run the command again.")


@contextmanager
def _connect_and_lock(
    folder: Path, notes: list[str], *, writing: bool
) -> Iterator[tuple[sqlite3.Connection, WriteLock]]:
    with database.connect(folder, durable=writing) as db:
        lock = WriteLock(folder, db, notes)
        try:
            # Even a command that only reads must not see files that are half way through a write.
            if writing or journal.is_unfinished(db):
                lock.take()
            yield db, lock
        finally:
            lock.release()
