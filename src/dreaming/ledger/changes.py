"""What the ledger keeps of changes, in three tables.

- `changes` has every proposal, whatever became of it.
- `steps` has a row for each applied change, with its files before and after, which is what undo needs.
- `entries` is the log: a row for each command that proposed or decided on changes.
"""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.changes import Act, AppliedChange, Change, FileEdit, Proposal
from dreaming.records.events import Project

# An SQL condition, whose first two parameters come from `names`. A project is found by its key or by its root,
# so its history survives a new remote and a second clone.
IN_PROJECT = "(?1 IS NULL OR project = ?1 OR root = ?2)"


class LoggedEntry(Struct, frozen=True):
    """One entry of the log, as it is stored."""

    id: str
    act: Act
    at: str
    changes: tuple[str, ...]  # Their ids.
    files: tuple[str, ...] = ()
    held_back: int = 0  # How many lessons a run had no room for.
    sessions: int = 0  # How many sessions a run drew on.


def project_parameters(project: Project | None) -> tuple[str | None, str | None]:
    """Return a project's key and root, as parameters for `IN_PROJECT`. None selects every project."""
    if project is None:
        return None, None
    return project.key, project.root


def pack(edits: Sequence[FileEdit]) -> bytes:
    """Return edits in their stored form, which is compressed MessagePack."""
    return zlib.compress(msgspec.msgpack.encode(edits), level=zlib.Z_BEST_SPEED)


def unpack(data: bytes) -> tuple[FileEdit, ...]:
    """Return the edits that `pack` stored."""
    return msgspec.msgpack.decode(zlib.decompress(data), type=tuple[FileEdit, ...])


def proposals(db: sqlite3.Connection, project: Project | None) -> list[Proposal]:
    """Return a project's proposals, best first. None stands for every project."""
    rows = db.execute(f"SELECT proposal FROM changes WHERE {IN_PROJECT}", project_parameters(project))
    return _best_first(msgspec.json.decode(data, type=Proposal) for (data,) in rows)


def with_ids(db: sqlite3.Connection, project: Project | None, ids: Collection[str]) -> list[Proposal]:
    """Return those of the `proposals` that have exactly these ids."""
    query = f"SELECT proposal FROM changes WHERE {IN_PROJECT} AND id IN (SELECT value FROM json_each(?3))"
    rows = db.execute(query, (*project_parameters(project), msgspec.json.encode(list(ids)).decode()))
    return _best_first(msgspec.json.decode(data, type=Proposal) for (data,) in rows)


def _best_first(unsorted: Iterable[Proposal]) -> list[Proposal]:
    return sorted(unsorted, key=lambda proposal: (-proposal.score, proposal.key))


def open_proposals(db: sqlite3.Connection, project: Project | None) -> list[Proposal]:
    """Return those of the `proposals` that wait for a decision."""
    return [proposal for proposal in proposals(db, project) if proposal.change.is_open]


def all_changes(db: sqlite3.Connection, project: Project | None) -> list[Change]:
    """Return the change of each of the `proposals`, whatever its status."""
    return [proposal.change for proposal in proposals(db, project)]


def save(db: sqlite3.Connection, new_proposals: Iterable[Proposal]) -> None:
    """Store proposals, in place of any that have the same ids."""
    for proposal in new_proposals:
        change = proposal.change
        row = (change.id, proposal.project_key, change.project, msgspec.json.encode(proposal))
        db.execute("INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?)", row)


def steps(db: sqlite3.Connection) -> list[AppliedChange]:
    """Return the applied changes with their edits, oldest first.

    They are those of every project, because two projects may write to one file.
    """
    query = "SELECT proposal, edits FROM steps JOIN changes ON change = id ORDER BY position"
    applied_changes = []
    for proposal_data, edits_data in db.execute(query):
        proposal = msgspec.json.decode(proposal_data, type=Proposal)
        applied_changes.append(AppliedChange(proposal.change, unpack(edits_data), proposal.dream))
    return applied_changes


def applied(db: sqlite3.Connection) -> list[Proposal]:
    """Return the applied proposals of every project, in the order in which they were applied."""
    rows = db.execute("SELECT proposal FROM steps JOIN changes ON change = id ORDER BY position")
    return [msgspec.json.decode(data, type=Proposal) for (data,) in rows]


def applied_for_all_projects(db: sqlite3.Connection) -> list[Proposal]:
    """Return those of the `applied` proposals that are lessons for all projects."""
    query = (
        "SELECT proposal FROM steps JOIN changes ON change = id "
        "WHERE json_array_length(CAST(proposal AS TEXT), '$.change.projects') > 0 ORDER BY position"
    )
    return [msgspec.json.decode(data, type=Proposal) for (data,) in db.execute(query)]


