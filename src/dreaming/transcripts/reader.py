"""What every agent's reader provides, and the cursor that lets it resume."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, Protocol

from dreaming.records.events import Call, Cursor, Origin, Trace

MAX_LINE = 128 * 2**20
_SAMPLE = 16 * 1024


class Reader(Protocol):
    NAME: str
    REVISION: int  # Raise it when the reader finds more than it did: transcripts that still exist are read again.

    def origin(self, lines: Iterable[bytes]) -> Origin:
        """Where the session started. Takes no more lines than it needs."""

    def parse(self, lines: Iterable[bytes], waiting: Sequence[Call]) -> Trace:
        """The events in these lines, not yet redacted. `waiting` are earlier calls that have no result yet.

        Sets the count "unfinished" when the last line has no end and does not parse.
        """


class _Lines:
    """The lines of a file from its current position, in bounded memory."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.last_length = 0

    def __iter__(self) -> Iterator[bytes]:
        while line := self._file.readline(MAX_LINE):
            self.last_length = len(line)
            if len(line) == MAX_LINE:
                while line and not line.endswith(b"\n"):
                    line = self._file.readline(_SAMPLE)
                line = b"too long\n"
            yield line
            if not line.endswith(b"\n"):
                return  # Whatever the agent appends from here on is the rest of that line.


def _digest(file: BinaryIO, offset: int) -> str:
    """Samples both ends of what was read: hashing all of it would cost as much as reading it again."""
    file.seek(0)
    head = file.read(min(offset, _SAMPLE))
    file.seek(max(0, offset - _SAMPLE))
    return hashlib.sha256(head + file.read(min(offset, _SAMPLE))).hexdigest()[:32]


def peek(reader: Reader, path: Path) -> Origin:
    with path.open("rb") as file:
        return reader.origin(_Lines(file))


def read_from(reader: Reader, path: Path, cursor: Cursor, waiting: Sequence[Call]) -> tuple[Trace, Cursor, bool]:
    """Read what follows the cursor. The flag says whether it continues the earlier trace or replaces it."""
    with path.open("rb", buffering=2**20) as file:
        status = os.fstat(file.fileno())
        resumed = (
            cursor.revision == reader.REVISION
            and cursor.size < status.st_size  # A file that changed without growing was rewritten.
            and cursor.digest == _digest(file, cursor.offset)
        )
        file.seek(cursor.offset if resumed else 0)
        lines = _Lines(file)
        trace = reader.parse(lines, waiting if resumed else ())
        offset = file.tell() - (lines.last_length if trace.counts.get("unfinished") else 0)
        end = Cursor(status.st_size, status.st_mtime_ns, offset, _digest(file, offset), reader.REVISION)
        return trace, end, resumed
