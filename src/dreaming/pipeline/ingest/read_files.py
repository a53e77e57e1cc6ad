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
_A_FILE = 30_000  # Opening one costs as much as so many bytes.
_BATCHES = 96
_CONNECTING = 5  # Seconds.


class ReadJob(Struct, frozen=True):
    path: str
    size: int  # Bytes to read.
    cursor: Cursor
    trace: bytes | None  # Packed, which is also the cheapest way between processes.
    listed: tuple[int, int] = (-1, -1)  # Its size and time, as they were found.


def read(job: ReadJob) -> ReadJob | str:
    """The job with its file read to the end, or why it could not be. Safe to run in any process."""
    earlier = unpack(job.trace)
    start = Cursor() if awaits_delivery(earlier) else job.cursor
    try:
        raw, cursor, resumed = registry.read(job.path, start, open_calls(earlier), job.listed)
    except OSError as error:
        return unreadable(job.path, error)
    trace = extend(earlier, condense(raw)) if resumed else condense(raw)
    return replace(job, cursor=cursor, trace=pack(replace(trace, session=trace.session or Path(job.path).stem)))


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it: an orphan would wait for ever, holding its lock."""
    import multiprocessing
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _cluster(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        raise DreamingError('--executor needs an extra. Nothing was read. Install "dreaming[dask]".') from error
    try:
        return Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DreamingError(f"No Dask scheduler answers at {address}. Nothing was read. Check --executor.") from error


@contextmanager
def _executor(jobs: Sequence[ReadJob], options: Options) -> Iterator["Executor | None"]:
    """None is this process."""
    if options.executor:
        with _cluster(options.executor) as client, client.get_executor(pure=False) as remote:
            yield remote
    elif options.workers < 2 or len(jobs) < 2 or sum(job.size + _A_FILE for job in jobs) < _WORTH_A_POOL:
        yield None
    else:
        from concurrent.futures import ProcessPoolExecutor

        pool = ProcessPoolExecutor(min(options.workers, len(jobs)), initializer=_start_worker)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def _read_some(jobs: Sequence[ReadJob]) -> list[ReadJob | str]:
    return list(map(read, jobs))


def read_all(jobs: Sequence[ReadJob], options: Options) -> Iterator[ReadJob | str]:
    jobs, done = sorted(jobs, key=lambda job: -job.size), 0
    total, step = sum(job.size for job in jobs), max(1, len(jobs) // _BATCHES)
    batches = [jobs[at : at + step] for at in range(0, len(jobs), step)]
    with _executor(jobs, options) as executor:
        results = (executor.map if executor else map)(_read_some, batches)
        for batch in batches:
            try:
                found = next(results)
            except Exception as error:
                if not executor:
                    raise
                advice = (
                    "Its workers need this version of dreaming."
                    if options.executor
                    else "It may have lacked memory. Run again."
                )
                raise DreamingError(
                    f"A process that was reading transcripts failed ({type(error).__name__}). {advice}"
                ) from error
            done += sum(job.size for job in batch)
            if options.progress:
                options.progress(done, total)
            yield from found
        next(results, None)  # Dask complains of one that is left open once its client has closed.
