"""The one way that a user's files are written: all of a set of edits, or none.

1. The edits are recorded in the ledger's `unfinished` table.
2. Each file is replaced by a rename. A log that other programs append to is written in place, and so is a file
   with hard links, whose other names a rename would leave with the old content.
3. The record is removed, in the same transaction that marks the changes as done.

A record that is still there after a crash is rolled back. A lock keeps two commands from doing any of this at once.
"""

import os
import sqlite3
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError, stale_plan_error
from dreaming.files import read_bytes
from dreaming.ledger import database, store_locks
from dreaming.ledger.changes import pack, unpack
from dreaming.records.changes import FileEdit


@contextmanager
def writing(db: sqlite3.Connection, edits: Sequence[FileEdit]) -> Iterator[None]:
    """Write the edits, then run the block in the transaction that marks them as done.

    If a write or the block fails, every file is put back. The caller must hold the lock.
    """
    _refuse_read_only_files(edits)
    _record_unfinished(db, edits)
    try:
        with store_locks.lock_files(edits):
            _write_edits(edits)
        with database.transaction(db):
            yield
            _mark_finished(db)
    except OSError as error:
        recover(db)
        raise DreamingError(
            f"Could not write {error.filename or 'memory'}: {error.strerror}. "
            "Every file is as it was. Fix the cause and try again."
        ) from error
    except BaseException:
        recover(db)
        raise


def is_unfinished(db: sqlite3.Connection) -> bool:
    """Return whether a write has begun and not finished: it is under way, or it was interrupted."""
    return db.execute("SELECT 1 FROM unfinished").fetchone() is not None


def recover(db: sqlite3.Connection) -> list[str]:
    """Roll back a write that did not finish, and return notes on what happened. The caller must hold the lock."""
    notes = []
    for (data,) in db.execute("SELECT edits FROM unfinished").fetchall():
        try:
            paths_left_alone = _roll_back(unpack(data))
        except OSError as error:
            raise DreamingError(
                f"Could not put {error.filename or 'a file'} back after a failed write: {error.strerror}. "
                "Its earlier content is safe in the ledger. Fix the cause, and the next command will restore it."
            ) from error
        notes.append("An earlier apply or undo was interrupted. Its files were put back as they were.")
        for path in paths_left_alone:
            notes.append(f"{path} has been edited since, so it was left as it is. Check it.")
    with database.transaction(db):
        _mark_finished(db)
    return notes


def _refuse_read_only_files(edits: Sequence[FileEdit]) -> None:
    for edit in edits:
        if edit.before is None:
            continue
        is_writable = _mode_of(edit.path) & stat.S_IWUSR
        if not is_writable:
            raise DreamingError(f"{edit.path} is read-only. Nothing was written. Make it writable and try again.")


def _record_unfinished(db: sqlite3.Connection, edits: Sequence[FileEdit]) -> None:
    """Record the edits that are about to be written, and the folders that will be made for them."""
    new_folders = set()
    for edit in edits:
        for folder in Path(edit.path).parents:
            if not folder.exists():
                new_folders.add(folder)
    with database.transaction(db):
        db.execute("INSERT INTO unfinished VALUES (?)", (pack(edits),))
        for folder in new_folders:
            db.execute("INSERT OR IGNORE INTO folders VALUES (?)", (str(folder),))


def _mark_finished(db: sqlite3.Connection) -> None:
    """Drop the record of the write, and remove the folders that we once made and that are empty again."""
    db.execute("DELETE FROM unfinished")
    deepest_first = db.execute("SELECT path FROM folders ORDER BY length(path) DESC").fetchall()
    for (folder,) in deepest_first:
        with suppress(OSError):  # It is not empty, or it is gone already.
            os.rmdir(folder)
        if not os.path.exists(folder):
            db.execute("DELETE FROM folders WHERE path = ?", (folder,))


def _roll_back(edits: Sequence[FileEdit]) -> list[str]:
    """Reverse those edits that were written. Return the paths that were left alone, as someone else has edited them."""
    reversals = []
    paths_left_alone = []
    for edit in edits:
        path = Path(edit.path)
        with suppress(OSError):
            _temporary_path(path).unlink()
        content = read_bytes(path)
        if content == edit.after or _is_half_written(edit, content):
            reversals.append(replace(edit, before=content, after=edit.before, mode=None))
        elif content != edit.before:
            paths_left_alone.append(edit.path)
    store_locks.drop_lock_files(edits)
    with store_locks.lock_files(reversals):
        _write_edits(reversals)
    return paths_left_alone


def _is_half_written(edit: FileEdit, content: bytes | None) -> bool:
    """Return whether a file with this content was being written in place when the command stopped."""
    if content is None or content == edit.before:
        return False
    after = edit.after or b""
    is_written_in_place = edit.guard == "log" or _has_hard_links(edit.path)
    return is_written_in_place and after.startswith(content)


def _has_hard_links(path: str) -> bool:
    return os.path.exists(path) and os.stat(path).st_nlink > 1


def _write_edits(edits: Sequence[FileEdit]) -> None:
    """Make each edit on the disk, and raise an error at the first file that is not as its edit expects."""
    writes = [edit for edit in edits if edit.after is not None]
    removals = [edit for edit in edits if edit.after is None]

    # A move is a removal and a new file with the same content. The new file gets the old one's mode.
    modes_by_content = {}
    for edit in removals:
        if edit.role == "memory":
            modes_by_content[edit.before] = _mode_of(edit.path)

    # Removals go last, so that the content of a file that moves is always somewhere.
    for group in (writes, removals):
        for edit in group:
            _write_edit(edit, modes_by_content)
        folders = {Path(edit.path).parent for edit in group}
        for folder in folders:
            _sync_folder(folder)


def _write_edit(edit: FileEdit, modes_by_content: Mapping[bytes | None, int]) -> None:
    path = Path(edit.path)
    content = read_bytes(path)
    keeps_hard_links = edit.after is not None and _has_hard_links(edit.path)
    if keeps_hard_links and content == edit.after:
        return  # The same edit has just been made under another of the file's names.
    if content != edit.before:
        raise stale_plan_error(edit.path)
    if edit.guard == "log" or keeps_hard_links:
        store_locks.rewrite_in_place(edit)
    elif edit.after is None:
        path.unlink()
    elif edit.before is None:
        _replace_file(path, edit.after, mode=edit.mode or modes_by_content.get(edit.after))
    else:
        _replace_file(path, edit.after, mode=_mode_of(edit.path))


def _replace_file(path: Path, data: bytes, *, mode: int | None) -> None:
    """Write a temporary file and rename it into place. With no mode, it gets the system's default."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _temporary_path(path)
    temporary.unlink(missing_ok=True)
    with open(temporary, "xb") as file:
        if mode is not None:
            os.chmod(temporary, mode)
        _copy_owner(path, temporary)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    os.replace(temporary, path)


def _copy_owner(source: Path, target: Path) -> None:
    """Give a file the owner and the group of another, if that exists and the system allows it."""
    if source.exists() and hasattr(os, "chown"):
        with suppress(PermissionError):
            status = source.stat()
            os.chown(target, status.st_uid, status.st_gid)


def _sync_folder(folder: Path) -> None:
    """Make a rename or a removal in a folder survive a power cut. Only POSIX systems can."""
    if os.name != "posix":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _temporary_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.dreaming-tmp")


def _mode_of(path: str) -> int:
    return stat.S_IMODE(os.stat(path).st_mode)
