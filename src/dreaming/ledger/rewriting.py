"""Rewriting the records that the ledger holds, so that nothing of their earlier form is left in its file."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from dreaming.ledger.database import transaction

T = TypeVar("T")

_ROWS_PER_TRANSACTION = 50  # Few enough that another command never waits long.


def rewrite(db: sqlite3.Connection, table: str, column: str, kind: type[T], change: Callable[[T], T | None]) -> int:
    """Pass each JSON record of a column through `change`, and return how many it changed. None deletes the row."""
    decoder = msgspec.json.Decoder(kind)
    query = f"SELECT rowid, {column} FROM {table} WHERE rowid > ? AND {column} IS NOT NULL ORDER BY rowid LIMIT ?"
    changed = 0
    last_row = 0
    while True:
        with transaction(db):
            rows = db.execute(query, (last_row, _ROWS_PER_TRANSACTION)).fetchall()
            for last_row, data in rows:
                try:
                    record = decoder.decode(data)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    continue  # Nothing can be shown or sent from it. The command that needs it reports the damage.
                new_record = change(record)
                if new_record == record:
                    continue
                changed += 1
                if new_record is None:
                    db.execute(f"DELETE FROM {table} WHERE rowid = ?", (last_row,))
                else:
                    new_data = msgspec.json.encode(new_record)
                    db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (new_data, last_row))
        if not rows:
            return changed


def drop_earlier_bytes(db: sqlite3.Connection) -> None:
    """Rebuild the file, whose free pages still hold what was overwritten."""
    with suppress(sqlite3.OperationalError):  # It is in use, or the disk has no room for a copy. No record is affected.
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
