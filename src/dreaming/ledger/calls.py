"""The ledger's log of calls to a model, and of what each one cost."""

import sqlite3

import msgspec

from dreaming.records.calls import Charge


def add(db: sqlite3.Connection, charge: Charge) -> int:
    """Log a call, and return its position in the log."""
    row = (charge.at, msgspec.json.encode(charge))
    cursor = db.execute("INSERT INTO calls (at, charge) VALUES (?, ?)", row)
    return cursor.lastrowid or 0


def settle(db: sqlite3.Connection, position: int, charge: Charge) -> None:
    """Replace the charge at a position that `add` returned with what the call really cost."""
    data = msgspec.json.encode(charge)
    db.execute("UPDATE calls SET charge = ? WHERE position = ?", (data, position))


def since(db: sqlite3.Connection, start: str) -> list[Charge]:
    """Return the calls from an ISO time onwards, in the order in which they were made."""
    rows = db.execute("SELECT charge FROM calls WHERE at >= ? ORDER BY position", (start,))
    return [msgspec.json.decode(data, type=Charge) for (data,) in rows]
