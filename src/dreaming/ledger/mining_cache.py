"""What was worked out from a long history, kept so that it need not be again. All of it can be thrown away."""

import sqlite3
from contextlib import suppress
from typing import TypeVar

import msgspec

T = TypeVar("T")


def read(db: sqlite3.Connection, project: str, page: str, stamp: str, kind: type[T]) -> T | None:
    """None unless it was made under this `stamp`."""
    row = db.execute(
        "SELECT data FROM notebooks WHERE project = ? AND page = ? AND stamp = ?", (project, page, stamp)
    ).fetchone()
    with suppress(msgspec.MsgspecError):
        return msgspec.msgpack.decode(row[0], type=kind) if row else None
    return None


def write(db: sqlite3.Connection, project: str, page: str, stamp: str, record: object) -> None:
    db.execute(
        "INSERT OR REPLACE INTO notebooks VALUES (?, ?, ?, ?)", (project, page, stamp, msgspec.msgpack.encode(record))
    )
