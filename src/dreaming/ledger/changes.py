"""What the ledger keeps of changes and of what was done with them."""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec import Struct

from dreaming.records.changes import Act, AppliedChange, FileEdit, Proposal
from dreaming.records.events import Project

# A project is found by either name, so its history survives a new remote and a second clone.
IN_PROJECT = "(?1 IS NULL OR project = ?1 OR root = ?2)"


class LoggedEntry(Struct, frozen=True):
    id: str
    act: Act
    at: str
    changes: tuple[str, ...]
    files: tuple[str, ...] = ()
    held_back: int = 0  # Lessons that a run had no room for.
    sessions: int = 0  # That a run drew on.


def names(project: Project | None) -> tuple[str | None, str | None]:
    return (project.key, project.root) if project else (None, None)


def pack(edits: Sequence[FileEdit]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(edits))


def unpack(data: bytes) -> tuple[FileEdit, ...]:
    return msgspec.msgpack.decode(zlib.decompress(data), type=tuple[FileEdit, ...])


def proposals(db: sqlite3.Connection, project: Project | None) -> list[Proposal]:
    """Best first. None stands for every project."""
    rows = db.execute(f"SELECT proposal FROM changes WHERE {IN_PROJECT}", names(project))
    found = [msgspec.json.decode(row[0], type=Proposal) for row in rows]
    return sorted(found, key=lambda each: (-each.score, each.key))


def save(db: sqlite3.Connection, found: Iterable[Proposal]) -> None:
    rows = ((each.change.id, each.project_key, each.change.project, msgspec.json.encode(each)) for each in found)
    db.executemany("INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?)", rows)


def steps(db: sqlite3.Connection) -> list[AppliedChange]:
    """Of every project, oldest first: two projects may write to one file."""
    rows = db.execute("SELECT proposal, edits FROM steps JOIN changes ON change = id ORDER BY position")
    found = ((msgspec.json.decode(proposal, type=Proposal), edits) for proposal, edits in rows)
    return [AppliedChange(each.change, unpack(edits), each.dream) for each, edits in found]


def applied(db: sqlite3.Connection) -> list[Proposal]:
    """In the order of their steps."""
    rows = db.execute("SELECT proposal FROM steps JOIN changes ON change = id ORDER BY position")
    return [msgspec.json.decode(row[0], type=Proposal) for row in rows]


def save_steps(db: sqlite3.Connection, found: Iterable[AppliedChange]) -> None:
    upsert = "INSERT INTO steps (change, edits) VALUES (?, ?) ON CONFLICT (change) DO UPDATE SET edits = excluded.edits"
    db.executemany(upsert, ((step.change.id, pack(step.edits)) for step in found))


def drop_steps(db: sqlite3.Connection, ids: Iterable[str]) -> None:
    db.executemany("DELETE FROM steps WHERE change = ?", ((name,) for name in ids))


def rooted_entries(db: sqlite3.Connection, project: Project | None) -> list[tuple[str, LoggedEntry]]:
    """Newest first, by the order of writing: a clock can go back."""
    rows = db.execute(f"SELECT root, entry FROM entries WHERE {IN_PROJECT} ORDER BY position DESC", names(project))
    return [(root, msgspec.json.decode(entry, type=LoggedEntry)) for root, entry in rows]


def entries(db: sqlite3.Connection, project: Project | None) -> list[LoggedEntry]:
    return [entry for _, entry in rooted_entries(db, project)]


def log(db: sqlite3.Connection, project: Project, entry: LoggedEntry) -> None:
    db.execute(
        "INSERT INTO entries (project, root, entry) VALUES (?, ?, ?)", (*names(project), msgspec.json.encode(entry))
    )


def forget(db: sqlite3.Connection, before: str, ids: Collection[str]) -> None:
    """These changes, and the old runs that are left with none."""
    db.executemany("DELETE FROM changes WHERE id = ?", ((name,) for name in ids))
    for position, data in db.execute("SELECT position, entry FROM entries").fetchall():
        entry = msgspec.json.decode(data, type=LoggedEntry)
        kept = msgspec.structs.replace(entry, changes=tuple(name for name in entry.changes if name not in ids))
        if entry.at < before and not kept.changes:
            db.execute("DELETE FROM entries WHERE position = ?", (position,))
        elif kept != entry:
            db.execute("UPDATE entries SET entry = ? WHERE position = ?", (msgspec.json.encode(kept), position))
