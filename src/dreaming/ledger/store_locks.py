"""Keeping to the locks that a store's own tools take.

These are other tools' protocols, so they are followed by hand and not through a library:

- bitranox, whose store is the `tree` format, creates FILE.lock while it edits FILE.
- ccgm, whose store is the `learnings` format, holds `flock` on a log while it appends to it.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from dreaming.errors import BusyError, stale_plan_error
from dreaming.records.changes import FileEdit

WAIT = 5.0  # Seconds for which we wait for a lock, as bitranox does.

_POLL_SECONDS = 0.05
_ABANDONED_AFTER_SECONDS = 120  # An older lock file is removed, whoever made it.
_SIGNATURE = b"dreaming\n"  # The content of our lock files. bitranox's are empty.


@contextmanager
def lock_files(edits: Sequence[FileEdit]) -> Iterator[None]:
    """Hold the lock file of each edit that needs one while the block runs."""
    with ExitStack() as stack:
        for lock_path in _lock_paths(edits):
            lock_path.parent.mkdir(parents=True, exist_ok=True)
            _wait_for_lock(str(lock_path), partial(_try_lock_file, lock_path))
            stack.callback(lock_path.unlink, missing_ok=True)
        yield


def drop_lock_files(edits: Sequence[FileEdit]) -> None:
    """Remove the lock files that a killed process of ours left behind for these edits."""
    for lock_path in _lock_paths(edits):
        with suppress(OSError):
            if _is_our_lock_file(lock_path):
                lock_path.unlink()


def rewrite_in_place(edit: FileEdit) -> None:
    """Make an edit without replacing the file, under the file's own lock.

    For a log, a rename would not do: a writer that had been waiting for the lock would then append to a lost file.
    """
    Path(edit.path).parent.mkdir(parents=True, exist_ok=True)
    before = edit.before or b""
    after = edit.after or b""
    is_removal = edit.after is None
    with open(edit.path, "a+b") as file:
        _wait_for_lock(edit.path, partial(_try_flock, file.fileno()))
        file.seek(0)
        if file.read() != before:
            raise stale_plan_error(edit.path)
        kept_length = _common_prefix_length(before, after)
        file.truncate(kept_length)
        file.write(after[kept_length:])
        file.flush()
        os.fsync(file.fileno())
        if is_removal and sys.platform != "win32":
            os.unlink(edit.path)  # While the lock is still held.
    if is_removal and sys.platform == "win32":
        os.unlink(edit.path)  # Windows cannot remove a file that is open.


def _wait_for_lock(path: str, try_lock: Callable[[], bool]) -> None:
    """Call `try_lock` until it succeeds, and raise BusyError if that takes too long."""
    deadline = time.monotonic() + WAIT
    while not try_lock():
        if time.monotonic() > deadline:
            raise BusyError(f"Another program holds {path}. Nothing was written. Try again when it has finished.")
        time.sleep(_POLL_SECONDS)


def _lock_paths(edits: Sequence[FileEdit]) -> list[Path]:
    return sorted(Path(f"{edit.path}.lock") for edit in edits if edit.guard == "lock-file")


def _try_lock_file(lock_path: Path) -> bool:
    """Create a lock file, and return whether that worked. An abandoned one is removed, ready for the next try."""
    try:
        _create_lock_file(lock_path)
    except FileExistsError:
        _remove_if_abandoned(lock_path)
        return False
    return True


def _create_lock_file(lock_path: Path) -> None:
    with open(lock_path, "xb", buffering=0) as file:
        try:
            file.write(_SIGNATURE)
        except OSError:
            # Left unsigned, it would pass for another program's lock.
            file.close()
            lock_path.unlink()
            raise


def _remove_if_abandoned(lock_path: Path) -> None:
    with suppress(FileNotFoundError):
        age = time.time() - lock_path.stat().st_mtime
        if age > _ABANDONED_AFTER_SECONDS:
            lock_path.unlink()


def _is_our_lock_file(lock_path: Path) -> bool:
    if not lock_path.is_file():
        return False
    content = lock_path.read_bytes()
    # We may have been killed after writing only the start of the signature.
    return content != b"" and _SIGNATURE.startswith(content)


def _try_flock(descriptor: int) -> bool:
    """Lock an open file, and return whether that worked."""
    if sys.platform != "win32":  # ccgm does not run there, so there is nobody to keep out.
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _common_prefix_length(before: bytes, after: bytes) -> int:
    if after.startswith(before):  # An append, which is the usual case, needs no loop.
        return len(before)
    length = 0
    for old_byte, new_byte in zip(before, after, strict=False):
        if old_byte != new_byte:
            break
        length += 1
    return length
