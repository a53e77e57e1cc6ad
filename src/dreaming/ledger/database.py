"""Opening the SQLite file, and bringing its schema up to date."""

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from dreaming.errors import BusyError, DamageError, LedgerError

FILE = "ledger.sqlite3"
FAULTS = (sqlite3.DatabaseError, msgspec.DecodeError, zlib.error, UnicodeDecodeError)

# The schema version is the number of migrations applied. A released one is never edited: add the next.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE transcripts (
            path TEXT PRIMARY KEY,
            head BLOB NOT NULL,   -- JSON: where the session ran, and how far the file was read and dreamed on
            trace BLOB            -- JSON; null until its project is mined
        )""",
        """CREATE TABLE changes (
            id TEXT PRIMARY KEY,
            project TEXT NOT NULL,
            root TEXT NOT NULL,
            proposal BLOB NOT NULL   -- JSON
        )""",
        """CREATE TABLE steps (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            change TEXT NOT NULL UNIQUE REFERENCES changes,
            edits BLOB NOT NULL   -- compressed MessagePack: each file before and after
        )""",
        """CREATE TABLE entries (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            project TEXT NOT NULL,
            root TEXT NOT NULL,
            entry BLOB NOT NULL   -- JSON
        )""",
        "CREATE TABLE unfinished (edits BLOB NOT NULL)  -- holds a row only while files are being written",
        "CREATE TABLE folders (path TEXT PRIMARY KEY)   -- made by us, so undo may remove them",
    ),
    (
        "CREATE TABLE calls (position INTEGER PRIMARY KEY, at TEXT NOT NULL, charge BLOB NOT NULL)",
        "CREATE TABLE lessons (project TEXT NOT NULL, root TEXT NOT NULL, lesson BLOB NOT NULL)",
        """CREATE TABLE reflected (
            project TEXT NOT NULL,
            root TEXT NOT NULL,
            signal TEXT NOT NULL,
            quotes INTEGER NOT NULL,
            sent INTEGER NOT NULL,   -- 0 if the budget had no room for it
            PRIMARY KEY (project, signal)
        )""",
        # A change retired one memory or null, and now retires a list.
        """UPDATE changes SET proposal = CAST(json_set(
            CAST(proposal AS TEXT),
            '$.change.retires',
            json('[' || coalesce(json_extract(CAST(proposal AS TEXT), '$.change.retires'), '') || ']')
        ) AS BLOB)""",
    ),
    (
        "CREATE TABLE findings (project TEXT NOT NULL, root TEXT NOT NULL, state TEXT NOT NULL, id TEXT NOT NULL)",
        "CREATE TABLE vectors (text BLOB PRIMARY KEY, vector BLOB NOT NULL)  -- the text is a digest",
    ),
    (
        "CREATE TABLE trail (position INTEGER PRIMARY KEY, kind TEXT NOT NULL, at TEXT NOT NULL, record BLOB NOT NULL)",
        "CREATE INDEX trail_by_kind ON trail (kind, at)",
    ),
    (
        """CREATE TABLE notebooks (
            project TEXT NOT NULL, page TEXT NOT NULL, stamp TEXT NOT NULL, data BLOB NOT NULL,
            PRIMARY KEY (project, page)
        )""",
        # A head now has an outline of its trace.
        """UPDATE transcripts SET head = CAST(json_set(CAST(head AS TEXT), '$.outline', json_object(
            'session', json_extract(CAST(trace AS TEXT), '$.session'),
            'agent', coalesce(json_extract(CAST(trace AS TEXT), '$.agent'), ''),
            'version', json_extract(CAST(trace AS TEXT), '$.version'),
            'counts', json_extract(CAST(trace AS TEXT), '$.counts'),
            'last', json_extract(CAST(trace AS TEXT), '$.events[#-1][2]')
        )) AS BLOB) WHERE trace IS NOT NULL""",
        "CREATE INDEX transcripts_by_project ON transcripts (json_extract(CAST(head AS TEXT), '$.project'))",
    ),
)


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


@contextmanager
def flushing(db: sqlite3.Connection) -> Iterator[None]:
    """Wait for the disk beside the block's work, and not afterwards when the ledger closes."""
    path = db.execute("PRAGMA database_list").fetchone()[2]

    def flush() -> None:
        # Closing does the same, and reports any fault.
        with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as other:
            other.execute("PRAGMA wal_checkpoint(PASSIVE)")

    thread = threading.Thread(target=flush)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    if version(db) > len(MIGRATIONS):
        raise LedgerError(f"{path} was written by a newer dreaming. It was left as it is. Upgrade dreaming.")
    # SQLite does not wait for another process while it changes the journal mode, and that process will have set it.
    for _ in range(50):
        with suppress(sqlite3.OperationalError):
            db.execute("PRAGMA journal_mode = WAL")
            break
        time.sleep(0.05)
    if version(db) < len(MIGRATIONS):
        with transaction(db):
            for statements in MIGRATIONS[version(db) :]:
                for statement in statements:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def may_be_damage(error: Exception) -> bool:
    codes = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in codes


@contextmanager
def connect(folder: Path, *, durable: bool) -> Iterator[sqlite3.Connection]:
    path = folder / FILE
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise LedgerError(
            f"Could not create {path}: {error.strerror}. Set DREAMING_HOME to a folder of yours."
        ) from error
    try:
        with closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as db:
            # A power cut may cost the last traces, which can be read again, but never a decision or a pre-image.
            db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            db.execute(f"PRAGMA fullfsync = {durable:d}")  # Without it, macOS stops at the drive's cache.
            db.execute("PRAGMA wal_autocheckpoint = 50000")  # 200 MB. Closing does it anyway, and once.
            _migrate(db, path)
            yield db
    except FAULTS as error:
        if "locked" in str(error):
            raise BusyError(f"Another dreaming command is using {path}. Try again when it has finished.") from error
        if may_be_damage(error):
            raise DamageError(f"The ledger {path} could not be read: {error}.") from error
        raise LedgerError(
            f"The ledger {path} failed: {error}. Nothing is lost. Check that the disk has room and that you may write "
            "to that folder, and run the command again."
        ) from error
