"""What the ledger keeps for tidying: the findings that need no more attention, and the vectors of texts."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from dreaming.ledger.changes import IN_PROJECT, project_parameters
from dreaming.ledger.database import transaction
from dreaming.records.events import Project

# Why a finding needs no more attention: a person has ignored it, or a model has judged it.
# The last two states mark a change whose lesson is missing: a person knows that, or took the lesson out on purpose.
State = Literal["ignored", "judged", "acknowledged", "removed"]


def findings(db: sqlite3.Connection, project: Project | None, state: State) -> set[str]:
    """Return the ids of a project's findings that are marked with this state. None stands for every project."""
    query = f"SELECT id FROM findings WHERE {IN_PROJECT} AND state = ?3"
    rows = db.execute(query, (*project_parameters(project), state))
    return {finding_id for (finding_id,) in rows}


def mark(db: sqlite3.Connection, project: Project, state: State, ids: Iterable[str]) -> None:
    """Mark some of a project's findings with a state."""
    for finding_id in ids:
        db.execute("INSERT INTO findings VALUES (?, ?, ?, ?)", (*project_parameters(project), state, finding_id))


def unmark(db: sqlite3.Connection, project: Project | None, state: State, ids: Iterable[str]) -> None:
    """Take a state off some of a project's findings. None stands for every project."""
    statement = f"DELETE FROM findings WHERE {IN_PROJECT} AND state = ?3 AND id = ?4"
    for finding_id in ids:
        db.execute(statement, (*project_parameters(project), state, finding_id))


def vectors(db: sqlite3.Connection, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    """Return the stored vector for each key that has one. A key is the digest of a text."""
    vectors_by_key = {}
    for key in keys:
        row = db.execute("SELECT vector FROM vectors WHERE text = ?", (key,)).fetchone()
        if row is not None:
            vectors_by_key[key] = row[0]
    return vectors_by_key


def save_vectors(db: sqlite3.Connection, vectors_by_key: Mapping[bytes, bytes]) -> None:
    """Store vectors, in a transaction of their own."""
    with transaction(db):
        db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", vectors_by_key.items())
