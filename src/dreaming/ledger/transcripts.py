"""What the ledger keeps of each transcript file."""

import sqlite3
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from dreaming.records.events import Cursor, Origin, Project, Trace


class Head(Struct, frozen=True):
    origin: Origin
    project: Project  # As it was when the folder was last seen, because worktrees get deleted.
    cursor: Cursor = Cursor()
    dreamed: str = ""  # The cursor's digest at the last reflection. Mining never moves it.


_head = msgspec.json.Decoder(Head).decode
_trace = msgspec.json.Decoder(Trace).decode


def heads(db: sqlite3.Connection) -> dict[str, Head]:
    return {path: _head(head) for path, head in db.execute("SELECT path, head FROM transcripts")}


def pack(trace: Trace) -> bytes:
    return msgspec.json.encode(trace)


def unpack(data: bytes | None) -> Trace:
    return _trace(data) if data else Trace()


def packed(db: sqlite3.Connection, path: str) -> tuple[Cursor, bytes | None]:
    """Read together, so that they match even while another process is mining."""
    row = db.execute("SELECT head, trace FROM transcripts WHERE path = ?", (path,)).fetchone()
    return (_head(row[0]).cursor, row[1]) if row else (Cursor(), None)


def save(db: sqlite3.Connection, path: str, head: Head, trace: bytes | None) -> None:
    db.execute("INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?)", (path, msgspec.json.encode(head), trace))


def mark_dreamed(db: sqlite3.Connection, marks: Iterable[tuple[str, str]]) -> None:
    for path, digest in marks:
        head = _head(db.execute("SELECT head FROM transcripts WHERE path = ?", (path,)).fetchone()[0])
        marked = msgspec.json.encode(msgspec.structs.replace(head, dreamed=digest))
        db.execute("UPDATE transcripts SET head = ? WHERE path = ?", (marked, path))