def was_one_sent_elsewhere(db: sqlite3.Connection, project: Project) -> bool:
    """Return whether an applied lesson of the project is at a place that a person chose for it."""
    query = (
        f"SELECT 1 FROM steps JOIN changes ON change = id WHERE {IN_PROJECT} "
        "AND json_extract(CAST(proposal AS TEXT), '$.planned') IS NOT NULL"
    )
    return db.execute(query, project_parameters(project)).fetchone() is not None


def applied_ids(db: sqlite3.Connection) -> list[str]:
    """Return the ids of the `applied` proposals, in the same order."""
    return [change_id for (change_id,) in db.execute("SELECT change FROM steps ORDER BY position")]


def edits_of(db: sqlite3.Connection, change_id: str) -> tuple[FileEdit, ...]:
    """Return the edits that a change made. A change that is not applied has none."""
    row = db.execute("SELECT edits FROM steps WHERE change = ?", (change_id,)).fetchone()
    return unpack(row[0]) if row else ()


def replace_edits(db: sqlite3.Connection, change_id: str, edits: Sequence[FileEdit]) -> None:
    """Store other edits for a change, if the change is applied."""
    db.execute("UPDATE steps SET edits = ? WHERE change = ?", (pack(edits), change_id))


def save_steps(db: sqlite3.Connection, applied_changes: Iterable[AppliedChange]) -> None:
    """Store the edits of applied changes. A change that is there already keeps its place in the order."""
    upsert = "INSERT INTO steps (change, edits) VALUES (?, ?) ON CONFLICT (change) DO UPDATE SET edits = excluded.edits"
    for step in applied_changes:
        db.execute(upsert, (step.change.id, pack(step.edits)))


def drop_steps(db: sqlite3.Connection, ids: Iterable[str]) -> None:
    """Delete the stored edits of these changes, which then no longer count as applied."""
    for change_id in ids:
        db.execute("DELETE FROM steps WHERE change = ?", (change_id,))


def rooted_entries(db: sqlite3.Connection, project: Project | None) -> list[tuple[str, LoggedEntry]]:
    """Return a project's log, newest first, as pairs of the project's root and an entry.

    None stands for every project. The order is that of writing, because a clock can go back.
    """
    query = f"SELECT root, entry FROM entries WHERE {IN_PROJECT} ORDER BY position DESC"
    rows = db.execute(query, project_parameters(project))
    return [(root, msgspec.json.decode(data, type=LoggedEntry)) for root, data in rows]


def entries(db: sqlite3.Connection, project: Project | None) -> list[LoggedEntry]:
    """Return a project's log, newest first. None stands for every project."""
    return [entry for _, entry in rooted_entries(db, project)]


def last_run(db: sqlite3.Connection, project: Project) -> LoggedEntry | None:
    """Return the entry of the project's latest run, or None if it has had none."""
    for entry in entries(db, project):
        if entry.act == "run":
            return entry
    return None


def log(db: sqlite3.Connection, project: Project, entry: LoggedEntry) -> None:
    """Add an entry to a project's log."""
    row = (*project_parameters(project), msgspec.json.encode(entry))
    db.execute("INSERT INTO entries (project, root, entry) VALUES (?, ?, ?)", row)


def add_to_entry(db: sqlite3.Connection, entry_id: str, change: Change) -> None:
    """List a change in the entry that its project has under this id."""
    rows = db.execute("SELECT position, entry FROM entries WHERE root = ? ORDER BY position DESC", (change.project,))
    for position, data in rows.fetchall():
        entry = msgspec.json.decode(data, type=LoggedEntry)
        if entry.id == entry_id:
            new_data = msgspec.json.encode(replace(entry, changes=(change.id, *entry.changes)))
            db.execute("UPDATE entries SET entry = ? WHERE position = ?", (new_data, position))
            return


def forget(db: sqlite3.Connection, before: str, ids: Collection[str]) -> None:
    """Delete these changes and the log's mentions of them, and any entry older than `before` that has no changes."""
    for change_id in ids:
        db.execute("DELETE FROM changes WHERE id = ?", (change_id,))
    for position, data in db.execute("SELECT position, entry FROM entries").fetchall():
        entry = msgspec.json.decode(data, type=LoggedEntry)
        kept_ids = tuple(change_id for change_id in entry.changes if change_id not in ids)
        if entry.at < before and not kept_ids:
            db.execute("DELETE FROM entries WHERE position = ?", (position,))
        elif kept_ids != entry.changes:
            new_data = msgspec.json.encode(replace(entry, changes=kept_ids))
            db.execute("UPDATE entries SET entry = ? WHERE position = ?", (new_data, position))
