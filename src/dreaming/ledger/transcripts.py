"""What the ledger keeps of each transcript file."""

import sqlite3
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from dreaming.ledger.database import transaction
from dreaming.records.events import Cursor, Origin, Outline, Project, Trace


class TranscriptHead(Struct, frozen=True):
    origin: Origin
    project: Project  # As it was when the folder was last seen, because worktrees get deleted.
    cursor: Cursor = Cursor()
    dreamed: str = ""  # The cursor's digest at the last reflection. Mining never moves it.
    outline: Outline = Outline()
    opened: tuple[str, ...] = ()  # Some files that it opened, kept only if its folder is gone and its project unknown.


_head = msgspec.json.Decoder(TranscriptHead).decode
_trace = msgspec.json.Decoder(Trace).decode


def heads(db: sqlite3.Connection) -> dict[str, TranscriptHead]:
    return {path: _head(head) for path, head in db.execute("SELECT path, head FROM transcripts")}


def projects(db: sqlite3.Connection) -> list[Project]:
    rows = db.execute("SELECT DISTINCT json_extract(CAST(head AS TEXT), '$.project') FROM transcripts")
    return [msgspec.json.decode(row[0], type=Project) for row in rows]


def pack(trace: Trace) -> bytes:
    return msgspec.json.encode(trace)


def unpack(data: bytes | None) -> Trace:
    return _trace(data) if data else Trace()


def packed(db: sqlite3.Connection, path: str) -> tuple[Cursor, bytes | None]:
    """Read together, so that they match even while another process is mining."""
    row = db.execute("SELECT head, trace FROM transcripts WHERE path = ?", (path,)).fetchone()
    return (_head(row[0]).cursor, row[1]) if row else (Cursor(), None)


def save(
    db: sqlite3.Connection, rows: Sequence[tuple[str, TranscriptHead, bytes | None]], *, replacing: bool = True
) -> None:
    """Another process may have read a file meanwhile, so one that was only placed replaces nothing."""
    if rows:
        with transaction(db):
            insert = f"INSERT OR {'REPLACE' if replacing else 'IGNORE'} INTO transcripts VALUES (?, ?, ?)"
            db.executemany(insert, ((path, msgspec.json.encode(head), trace) for path, head, trace in rows))


def _amend(db: sqlite3.Connection, path: str, **fields: object) -> None:
    head = _head(db.execute("SELECT head FROM transcripts WHERE path = ?", (path,)).fetchone()[0])
    changed = msgspec.json.encode(msgspec.structs.replace(head, **fields))
    db.execute("UPDATE transcripts SET head = ? WHERE path = ?", (changed, path))


def place(db: sqlite3.Connection, found: Iterable[tuple[str, TranscriptHead]]) -> None:
    for path, head in found:
        _amend(db, path, origin=head.origin, project=head.project)


def mark_dreamed(db: sqlite3.Connection, marks: Iterable[tuple[str, str]]) -> None:
    for path, digest in marks:
        _amend(db, path, dreamed=digest)
