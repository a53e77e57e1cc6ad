"""The log of calls to a model."""

import sqlite3

import msgspec

from dreaming.records.calls import Charge


def add(db: sqlite3.Connection, charge: Charge) -> int:
    row = db.execute("INSERT INTO calls (at, charge) VALUES (?, ?)", (charge.at, msgspec.json.encode(charge)))
    return row.lastrowid or 0


def settle(db: sqlite3.Connection, position: int, charge: Charge) -> None:
    db.execute("UPDATE calls SET charge = ? WHERE position = ?", (msgspec.json.encode(charge), position))


def since(db: sqlite3.Connection, start: str) -> list[Charge]:
    """In the order that they were made."""
    rows = db.execute("SELECT charge FROM calls WHERE at >= ? ORDER BY position", (start,))
    return [msgspec.json.decode(row[0], type=Charge) for row in rows]
