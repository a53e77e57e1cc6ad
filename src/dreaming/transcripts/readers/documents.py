"""Reading a session whole, within a limit on its size.

No cursor fits a session that its agent rewrites, moves or compresses, or whose events depend on much earlier ones.
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Protocol

from dreaming.records.events import Origin, Trace
from dreaming.transcripts.readers.line_logs import Blocks

MAX_SESSION = 2**30  # Bytes, of a session that must be unpacked or held in memory.
_TOO_LARGE = f"it holds over {MAX_SESSION >> 30} GB"
_BLOCK_SIZE = 2**16


class DocumentReader(Protocol):
    """A module that reads one of an agent's sessions whole.

    Both functions raise OSError if the session cannot be read.
    """

    # Raise it when the reader finds more than it did: transcripts that still exist are read again.
    REVISION: int

    def origin(self, path: Path) -> Origin:
        """Return where the session started."""

    def trace(self, path: Path) -> Trace:
        """Return the session's trace, not yet redacted."""


def read_lines(file: BinaryIO, max_bytes: float) -> Iterator[bytes]:
    """Yield a file's lines with their newlines. Raise OSError once they pass `max_bytes`."""
    bytes_read = 0
    for block in Blocks(file, _BLOCK_SIZE):
        bytes_read += len(block)
        if bytes_read > max_bytes:
            raise OSError(_TOO_LARGE)
        yield from io.BytesIO(block)


def read_whole(path: Path) -> bytes:
    """Return a file's bytes. Raise OSError if it is larger than a session may be."""
    if path.stat().st_size > MAX_SESSION:
        raise OSError(_TOO_LARGE)
    return path.read_bytes()
