"""What every agent's reader provides, and the cursor that lets it resume."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, Protocol

from dreaming.records.events import Call, Cursor, Origin, Trace

MAX_LINE = 128 * 2**20
_BLOCK = 100_000  # Small enough to stay in the processor's cache.
_SAMPLE = 16 * 1024


class LineReader(Protocol):
    REVISION: int  # Raise it when the reader finds more than it did: transcripts that still exist are read again.

    def origin(self, blocks: Iterable[bytes], path: Path) -> Origin:
        """Where the session started. Takes no more blocks than it needs."""

    def parse(self, blocks: Iterable[bytes], waiting: Sequence[Call], path: Path) -> Trace:
        """The events in these blocks of whole lines, not yet redacted, starting with the calls that were `waiting`.

        Sets the count "unfinished" when the last line has no end and does not parse.
        """


class Blocks:
    """A file from its current position, in blocks that end where a line does."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        self.unended = 0  # The length of a last line that has no end.

    def __iter__(self) -> Iterator[bytes]:
        while block := self._file.read(self._size):
            block += (rest := self._file.readline(MAX_LINE))
            if len(rest) == MAX_LINE:
                while rest and not rest.endswith(b"\n"):
                    rest = self._file.readline(_SAMPLE)
                block = block[: block.rfind(b"\n", 0, self._size) + 1] + b"too long\n"
            self.unended = len(block) - block.rfind(b"\n") - 1
            yield block
            if self.unended:
                return  # Whatever the agent appends from here on is the rest of that line.


def _digest(file: BinaryIO, offset: int) -> str:
    """Samples both ends of what was read: hashing all of it would cost as much as reading it again."""
    file.seek(0)
    head = file.read(min(offset, _SAMPLE))
    file.seek(max(0, offset - _SAMPLE))
    return hashlib.sha256(head + file.read(min(offset, _SAMPLE))).hexdigest()[:32]


def peek(reader: LineReader, path: Path) -> Origin:
    with path.open("rb") as file:
        return reader.origin(Blocks(file, 2048), path)


def read_from(reader: LineReader, path: Path, cursor: Cursor, waiting: Sequence[Call]) -> tuple[Trace, Cursor, bool]:
    """Read what follows the cursor. The flag says whether it continues the earlier trace or replaces it."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        resumed = (
            cursor.revision == reader.REVISION
            and cursor.size < status.st_size  # A file that changed without growing was rewritten.
            and cursor.digest == _digest(file, cursor.offset)
        )
        file.seek(cursor.offset if resumed else 0)
        blocks = Blocks(file, _BLOCK)
        trace = reader.parse(blocks, waiting if resumed else (), path)
        offset = file.tell() - (blocks.unended if trace.counts.get("unfinished") else 0)
        end = Cursor(status.st_size, status.st_mtime_ns, offset, _digest(file, offset), reader.REVISION)
        return trace, end, resumed
