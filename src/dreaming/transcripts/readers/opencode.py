"""OpenCode's sessions: rows of one database, or in older versions a tree of JSON files.

A session in the database goes by the path DATABASE/SESSION.
"""

import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dreaming.records.events import CallKind, Origin, Trace, Usage
from dreaming.transcripts.readers.documents import Builder, Json, contents, folder, loaded, number, table, tables, text

REVISION = 1

_ACTIONS: dict[str, CallKind] = {
    "bash": "shell",
    "read": "read",
    **dict.fromkeys(("grep", "glob", "list"), "search"),
    **dict.fromkeys(("edit", "write", "multiedit", "patch", "apply_patch"), "edit"),
}
_STOPPED = re.compile(r"(?:Error: )?(?:The user (?:rejected|dismissed|has specified a rule)|Tool execution aborted)")
_FEEDBACK = "with the following feedback:"
_FORK = re.compile(r"\(fork #\d+\)$")


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Never for writing. With no log beside it nobody is using it, and SQLite need not make one."""
    mode = "mode=ro" if os.path.exists(f"{path}-wal") or os.path.exists(f"{path}-journal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, timeout=10)) as db:
            db.row_factory, db.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
            yield db
    except sqlite3.Error as error:
        raise OSError(f"it is not a database of OpenCode's that we know ({error})") from error


def sessions(path: Path) -> list[tuple[str, int, int]]:
    """Each one's path, with a size and a time in nanoseconds that change when it does."""
    query = "SELECT id, time_updated, (SELECT count(*) FROM part WHERE session_id = session.id) FROM session"
    with _opened(path) as db:
        rows = [row for row in db.execute(query) if re.fullmatch(r"[\w-]+", text(row[0]))]
    return [(str(path / name), parts, number(updated) * 10**6) for name, updated, parts in rows]


def _session(path: Path) -> Json:
    if not path.parent.is_file():
        found = table(loaded(contents(path)))
        return {**found, "parent_id": found.get("parentID"), "time_created": table(found.get("time")).get("created")}
    with _opened(path.parent) as db:
        found = dict(db.execute("SELECT * FROM session WHERE id = ?", (path.name,)).fetchone() or {})
        if not found.get("directory"):  # The project of sessions outside any repository has the worktree "/".
            row = db.execute("SELECT worktree FROM project WHERE id = ?", (found.get("project_id"),)).fetchone()
            found["directory"] = row[0] if row and row[0] != "/" else ""
        return found


def origin(path: Path) -> Origin:
    return Origin(folder(_session(path).get("directory")))


def _messages(path: Path, built: Builder) -> list[tuple[Json, list[Json]]]:
    """Each with its parts. Ids grow with time."""
    if not path.parent.is_file():

        def inside(kind: str, name: object) -> list[Json]:
            files = sorted((path.parent.parent.parent / kind / os.path.basename(folder(name))).glob("*.json"))
            return list(built.records(contents(each) + b"\n" for each in files if each.is_file()))

        return [(each, inside("part", each.get("id"))) for each in inside("message", path.stem)]
    parts: dict[str, list[Json]] = defaultdict(list)
    with _opened(path.parent) as db:
        for name, data in db.execute(
            "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (path.name,)
        ):
            parts[name] += built.records([f"{data}\n".encode()])
        rows = [dict(row) for row in db.execute("SELECT * FROM message WHERE session_id = ? ORDER BY id", (path.name,))]
    return [
        ({"time": {"created": row.get("time_created")}, **data, "id": row["id"]}, parts[row["id"]])
        for row in rows
        for data in built.records([f"{row.get('data')}\n".encode()])
    ]


def _call(built: Builder, message: str | None, part: Json) -> None:
    state, tool, ref = table(part.get("state")), text(part.get("tool")), text(part.get("callID"))
    given, more, error = table(state.get("input")), table(state.get("metadata")), text(state.get("error"))
    call = built.calls(ref, tool, given)
    if _STOPPED.match(error):
        built.ends(ref, "stopped")
        built.says(message, error.partition(_FEEDBACK)[2], "rejection", call.describe())
    elif state.get("status") == "error" or more.get("exit") or tool == "invalid":
        built.ends(ref, "failed", error or text(state.get("output")))
    elif state.get("status") == "completed":
        built.ends(ref, "ok")
        answers = more.get("answers") if tool == "question" else None
        for asked, answer in zip(
            tables(given.get("questions")), answers if isinstance(answers, list) else (), strict=False
        ):
            words = ", ".join(map(text, answer)) if isinstance(answer, list) else text(answer)
            built.says(message, words, "answer", text(asked.get("question")))


def _created(message: Json) -> int:
    return number(table(message.get("time")).get("created"))


def trace(path: Path) -> Trace:
    built, session = Builder(_ACTIONS), _session(path)
    built.delegated, built.cwd = bool(session.get("parent_id")), folder(session.get("directory"))
    built.session, built.title = text(session.get("parent_id") or session.get("id")), text(session.get("title"))
    built.version = f"opencode {text(session.get('version'))}".strip()
    # A fork copies its source's messages under new ids, but with their old times.
    began = number(session.get("time_created")) if _FORK.search(built.title) else 0
    for message, parts in sorted(_messages(path, built), key=lambda each: _created(each[0])):
        if _created(message) < began:
            continue
        name, role = text(message.get("id")) or None, message.get("role")
        own = (
            each for each in parts if each.get("type") == "text" and not (each.get("synthetic") or each.get("ignored"))
        )
        words = "\n".join(text(each.get("text")) for each in own)
        built.clock(_created(message) / 1000 or None)
        built.counts["messages"] += 1
        if role == "user":
            built.says(name, words)
        elif role == "assistant":
            built.replies(name, "" if message.get("summary") is True else words)
            for part in (each for each in parts if each.get("type") == "tool"):
                _call(built, name, part)
            used, cache = table(message.get("tokens")), table(table(message.get("tokens")).get("cache"))
            figures = (used.get("input"), used.get("output"), cache.get("write"), cache.get("read"))
            built.usage[name or built.at] = Usage(*map(number, figures))
    return built.trace()
