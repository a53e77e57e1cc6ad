"""The audit trail's table: one row for each thing that a run decided or noticed by itself."""

import sqlite3
from collections.abc import Collection
from typing import TypeVar

import msgspec

from dreaming.records.checks import MemoryReading
from dreaming.records.evals import Evaluation
from dreaming.records.trail import (
    Alarm,
    Anomaly,
    Decision,
    FolderMove,
    Gate,
    RecallRecord,
    Resumption,
    RunRecord,
    TrailRecord,
)
from dreaming.records.verdicts import DerivedDetector

R = TypeVar("R", bound=TrailRecord)

# These names are in users' ledgers. A class may be renamed, but its name here must stay.
STORED_NAMES: dict[type, str] = {
    Alarm: "Alarm",
    Anomaly: "Anomaly",
    Decision: "Decision",
    DerivedDetector: "Derived",
    Evaluation: "Evaluation",
    FolderMove: "FolderMove",
    Gate: "Gate",
    MemoryReading: "MemoryReading",
    RunRecord: "Pulse",
    RecallRecord: "Recall",
    Resumption: "Resumption",
}


def add(db: sqlite3.Connection, record: TrailRecord) -> int:
    """Append a record, and return its position in the trail."""
    row = (STORED_NAMES[type(record)], record.at, msgspec.json.encode(record))
    cursor = db.execute("INSERT INTO trail (kind, at, record) VALUES (?, ?, ?)", row)
    return cursor.lastrowid or 0


def amend(db: sqlite3.Connection, position: int, record: TrailRecord) -> None:
    """Replace the record at a position that `add` returned."""
    data = msgspec.json.encode(record)
    db.execute("UPDATE trail SET record = ? WHERE position = ?", (data, position))


def read(db: sqlite3.Connection, kind: type[R], since: str = "") -> list[R]:
    """Return the records of one kind from an ISO time onwards, in the order in which they were written."""
    query = "SELECT record FROM trail WHERE kind = ? AND at >= ? ORDER BY position"
    rows = db.execute(query, (STORED_NAMES[kind], since))
    return [msgspec.json.decode(data, type=kind) for (data,) in rows]


def forget(db: sqlite3.Connection, before: str, changes: Collection[str]) -> None:
    """Delete the runs and searches from before a time, and the decisions on the changes with these ids.

    Gate results, faults and alarms stay.
    """
    for kind in (RunRecord, RecallRecord):
        db.execute("DELETE FROM trail WHERE kind = ? AND at < ?", (STORED_NAMES[kind], before))
    for change_id in changes:
        db.execute(
            "DELETE FROM trail WHERE kind = ? AND json_extract(CAST(record AS TEXT), '$.change') = ?",
            (STORED_NAMES[Decision], change_id),
        )
