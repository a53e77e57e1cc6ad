"""What tidying keeps: the findings that need no more attention, and the vectors of texts."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from dreaming.ledger.changes import IN_PROJECT, names
from dreaming.ledger.database import transaction
from dreaming.records.events import Project

State = Literal["ignored", "judged"]  # By a person; by a model.


def findings(db: sqlite3.Connection, project: Project, state: State) -> set[str]:
    rows = db.execute(f"SELECT id FROM findings WHERE {IN_PROJECT} AND state = ?3", (*names(project), state))
    return {row[0] for row in rows}


def mark(db: sqlite3.Connection, project: Project, state: State, ids: Iterable[str]) -> None:
    db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?)", ((*names(project), state, name) for name in ids))


def unmark(db: sqlite3.Connection, project: Project, state: State, ids: Iterable[str]) -> None:
    rows = ((*names(project), state, name) for name in ids)
    db.executemany(f"DELETE FROM findings WHERE {IN_PROJECT} AND state = ?3 AND id = ?4", rows)


def vectors(db: sqlite3.Connection, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    rows = (db.execute("SELECT text, vector FROM vectors WHERE text = ?", (key,)).fetchone() for key in keys)
    return dict(filter(None, rows))


def save_vectors(db: sqlite3.Connection, found: Mapping[bytes, bytes]) -> None:
    with transaction(db):
        db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", found.items())
