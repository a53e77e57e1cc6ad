"""Stores which signals a model has been shown, and its lessons. Local rules need neither: they start afresh."""

import sqlite3
from collections.abc import Iterable

import msgspec

from dreaming.ledger.changes import IN_PROJECT, project_parameters
from dreaming.records.events import Project
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal


def read(db: sqlite3.Connection, project: Project) -> list[Lesson]:
    """Return a project's lessons, in the order in which they were saved."""
    rows = db.execute(f"SELECT lesson FROM lessons WHERE {IN_PROJECT} ORDER BY rowid", project_parameters(project))
    return [msgspec.json.decode(data, type=Lesson) for (data,) in rows]


def replace_all(db: sqlite3.Connection, project: Project, lessons: Iterable[Lesson]) -> None:
    """Save these as a project's only lessons."""
    project_columns = project_parameters(project)
    db.execute(f"DELETE FROM lessons WHERE {IN_PROJECT}", project_columns)
    rows = [(*project_columns, msgspec.json.encode(lesson)) for lesson in lessons]
    db.executemany("INSERT INTO lessons VALUES (?, ?, ?)", rows)


def sent_signals(db: sqlite3.Connection, project: Project) -> dict[str, tuple[int, bool]]:
    """Return, by a signal's id, how many quotes it had when it was last considered, and whether it was sent then."""
    query = f"SELECT signal, quotes, sent FROM reflected WHERE {IN_PROJECT} ORDER BY rowid"
    rows = db.execute(query, project_parameters(project))
    return {signal_id: (quotes, bool(sent)) for signal_id, quotes, sent in rows}


def mark_sent(db: sqlite3.Connection, project: Project, signals: Iterable[Signal]) -> None:
    """Record that these signals have been sent to a model, each with the quotes that it has now."""
    project_columns = project_parameters(project)
    rows = [(*project_columns, signal.id, len(signal.evidence), True) for signal in signals]
    db.executemany("INSERT OR REPLACE INTO reflected VALUES (?, ?, ?, ?, ?)", rows)
