"""What a model has been shown, and the lessons that it drew. Local rules need neither: they start afresh."""

import sqlite3
from collections.abc import Iterable

import msgspec

from dreaming.ledger.changes import IN_PROJECT, project_parameters
from dreaming.records.events import Project
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal


def read(db: sqlite3.Connection, project: Project) -> list[Lesson]:
    rows = db.execute(f"SELECT lesson FROM lessons WHERE {IN_PROJECT} ORDER BY rowid", project_parameters(project))
    return [msgspec.json.decode(row[0], type=Lesson) for row in rows]


def replace_all(db: sqlite3.Connection, project: Project, lessons: Iterable[Lesson]) -> None:
    db.execute(f"DELETE FROM lessons WHERE {IN_PROJECT}", project_parameters(project))
    db.executemany(
        "INSERT INTO lessons VALUES (?, ?, ?)",
        ((*project_parameters(project), msgspec.json.encode(each)) for each in lessons),
    )


def marks(db: sqlite3.Connection, project: Project) -> dict[str, tuple[int, bool]]:
    """For each signal, how many quotes it had when it was last considered, and whether it was sent then."""
    rows = db.execute(
        f"SELECT signal, quotes, sent FROM reflected WHERE {IN_PROJECT} ORDER BY rowid", project_parameters(project)
    )
    return {signal: (quotes, bool(sent)) for signal, quotes, sent in rows}


def mark(db: sqlite3.Connection, project: Project, signals: Iterable[Signal]) -> None:
    rows = ((*project_parameters(project), signal.id, len(signal.evidence), True) for signal in signals)
    db.executemany("INSERT OR REPLACE INTO reflected VALUES (?, ?, ?, ?, ?)", rows)
