"""Reading transcripts that only grow, a line at a time, with a cursor that says where to resume."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, Protocol

from dreaming.records.events import Call, Cursor, Origin, Trace

# Sizes in bytes.
MAX_LINE = 128 * 2**20
_BLOCK_SIZE = 100_000  # Small enough to stay in the processor's cache.
_PEEK_BLOCK_SIZE = 2048
_SKIP_SIZE = 16 * 1024  # Read at a time, of a line that is too long to keep.
_SAMPLE_SIZE = 16 * 1024  # Hashed at each end of what was read.

# Takes the place of a line that is too long, so that readers can count such lines.
TOO_LONG = b"too long\n"


class LineReader(Protocol):
    """A module that reads an agent's transcripts from blocks of whole lines."""

    # Raise it when the reader finds more than it did: transcripts that still exist are read again.
    REVISION: int

    def origin(self, blocks: Iterable[bytes], path: Path) -> Origin:
        """Return where the session started, taking no more blocks than needed."""

    def parse(self, blocks: Iterable[bytes], waiting: Sequence[Call], path: Path) -> Trace:
        """Return the trace of these blocks, not yet redacted.

        Its events start with `waiting`, the calls that had no result when the file was last read.
        Its count "unfinished" is set when the last line has no newline and does not parse.
        """


class Blocks:
    """A file from its current position, in blocks that end where a line does."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file = file
        self._size = size
        self.partial_line_length = 0  # Of the last line, if it has no newline yet.

    def __iter__(self) -> Iterator[bytes]:
        while True:
            block = self._read_block()
            if not block:
                return
            self.partial_line_length = len(block) - block.rfind(b"\n") - 1
            yield block
            if self.partial_line_length:
                return  # Whatever the agent appends from here on is the rest of that line.

    def _read_block(self) -> bytes:
        block = self._file.read(self._size)
        if not block:
            return b""
        rest_of_line = self._file.readline(MAX_LINE)
        if len(rest_of_line) < MAX_LINE:
            return block + rest_of_line

        while rest_of_line and not rest_of_line.endswith(b"\n"):
            rest_of_line = self._file.readline(_SKIP_SIZE)
        whole_lines = block[: block.rfind(b"\n") + 1]
        return whole_lines + TOO_LONG


def peek(reader: LineReader, path: Path) -> Origin:
    """Return where a session started, reading as little of its file as possible."""
    with path.open("rb") as file:
        return reader.origin(Blocks(file, _PEEK_BLOCK_SIZE), path)


def read_from(
    reader: LineReader,
    path: Path,
    cursor: Cursor,
    waiting: Sequence[Call],
) -> tuple[Trace, Cursor, bool]:
    """Return the trace of what follows the cursor, the new cursor, and whether reading resumed.

    If it resumed, the trace continues the earlier one. If not, the file was read from its start,
    and the trace replaces the earlier one.
    """
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        resumed = (
            cursor.revision == reader.REVISION
            and cursor.size < status.st_size  # A file that changed without growing was rewritten.
            and cursor.digest == _digest(file, cursor.offset)
        )
        if resumed:
            file.seek(cursor.offset)
        else:
            file.seek(0)
            waiting = ()

        blocks = Blocks(file, _BLOCK_SIZE)
        trace = reader.parse(blocks, waiting, path)

        offset = file.tell()
        if trace.counts.get("unfinished"):
            offset -= blocks.partial_line_length  # Read that line again once it is complete.
        new_cursor = Cursor(
            size=status.st_size,
            modified=status.st_mtime_ns,
            offset=offset,
            digest=_digest(file, offset),
            revision=reader.REVISION,
        )
        return trace, new_cursor, resumed


def _digest(file: BinaryIO, offset: int) -> str:
    """Return a hash of the bytes before the offset.

    It samples both ends: hashing all of them would cost as much as reading the file again.
    """
    sample_size = min(offset, _SAMPLE_SIZE)
    file.seek(0)
    head = file.read(sample_size)
    file.seek(offset - sample_size)
    tail = file.read(sample_size)
    return hashlib.sha256(head + tail).hexdigest()[:32]
