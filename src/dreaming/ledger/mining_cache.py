"""A cache of what was worked out from a long history. All of it can be thrown away.

A project has one record for each `page`, which is a name. A `stamp` stands for all that the record was made from.
"""

import sqlite3
from typing import TypeVar

import msgspec

T = TypeVar("T")


def read(db: sqlite3.Connection, project: str, page: str, stamp: str, kind: type[T]) -> T | None:
    """Return a cached record, or None if there is none with this stamp, or it cannot be decoded as `kind`."""
    query = "SELECT data FROM notebooks WHERE project = ? AND page = ? AND stamp = ?"
    row = db.execute(query, (project, page, stamp)).fetchone()
    if row is None:
        return None
    try:
        return msgspec.msgpack.decode(row[0], type=kind)
    except msgspec.MsgspecError:
        return None


def write(db: sqlite3.Connection, project: str, page: str, stamp: str, record: object) -> None:
    """Cache a record, in place of whatever the project had on that page."""
    row = (project, page, stamp, msgspec.msgpack.encode(record))
    db.execute("INSERT OR REPLACE INTO notebooks VALUES (?, ?, ?, ?)", row)


def clear(db: sqlite3.Connection) -> None:
    """Throw away the records of every project."""
    db.execute("DELETE FROM notebooks")
