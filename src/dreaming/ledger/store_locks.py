"""Keeping to the locks that a store's own tools take."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from dreaming.errors import BusyError, stale
from dreaming.records.changes import FileEdit

WAIT = 5.0  # Seconds, as in bitranox.
_ABANDONED = 120
_OURS = b"dreaming\n"


def _wait_for(path: str, take: Callable[[], bool]) -> None:
    end = time.monotonic() + WAIT
    while not take():
        if time.monotonic() > end:
            raise BusyError(f"Another program holds {path}. Nothing was written. Try again when it has finished.")
        time.sleep(0.05)


def _create(lock: Path) -> bool:
    with suppress(FileExistsError), open(lock, "xb", buffering=0) as file:
        try:
            return bool(file.write(_OURS))
        except OSError:
            file.close()
            lock.unlink()
            raise
    with suppress(FileNotFoundError):
        if time.time() - lock.stat().st_mtime > _ABANDONED:
            lock.unlink()
    return False


def _locks(edits: Sequence[FileEdit]) -> list[Path]:
    return sorted(Path(f"{edit.path}.lock") for edit in edits if edit.guard == "lock-file")


@contextmanager
def lock_files(edits: Sequence[FileEdit]) -> Iterator[None]:
    with ExitStack() as stack:
        for lock in _locks(edits):
            lock.parent.mkdir(parents=True, exist_ok=True)
            _wait_for(str(lock), partial(_create, lock))
            stack.callback(lock.unlink, missing_ok=True)
        yield


def drop_lock_files(edits: Sequence[FileEdit]) -> None:
    """Those that a killed process of ours left behind."""
    for lock in _locks(edits):
        with suppress(OSError):
            if lock.is_file() and (signed := lock.read_bytes()) and _OURS.startswith(signed):  # Theirs are empty.
                lock.unlink()


def _flock(descriptor: int) -> bool:
    if sys.platform != "win32":  # ccgm does not run there, so there is nobody to keep out.
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def rewrite_log(edit: FileEdit) -> None:
    """In place, under the log's own lock: after a rename, a writer that had waited would append to a lost file."""
    Path(edit.path).parent.mkdir(parents=True, exist_ok=True)
    before, after = edit.before or b"", edit.after or b""
    with open(edit.path, "a+b") as file:
        _wait_for(edit.path, partial(_flock, file.fileno()))
        file.seek(0)
        if file.read() != before:
            raise stale(edit.path)
        same = takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))
        kept = len(before) if after.startswith(before) else sum(1 for _ in same)
        file.truncate(kept)
        file.write(after[kept:])
        file.flush()
        os.fsync(file.fileno())
        if edit.after is None and sys.platform != "win32":
            os.unlink(edit.path)
    if edit.after is None and sys.platform == "win32":
        os.unlink(edit.path)


def is_torn(edit: FileEdit, now: bytes | None) -> bool:
    """Whether a log was left part of the way through that."""
    return edit.guard == "log" and now not in (None, edit.before) and (edit.after or b"").startswith(now or b"")
