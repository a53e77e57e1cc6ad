"""The ledger as a command gets it: locked if need be, and put right after a crash or damage."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dreaming.errors import DamageError, LedgerError
from dreaming.ledger import database, journal


@contextmanager
def _recovered(folder: Path, notes: list[str], writing: bool) -> Iterator[sqlite3.Connection]:
    with database.connect(folder, durable=writing) as db, ExitStack() as stack:
        if writing or journal.is_unfinished(db):
            stack.enter_context(journal.lock(folder))
            notes += journal.recover(db) if journal.is_unfinished(db) else ()
        yield db


@contextmanager
def open_ledger(folder: Path, now: str, notes: list[str], *, writing: bool) -> Iterator[sqlite3.Connection]:
    """`notes` gains what had to be put right."""
    begun = False
    for _ in range(2):
        try:
            with _recovered(folder, notes, writing) as db:
                begun = True
                yield db
                return
        except DamageError as error:
            from dreaming.ledger import salvage

            notes.append(salvage.set_aside(folder, error, now))
            if begun:
                break
    raise LedgerError(f"{notes[-1]} Run the command again.")
