"""Our own two locks, which keep commands apart. `store_locks.py` has those of other programs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dreaming.errors import BusyError
from dreaming.ledger import database

WAIT = 10.0  # Seconds for which a command waits for a lock.

# The locks, by the names of their files.
WRITING = "lock"
# Held by whoever adds to a model's lessons, so that no two runs pay for the same reading.
REFLECTING = "model-lock"

_HOLDER_ACTIVITY = {WRITING: "is writing", REFLECTING: "is consulting a model"}


@contextmanager
def lock(folder: Path, wait: float | None = None, *, name: str = WRITING) -> Iterator[None]:
    """Hold one of the locks in the ledger's folder while the block runs.

    Raise BusyError if it is still held after `wait` seconds, even if this process is the holder.

    The system frees the lock when its process dies. No forked child or started program keeps it alive:
    filelock, from version 3.30, closes the lock's file in each child.
    """
    import filelock  # Late, because a command that only reads usually takes no lock.

    if wait is None:
        wait = WAIT
    path = folder / name
    # A soft lock is only a file that exists, so it would outlast a process that is killed.
    file_lock = filelock.FileLock(path, fallback_to_soft=False, thread_local=False)
    try:
        file_lock.acquire(timeout=wait)
    except filelock.Timeout as error:
        raise BusyError(
            f"Another dreaming command {_HOLDER_ACTIVITY[name]}. Nothing was done. Try again when it has finished."
        ) from error
    except OSError as error:
        raise database.failure(folder, f"could not lock {path} ({error.strerror})") from error
    try:
        yield
    finally:
        file_lock.release()


def is_locked(folder: Path) -> bool:
    """Return whether any command is at work, which is when either lock is held."""
    try:
        with lock(folder, wait=0, name=WRITING), lock(folder, wait=0, name=REFLECTING):
            return False
    except BusyError:
        return True
