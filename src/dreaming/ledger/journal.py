"""The one way that a user's files are written: all of a set of edits, or none.

The edits are recorded first, each file is replaced by a rename (a shared log is written in place), and the record is
removed in the same transaction that marks the changes as done. A record still there after a crash is rolled back.
"""

import os
import sqlite3
import stat
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import BusyError, DreamingError, stale
from dreaming.files import read_bytes
from dreaming.ledger import store_locks
from dreaming.ledger.changes import pack, unpack
from dreaming.ledger.database import transaction
from dreaming.records.changes import FileEdit

WAIT = 10.0  # Seconds.
# The locks. The second is held by whoever adds to a model's lessons, so that no two runs pay for the same reading.
WRITING, REFLECTING = "lock", "model-lock"
_BUSY = {WRITING: "is writing", REFLECTING: "is consulting a model"}


@contextmanager
def lock(folder: Path, wait: float | None = None, *, name: str = WRITING) -> Iterator[None]:
    """SQLite's lock on an empty database: it works on every system, which frees it when its process dies."""
    with suppress(OSError):
        if (folder / name).stat().st_size:  # Whatever was written there, it is no database of ours.
            os.truncate(folder / name, 0)
    with closing(sqlite3.connect(folder / name, timeout=WAIT if wait is None else wait, isolation_level=None)) as held:
        try:
            held.execute("PRAGMA journal_mode = OFF")
            held.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
            raise BusyError(
                f"Another dreaming command {_BUSY[name]}. Nothing was done. Try again when it has finished."
            ) from error
        yield


def is_locked(folder: Path) -> bool:
    """Whether any command is at work."""
    with suppress(BusyError), lock(folder, 0), lock(folder, 0, name=REFLECTING):
        return False
    return True


def _temporary(path: Path) -> Path:
    return path.with_name(f".{path.name}.dreaming-tmp")


def _mode(path: str) -> int:
    return stat.S_IMODE(os.stat(path).st_mode)


def _put(path: Path, data: bytes | None, mode: int | None) -> None:
    if data is None:
        path.unlink()
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = _temporary(path)
        temporary.unlink(missing_ok=True)
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, mode)
            if path.exists() and hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(temporary, path.stat().st_uid, path.stat().st_gid)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _write(edits: Sequence[FileEdit]) -> None:
    # A file that moves keeps its mode. Removals go last, so that its content is always somewhere.
    moved = {edit.before: _mode(edit.path) for edit in edits if edit.after is None and edit.role == "memory"}
    for edit in sorted(edits, key=lambda each: each.after is None):
        if read_bytes(Path(edit.path)) != edit.before:
            raise stale(edit.path)
        if edit.guard == "log":
            store_locks.rewrite_log(edit)
        else:
            fresh = edit.mode or moved.get(edit.after)
            _put(Path(edit.path), edit.after, fresh if edit.before is None else _mode(edit.path))


def _sweep(db: sqlite3.Connection) -> None:
    """Remove the folders that we made and that are empty again."""
    for (folder,) in db.execute("SELECT path FROM folders ORDER BY length(path) DESC").fetchall():
        with suppress(OSError):
            os.rmdir(folder)
        if not os.path.exists(folder):
            db.execute("DELETE FROM folders WHERE path = ?", (folder,))


def is_unfinished(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM unfinished").fetchone() is not None


def recover(db: sqlite3.Connection) -> list[str]:
    """Roll back a write that did not finish, and say what happened. The caller holds the lock."""
    notes = []
    for (data,) in db.execute("SELECT edits FROM unfinished").fetchall():
        notes.append("An earlier apply or undo was interrupted. Its files were put back as they were.")
        back = []
        try:
            for edit in unpack(data):
                with suppress(OSError):
                    _temporary(Path(edit.path)).unlink()
                now = read_bytes(Path(edit.path))
                if now == edit.after or store_locks.is_torn(edit, now):
                    back.append(replace(edit, before=now, after=edit.before, mode=None))
                elif now != edit.before:
                    notes.append(f"{edit.path} has been edited since, so it was left as it is. Check it.")
            store_locks.drop_lock_files(unpack(data))
            with store_locks.lock_files(back):
                _write(back)
        except OSError as error:
            raise DreamingError(
                f"Could not put {error.filename or 'a file'} back after a failed write: {error.strerror}. "
                "Its earlier content is safe in the ledger. Fix the cause, and the next command will restore it."
            ) from error
    with transaction(db):
        db.execute("DELETE FROM unfinished")
        _sweep(db)
    return notes


@contextmanager
def writing(db: sqlite3.Connection, edits: Sequence[FileEdit]) -> Iterator[None]:
    """Write the edits, then run the block in the transaction that marks them done. The caller holds the lock."""
    for edit in edits:
        if edit.before is not None and not _mode(edit.path) & stat.S_IWUSR:
            raise DreamingError(f"{edit.path} is read-only. Nothing was written. Make it writable and try again.")
    new_folders = {str(folder) for edit in edits for folder in Path(edit.path).parents if not folder.exists()}
    with transaction(db):
        db.execute("INSERT INTO unfinished VALUES (?)", (pack(edits),))
        db.executemany("INSERT OR IGNORE INTO folders VALUES (?)", ((folder,) for folder in new_folders))
    try:
        with store_locks.lock_files(edits):
            _write(edits)
        with transaction(db):
            yield
            db.execute("DELETE FROM unfinished")
            _sweep(db)
    except OSError as error:
        recover(db)
        raise DreamingError(
            f"Could not write {error.filename or 'memory'}: {error.strerror}. "
            "Every file is as it was. Fix the cause and try again."
        ) from error
    except BaseException:
        recover(db)
        raise
