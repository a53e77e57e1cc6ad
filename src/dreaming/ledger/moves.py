"""Filing a project's rows under its new folder."""

import sqlite3
from collections.abc import Callable

import msgspec

from dreaming.records.events import Project

_TABLES_BY_PROJECT = ("entries", "lessons", "reflected", "findings")


def logged_projects(db: sqlite3.Connection) -> list[Project]:
    """Return every project that has a line in the log, once for each root that it has had."""
    return [Project(key, root) for key, root in db.execute("SELECT DISTINCT project, root FROM entries")]


def refile(db: sqlite3.Connection, old_root: str, project: Project) -> None:
    """Give a project the rows and the transcripts of an old root. The caller moves the changes, which hold paths."""
    for table in _TABLES_BY_PROJECT:
        statement = f"UPDATE OR REPLACE {table} SET project = ?, root = ? WHERE root = ?"
        db.execute(statement, (project.key, project.root, old_root))
    db.execute(
        """UPDATE transcripts SET head = CAST(json_set(CAST(head AS TEXT), '$.project', json(?)) AS BLOB)
           WHERE json_extract(CAST(head AS TEXT), '$.project.root') = ?""",
        (msgspec.json.encode(project).decode(), old_root),
    )
    db.execute(
        """UPDATE trail SET record = CAST(json_set(CAST(record AS TEXT), '$.project', ?) AS BLOB)
           WHERE json_extract(CAST(record AS TEXT), '$.project') = ?""",
        (project.root, old_root),
    )


def rename_paths(db: sqlite3.Connection, new_path: Callable[[str], str]) -> None:
    """Rename the folders that we made, so that an undo may still remove them."""
    for (path,) in db.execute("SELECT path FROM folders").fetchall():
        db.execute("UPDATE OR REPLACE folders SET path = ? WHERE path = ?", (new_path(path), path))
