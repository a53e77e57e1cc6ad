"""Setting a damaged ledger aside, and starting a new one from the rows that can still be read."""

import os
import shutil
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from dreaming.errors import DamageError, LedgerError
from dreaming.ledger import changes, database, locks, search_index, trail, transcripts
from dreaming.records.calls import Charge
from dreaming.records.changes import Proposal
from dreaming.records.lessons import Lesson
from dreaming.records.trail import Alarm

Row = tuple[Any, ...]

# The tables to salvage. The others are caches. A table that holds records also needs a case in `_decode_row`.
_TABLES = (
    "transcripts",
    "changes",
    "steps",
    "entries",
    "unfinished",
    "calls",
    "lessons",
    "trail",
    "folders",
    "reflected",
    "findings",
)
_TRAIL_TYPES = {name: record_type for record_type, name in trail.STORED_NAMES.items()}

# SQLite keeps a database in up to three files: its write-ahead log, the log's index, and the database itself.
_DATABASE_SUFFIXES = ("-wal", "-shm", "")


def set_aside(folder: Path, damage: DamageError, now: str) -> str:
    """Replace a damaged ledger with what can be read from it, and return a message that says so.

    The message also becomes an alarm for `dreaming status`, since nobody reads what a nightly run prints.
    """
    path = folder / database.FILE
    work_folder = folder / "salvage"
    damaged_path = folder / f"damaged-{os.urandom(4).hex()}.sqlite3"
    with locks.lock(folder):
        if not is_damaged(path):
            raise LedgerError(f"{damage} The file is sound now, and was left as it is. Run the command again.")

        shutil.rmtree(work_folder, ignore_errors=True)
        with database.connect(work_folder, durable=True) as new_db, database.transaction(new_db):
            _copy_sound_rows(path, new_db)
            _forget_lost_changes(new_db)
            undoable_count = len(changes.applied(new_db))
            message = (
                f"{damage} It is damaged, and was set aside as {damaged_path}. Memory was not touched. "
                f"A new ledger has what could still be read, with the undo of {undoable_count} of the applied changes."
            )
            trail.add(new_db, Alarm(now, message, code="ledger_set_aside"))

        for suffix in _DATABASE_SUFFIXES:
            with suppress(FileNotFoundError):
                os.replace(f"{path}{suffix}", f"{damaged_path}{suffix}")
        os.replace(work_folder / database.FILE, path)
        work_folder.rmdir()
    return message


def is_damaged(path: Path) -> bool:
    """Check the file and all its rows: a full disk, or a fault of ours, is no reason to give up a ledger."""
    try:
        with closing(sqlite3.connect(path)) as db:
            if db.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                return True
            search_index.check(db)
            for table in _TABLES:
                for row in db.execute(f"SELECT * FROM {table}"):
                    if not _is_sound(table, row):
                        return True
    except database.FAULTS as error:
        return database.may_be_damage(error)
    return False


def _copy_sound_rows(path: Path, new_db: sqlite3.Connection) -> None:
    """Copy what can be read from the ledger at a path. Nothing is copied from another version of the schema."""
    with suppress(*database.FAULTS), closing(sqlite3.connect(path)) as old_db:
        old_db.execute("PRAGMA writable_schema = ON")  # Lets SQLite read a file that was cut short.
        if database.version(old_db) != database.version(new_db):
            return
        for table in _TABLES:
            for row in _sound_rows(old_db, table):
                placeholders = ", ".join("?" * len(row))
                with suppress(sqlite3.IntegrityError):
                    new_db.execute(f"INSERT INTO {table} VALUES ({placeholders})", row)


def _sound_rows(db: sqlite3.Connection, table: str) -> list[Row]:
    """Return a table's sound rows in order. A bad page ends a scan, so the table is then read from its other end."""
    rows_by_id = {}
    for order in ("ASC", "DESC"):
        with suppress(*database.FAULTS):
            for rowid, *columns in db.execute(f"SELECT rowid, * FROM {table} ORDER BY rowid {order}"):
                rows_by_id[rowid] = tuple(columns)
            break  # The scan reached the end.
    return [row for _, row in sorted(rows_by_id.items()) if _is_sound(table, row)]


def _is_sound(table: str, row: Row) -> bool:
    try:
        _decode_row(table, row)
    except (ValueError, TypeError, LookupError, msgspec.MsgspecError, zlib.error):
        return False
    return True


def _decode_row(table: str, row: Row) -> None:
    """Decode the records in a row, only so that a bad one raises. Some tables hold plain values and no record."""
    if table == "transcripts":
        _path, head, trace = row
        msgspec.json.decode(head, type=transcripts.TranscriptHead)
        transcripts.unpack(trace)
    elif table == "changes":
        _id, _project, _root, proposal = row
        msgspec.json.decode(proposal, type=Proposal)
    elif table == "steps":
        _position, _change, edits = row
        changes.unpack(edits)
    elif table == "entries":
        _position, _project, _root, entry = row
        msgspec.json.decode(entry, type=changes.LoggedEntry)
    elif table == "unfinished":
        changes.unpack(row[0])
    elif table == "calls":
        _position, _at, charge = row
        msgspec.json.decode(charge, type=Charge)
    elif table == "lessons":
        _project, _root, lesson = row
        msgspec.json.decode(lesson, type=Lesson)
    elif table == "trail":
        _position, kind, _at, record = row
        msgspec.json.decode(record, type=_TRAIL_TYPES[kind])


def _forget_lost_changes(db: sqlite3.Connection) -> None:
    """Take out of the log every change whose own row could not be saved."""
    logged_ids: set[str] = set()
    for entry in changes.entries(db, None):
        logged_ids.update(entry.changes)
    saved_ids = {proposal.change.id for proposal in changes.proposals(db, None)}
    changes.forget(db, before="", ids=logged_ids - saved_ids)
