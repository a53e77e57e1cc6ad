"""What the ledger keeps of each transcript file.

A file's trace is its redacted events, which can be large. Its head is a small record that can be read without them.
"""

import sqlite3
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.ledger.database import transaction
from dreaming.records.events import AgentUse, Cursor, Origin, Outline, Project, Trace
from dreaming.records.times import days_between


class TranscriptHead(Struct, frozen=True):
    """Where a transcript's session ran, and how far the file has been read and reflected on."""

    origin: Origin
    # As it was when the session's folder was last seen, because worktrees get deleted.
    project: Project
    cursor: Cursor = Cursor()
    # The cursor's digest at the last reflection. Mining never moves it.
    dreamed: str = ""
    outline: Outline = Outline()
    # Some files that the session opened. They are kept only if its folder is gone and its project is unknown.
    opened: tuple[str, ...] = ()

    @property
    def is_new(self) -> bool:
        """Whether the file holds something that no dream has used."""
        return self.dreamed != self.cursor.digest


# An agent whose last session is so much older than the project's last has been given up.
_DAYS_IN_USE = 90

_HEAD_DECODER = msgspec.json.Decoder(TranscriptHead)
_TRACE_DECODER = msgspec.json.Decoder(Trace)


def heads(db: sqlite3.Connection) -> dict[str, TranscriptHead]:
    """Return the head of every known transcript, by its path."""
    rows = db.execute("SELECT path, head FROM transcripts")
    return {path: _HEAD_DECODER.decode(data) for path, data in rows}


def projects(db: sqlite3.Connection) -> list[Project]:
    """Return every project that has a transcript."""
    rows = db.execute("SELECT DISTINCT json_extract(CAST(head AS TEXT), '$.project') FROM transcripts")
    return [msgspec.json.decode(data, type=Project) for (data,) in rows]


def agent_use(db: sqlite3.Connection, project: Project) -> AgentUse:
    """Return the agents that are in use in a project, and the other projects that have sessions."""
    rows = db.execute(
        """SELECT json_extract(head, '$.project.key'), json_extract(head, '$.project.root'),
                  json_extract(head, '$.outline.agent'), max(json_extract(head, '$.outline.last'))
           FROM (SELECT CAST(head AS TEXT) AS head FROM transcripts)
           WHERE json_extract(head, '$.outline.is_ours') IS NOT 1
           GROUP BY 1, 2, 3"""
    )
    last_by_agent: dict[str, str] = {}
    other_roots = set()
    for key, root, agent, last in rows:
        if key != project.key and root not in ("", project.root):
            other_roots.add(root)
        elif key == project.key and agent and last:
            last_by_agent[agent] = max(last, last_by_agent.get(agent, ""))
    agents = []
    for agent, last in last_by_agent.items():
        if days_between(last, max(last_by_agent.values())) <= _DAYS_IN_USE:
            agents.append(agent)
    return AgentUse(tuple(agents), tuple(sorted(other_roots)))


def pack(trace: Trace) -> bytes:
    """Return a trace in its stored form."""
    return msgspec.json.encode(trace)


def trace_of(db: sqlite3.Connection, path: str) -> Trace:
    """Return what the ledger has kept of a transcript's events."""
    _, packed_trace = packed(db, path)
    return unpack(packed_trace)


def unpack(data: bytes | None) -> Trace:
    """Return the trace that `pack` stored, or an empty one for a transcript that has not been read."""
    if not data:
        return Trace()
    return _TRACE_DECODER.decode(data)


def packed(db: sqlite3.Connection, path: str) -> tuple[Cursor, bytes | None]:
    """Return how far a transcript has been read, and its packed trace, which is None if it has not been.

    One query reads both, so that they match even while another process is mining.
    """
    row = db.execute("SELECT head, trace FROM transcripts WHERE path = ?", (path,)).fetchone()
    if row is None:
        return Cursor(), None
    head_data, packed_trace = row
    return _HEAD_DECODER.decode(head_data).cursor, packed_trace


def save(
    db: sqlite3.Connection, rows: Sequence[tuple[str, TranscriptHead, bytes | None]], *, replacing: bool = True
) -> None:
    """Store transcripts, each given as its path, its head and its packed trace, in a transaction of their own.

    Turn `replacing` off for files that were only assigned to a project: another process may have read them meanwhile.
    """
    if not rows:
        return
    on_conflict = "REPLACE" if replacing else "IGNORE"
    statement = f"INSERT OR {on_conflict} INTO transcripts VALUES (?, ?, ?)"
    with transaction(db):
        for path, head, packed_trace in rows:
            db.execute(statement, (path, msgspec.json.encode(head), packed_trace))


def update_projects(db: sqlite3.Connection, paths_and_heads: Iterable[tuple[str, TranscriptHead]]) -> None:
    """Give stored transcripts the origin and the project of these heads, and leave the rest as it is."""
    for path, head in paths_and_heads:
        _update_head(db, path, origin=head.origin, project=head.project)


def mark_dreamed(db: sqlite3.Connection, marks: Iterable[tuple[str, str]]) -> None:
    """Record how far transcripts have been reflected on. Each mark is a path and its cursor's digest."""
    for path, digest in marks:
        _update_head(db, path, dreamed=digest)


def _update_head(db: sqlite3.Connection, path: str, **fields: object) -> None:
    (data,) = db.execute("SELECT head FROM transcripts WHERE path = ?", (path,)).fetchone()
    head = replace(_HEAD_DECODER.decode(data), **fields)
    db.execute("UPDATE transcripts SET head = ? WHERE path = ?", (msgspec.json.encode(head), path))
