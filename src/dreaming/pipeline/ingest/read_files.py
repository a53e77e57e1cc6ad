"""Reading the new part of many transcripts."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger.database import FAULTS
from dreaming.ledger.transcripts import pack, unpack
from dreaming.mining.trace import awaits_delivery, condense, extend, open_calls
from dreaming.records.events import Cursor
from dreaming.settings import Options
from dreaming.transcripts import registry
from dreaming.transcripts.discovery import unreadable

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from distributed import Client

_WORTH_A_POOL = 24 * 2**20  # Bytes. Below this, starting processes costs more than it saves.
_COST_OF_A_FILE = 30_000  # Opening one costs as much as so many bytes.
_BATCHES = 96
_SECONDS_TO_CONNECT = 5


class ReadJob(Struct, frozen=True):
    """One file, how far it has been read, and its trace up to there."""

    path: str
    size: int  # Bytes to read.
    cursor: Cursor
    trace: bytes | None  # Packed, which is also the cheapest way between processes.
    listed: tuple[int, int] = (-1, -1)  # Its size and time, as they were found.
    wants_edit_text: bool = False


def read(job: ReadJob) -> ReadJob | str:
    """Return the job with its file read to the end, or why it could not be. Safe to run in any process."""
    earlier = unpack(job.trace)
    lacks_edit_text = job.wants_edit_text and not job.cursor.has_edit_text
    with_edit_text = job.wants_edit_text or job.cursor.has_edit_text
    start = Cursor() if lacks_edit_text or awaits_delivery(earlier) else job.cursor
    try:
        raw, cursor, resumed = registry.read(job.path, start, open_calls(earlier), job.listed)
    except OSError as error:
        return unreadable(job.path, error)
    trace = condense(raw, with_edit_text=with_edit_text)
    if resumed:
        trace = extend(earlier, trace)
    if not trace.session:
        trace = replace(trace, session=Path(job.path).stem)
    return replace(job, cursor=replace(cursor, has_edit_text=with_edit_text), trace=pack(trace))


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it: an orphan would wait for ever, holding its lock."""
    import multiprocessing
    import threading

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _connect_to_cluster(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        raise DreamingError('--executor needs an extra. Nothing was read. Install "dreaming[dask]".') from error
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DreamingError(f"No Dask scheduler answers at {address}. Nothing was read. Check --executor.") from error


@contextmanager
def _executor(jobs: Sequence[ReadJob], options: Options) -> Iterator["Executor | None"]:
    """Yield the Dask cluster or a pool of processes, or None if this process should do the reading."""
    if options.executor:
        with _connect_to_cluster(options.executor) as client, client.get_executor(pure=False) as remote:
            yield remote
    elif options.workers < 2 or len(jobs) < 2 or sum(job.size + _COST_OF_A_FILE for job in jobs) < _WORTH_A_POOL:
        yield None
    else:
        from concurrent.futures import ProcessPoolExecutor

        pool = ProcessPoolExecutor(min(options.workers, len(jobs)), initializer=_start_worker)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def _read_batch(jobs: Sequence[ReadJob]) -> list[ReadJob | str]:
    return [read(job) for job in jobs]


def _worker_error(error: Exception, options: Options) -> DreamingError:
    advice = "It may have lacked memory. Run again."
    if options.executor:
        advice = "Its workers need this version of dreaming."
    return DreamingError(f"A process that was reading transcripts failed ({type(error).__name__}). {advice}")


def read_all(jobs: Sequence[ReadJob], options: Options) -> Iterator[ReadJob | str]:
    """Yield what `read` gives for each job, the largest first, from other processes where that is quicker."""
    jobs = sorted(jobs, key=lambda job: -job.size)
    batch_size = max(1, len(jobs) // _BATCHES)
    batches = [jobs[start : start + batch_size] for start in range(0, len(jobs), batch_size)]
    total_bytes = sum(job.size for job in jobs)
    bytes_read = 0
    with _executor(jobs, options) as executor:
        results = executor.map(_read_batch, batches) if executor else map(_read_batch, batches)
        for batch in batches:
            try:
                batch_results = next(results)
            except Exception as error:
                # A damaged trace and a lack of RAM are reported in the same way, whichever process met them.
                if not executor or isinstance(error, (*FAULTS, MemoryError)):
                    raise
                raise _worker_error(error, options) from error
            bytes_read += sum(job.size for job in batch)
            if options.progress:
                options.progress(bytes_read, total_bytes)
            yield from batch_results
        next(results, None)  # Dask complains of an iterator that is left open once its client has closed.
