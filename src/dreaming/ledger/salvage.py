"""Setting a damaged ledger aside, and starting a new one from the rows that can still be read."""

import os
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from dreaming.errors import DamageError, LedgerError
from dreaming.ledger import changes, database, journal, trail, transcripts
from dreaming.records.calls import Charge
from dreaming.records.changes import Proposal
from dreaming.records.lessons import Lesson
from dreaming.records.trail import Alarm

Row = tuple[Any, ...]

_RECORDS = {name: kind for kind, name in trail.STORED_NAMES.items()}
_decode = msgspec.json.decode

# What raises on a bad row. The tables that are not here are caches.
_READERS: dict[str, Callable[[Row], object]] = {
    "transcripts": lambda row: (_decode(row[1], type=transcripts.TranscriptHead), transcripts.unpack(row[2])),
    "changes": lambda row: _decode(row[3], type=Proposal),
    "steps": lambda row: changes.unpack(row[2]),
    "entries": lambda row: _decode(row[3], type=changes.LoggedEntry),
    "unfinished": lambda row: changes.unpack(row[0]),
    "calls": lambda row: _decode(row[2], type=Charge),
    "lessons": lambda row: _decode(row[2], type=Lesson),
    "trail": lambda row: _decode(row[3], type=_RECORDS[row[1]]),
    "folders": tuple,
    "reflected": tuple,
    "findings": tuple,
}


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA writable_schema = ON")  # Lets SQLite read a file that was cut short.
        yield db


def _is_sound(table: str, row: Row) -> bool:
    with suppress(ValueError, TypeError, LookupError, msgspec.MsgspecError, zlib.error):
        _READERS[table](row)
        return True
    return False


def _is_damaged(path: Path) -> bool:
    """A full disk, or a fault of ours, is no reason to give up a ledger."""
    try:
        with closing(sqlite3.connect(path)) as db:
            rows = ((table, row) for table in _READERS for row in db.execute(f"SELECT * FROM {table}"))
            return db.execute("PRAGMA integrity_check").fetchone() != ("ok",) or not all(_is_sound(*at) for at in rows)
    except database.FAULTS as error:
        return database.may_be_damage(error)


def _rows(db: sqlite3.Connection, table: str) -> list[Row]:
    """From each end, as far as the first bad page."""
    found = {}
    for order in ("ASC", "DESC"):
        with suppress(*database.FAULTS):
            for number, *row in db.execute(f"SELECT rowid, * FROM {table} ORDER BY rowid {order}"):
                found[number] = tuple(row)
            break
    return [row for _, row in sorted(found.items()) if _is_sound(table, row)]


def _copy(path: Path, new: sqlite3.Connection) -> None:
    with suppress(*database.FAULTS), _opened(path) as old:
        if database.version(old) == database.version(new):
            for table in _READERS:
                for row in _rows(old, table):
                    with suppress(sqlite3.IntegrityError):
                        new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def set_aside(folder: Path, damage: DamageError, now: str) -> str:
    """Says what was done. So does `status`, since nobody reads what a night prints."""
    path, fresh = folder / database.FILE, folder / "salvage"
    aside = folder / f"damaged-{os.urandom(4).hex()}.sqlite3"
    with journal.lock(folder):
        if not _is_damaged(path):
            raise LedgerError(f"{damage} The file is sound now, and was left as it is. Run the command again.")
        shutil.rmtree(fresh, ignore_errors=True)
        with database.connect(fresh, durable=True) as new, database.transaction(new):
            _copy(path, new)
            logged = {name for entry in changes.entries(new, None) for name in entry.changes}
            changes.forget(new, "", logged - {each.change.id for each in changes.proposals(new, None)})
            message = (
                f"{damage} It is damaged, and was set aside as {aside}. Memory was not touched. A new ledger has "
                f"what could still be read, with the undo of {len(changes.applied(new))} of the applied changes."
            )
            trail.add(new, Alarm(now, message, code="ledger_set_aside"))
        for ending in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.replace(f"{path}{ending}", f"{aside}{ending}")
        os.replace(fresh / database.FILE, path)
        fresh.rmdir()
    return message
