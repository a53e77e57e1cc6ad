"""Opening the ledger's SQLite file, and bringing its schema up to date."""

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

# What reading the ledger can raise: SQLite's own errors, and those from decoding a stored record.
FAULTS = (sqlite3.DatabaseError, msgspec.DecodeError, zlib.error, UnicodeDecodeError)

_DAMAGE_CODES = (
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_CONSTRAINT,
)
_PRIMARY_CODE_MASK = 0xFF  # The higher bits of an SQLite error code only add detail.

_BUSY_TIMEOUT_SECONDS = 10
_WAL_ATTEMPTS = 50
_WAL_RETRY_SECONDS = 0.05
_CHECKPOINT_PAGES = 50_000  # 200 MB. Closing makes a checkpoint anyway, and only one.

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
def connect(folder: Path, *, durable: bool) -> Iterator[sqlite3.Connection]:
    """Yield a connection to the ledger in a folder, which is first created or migrated if need be.

    A `durable` connection waits for the disk at each commit. Any of `FAULTS` in the block becomes an error of ours.
    """
    path = folder / FILE
    _create_private_file(path)
    if path.stat().st_size == 0:  # SQLite would take an empty file for a new database, and say nothing.
        raise DamageError(f"The ledger {path} is an empty file, so its record of earlier decisions is lost.")
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None)) as db:
            _configure(db, durable=durable)
            _migrate(db, path)
            yield db
    except FAULTS as error:
        if "locked" in str(error):
            raise BusyError(f"Another dreaming command is using {path}. Try again when it has finished.") from error
        if may_be_damage(error):
            raise DamageError(f"The ledger {path} could not be read: {error}.") from error
        raise failure(folder, str(error)) from error


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Run the block in one transaction, which is rolled back if the block raises."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


@contextmanager
def flushing(db: sqlite3.Connection) -> Iterator[None]:
    """Flush the write-ahead log in a thread while the block runs, so that closing need not wait for the disk."""
    _, _, path = db.execute("PRAGMA database_list").fetchone()
    thread = threading.Thread(target=_checkpoint, args=(path,))
    thread.start()
    try:
        yield
    finally:
        thread.join()


def version(db: sqlite3.Connection) -> int:
    """Return the schema's version, which is the number of migrations applied."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def may_be_damage(error: Exception) -> bool:
    """Return whether one of `FAULTS` can mean a damaged file, as a full disk or a missing permission cannot."""
    # A record that cannot be decoded has no SQLite code, and counts as SQLite's general error.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    return (code & _PRIMARY_CODE_MASK) in _DAMAGE_CODES


def failure(folder: Path, cause: str) -> LedgerError:
    """Return the error to raise when the ledger in a folder is sound, but the system will not let us use it."""
    return LedgerError(
        f"The ledger {folder / FILE} failed: {cause}. Nothing is lost. "
        "Check that the disk has room and that you may write to that folder, and run the command again."
    )


def _create_private_file(path: Path) -> None:
    """Create the ledger's folder and its file, if they are missing, for their owner alone."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            _create_database(path)
    except sqlite3.Error as error:
        raise failure(path.parent, str(error)) from error
    except OSError as error:
        raise LedgerError(
            f"Could not create {path}: {error.strerror}. Set DREAMING_HOME to a folder of yours."
        ) from error


def _create_database(path: Path) -> None:
    """Make a database with no tables. The file gets its name once it has a header, so an empty file means damage."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    os.close(os.open(temporary, os.O_CREAT | os.O_WRONLY, 0o600))
    try:
        with closing(sqlite3.connect(temporary)) as db:
            db.execute("PRAGMA user_version = 0")  # Any write makes SQLite write the header.
        try:
            os.link(temporary, path)  # Unlike a rename, a link never replaces what another command has just made.
        except OSError:
            if not path.exists():  # This file system has no hard links.
                os.rename(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def _configure(db: sqlite3.Connection, *, durable: bool) -> None:
    # A power cut may cost the last traces, which can be read again, but never a decision or a file's earlier content.
    if durable:
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = 1")  # Without it, macOS stops at the drive's cache.
    else:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA fullfsync = 0")
    db.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    """Apply the migrations that the ledger lacks: all of them, or none."""
    latest_version = len(MIGRATIONS)
    if version(db) > latest_version:
        raise LedgerError(f"{path} was written by a newer dreaming. It was left as it is. Upgrade dreaming.")
    _use_write_ahead_log(db)
    if version(db) >= latest_version:
        return
    with transaction(db):
        # The version is read again, because another process may have migrated while this one waited.
        for migration in MIGRATIONS[version(db) :]:
            for statement in migration:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {latest_version}")


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    # SQLite does not wait for another process while it changes the journal mode, so we do.
    # It is safe to give up: that process will have set the mode.
    for _ in range(_WAL_ATTEMPTS):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError:
            time.sleep(_WAL_RETRY_SECONDS)


def _checkpoint(path: str) -> None:
    # Closing the ledger does the same, and reports any fault.
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(PASSIVE)")
