"""The reader for OpenCode's sessions: rows of one database or, in older versions, JSON files.

A session in the database goes by the path DATABASE/SESSION.
"""

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct

from dreaming.records.events import CallKind, Origin, Trace, Usage
from dreaming.transcripts.readers import opencode_log
from dreaming.transcripts.readers.builder import Builder
from dreaming.transcripts.readers.documents import read_whole
from dreaming.transcripts.readers.loose_json import (
    Json,
    as_number,
    as_objects,
    as_path,
    as_text,
    object_at,
    parse_object,
)

REVISION = 3  # Increase this to have transcripts read again, after a change to what is read.

_LOCK_TIMEOUT = 10  # Seconds.
_NANOSECONDS_IN_A_MILLISECOND = 10**6

_ACTIONS: dict[str, CallKind] = {
    "bash": "shell",
    "read": "read",
    "grep": "search",
    "glob": "search",
    "list": "search",
    "edit": "edit",
    "write": "edit",
    "multiedit": "edit",
    "patch": "edit",
    "apply_patch": "edit",
}
# `opencode run` denies itself these permissions, for it has nobody to ask. Nothing else marks its sessions.
_DENIED_TO_A_SCRIPT = {"question", "plan_enter", "plan_exit"}
# In the error of a rejected call, the person's reason follows these words.
_BEFORE_REASON = "with the following feedback:"

# The error of a call that was refused or interrupted: "The user rejected permission to use…".
_STOPPED = re.compile(r"(?:Error: )?(?:The user (?:rejected|dismissed|has specified a rule)|Tool execution aborted)")
# The end of a fork's title: "Coupons (fork #1)".
_FORK_TITLE = re.compile(r"\(fork #\d+\)$")
# A session's id that is safe to use as the last part of a path: "ses_4f2a".
_SESSION_ID = re.compile(r"[\w-]+")


class _Message(Struct, frozen=True):
    """A message's own fields, and the parts that hold its text and its tool calls."""

    fields: Json
    parts: list[Json]

    @property
    def created(self) -> int:
        """Milliseconds since 1970, or 0 if the time is not known."""
        return as_number(object_at(self.fields, "time").get("created"))


def sessions(path: Path) -> list[tuple[str, int, int]]:
    """Return the path, a size and a time in nanoseconds for each session in a database.

    The size and the time stand in for a file's: they change when the session does.
    """
    query = "SELECT id, time_updated, (SELECT count(*) FROM part WHERE session_id = session.id) FROM session"
    listing = []
    with _connect(path) as db:
        for session_id, updated, part_count in db.execute(query):
            if _SESSION_ID.fullmatch(as_text(session_id)):
                modified = as_number(updated) * _NANOSECONDS_IN_A_MILLISECOND
                listing.append((str(path / session_id), part_count, modified))
    return listing


def origin(path: Path) -> Origin:
    """Return the folder where a session started."""
    return Origin(as_path(_load_session(path).get("directory")))


def trace(path: Path) -> Trace:
    """Return a session's trace, not yet redacted."""
    session = _load_session(path)
    builder = Builder(_ACTIONS)
    builder.session = as_text(session.get("parent_id") or session.get("id"))
    builder.delegated = bool(session.get("parent_id"))
    builder.cwd = as_path(session.get("directory"))
    builder.title = as_text(session.get("title"))
    builder.version = f"opencode {as_text(session.get('version'))}".strip()

    messages = _load_messages(path, builder)
    if _FORK_TITLE.search(builder.title):
        # A fork copies its source's messages under new ids, but with their old times.
        forked_at = as_number(session.get("time_created"))
        messages = [message for message in messages if message.created >= forked_at]

    messages.sort(key=lambda message: message.created)
    is_scripted = _is_scripted(session)
    templates = _template_positions(path, messages)
    for position, message in enumerate(messages):
        _add_message(builder, message, is_typed=not is_scripted and position not in templates)
    return builder.build()


def _is_scripted(session: Json) -> bool:
    """Return whether `opencode run` started the session."""
    rules = session.get("permission")
    if isinstance(rules, str):
        try:
            rules = json.loads(rules)
        except (ValueError, RecursionError):
            return False
    denied = {as_text(rule.get("permission")) for rule in as_objects(rules) if rule.get("action") == "deny"}
    return denied >= _DENIED_TO_A_SCRIPT


def _template_positions(path: Path, messages: list[_Message]) -> set[int]:
    """Return the positions of the messages that slash commands wrote: the first prompt after each command."""
    if not _is_in_database(path):
        return set()
    positions = set()
    for started in opencode_log.command_times(path.parent.parent, path.name):
        for position, message in enumerate(messages):
            if message.fields.get("role") == "user" and message.created >= started:
                positions.add(position)
                break
    return positions


def _is_in_database(session_path: Path) -> bool:
    return session_path.parent.is_file()


@contextmanager
def _connect(database: Path) -> Iterator[sqlite3.Connection]:
    """Open the database, never for writing. Any error of SQLite's is raised as an OSError."""
    has_log = os.path.exists(f"{database}-wal") or os.path.exists(f"{database}-journal")
    # With no log beside it nobody is using it, and "immutable" keeps SQLite from making one.
    mode = "mode=ro" if has_log else "immutable=1"
    uri = f"{database.absolute().as_uri()}?{mode}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=_LOCK_TIMEOUT)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda data: data.decode(errors="replace")
            yield db
    except sqlite3.Error as error:
        raise OSError(f"it is not a database of OpenCode's that we know ({error})") from error


def _load_session(path: Path) -> Json:
    """Return a session's own fields, under the names of the database's columns."""
    if _is_in_database(path):
        return _session_from_database(path)
    session = parse_object(read_whole(path)) or {}
    return {
        **session,
        "parent_id": session.get("parentID"),
        "time_created": object_at(session, "time").get("created"),
    }


def _session_from_database(path: Path) -> Json:
    with _connect(path.parent) as db:
        row = db.execute("SELECT * FROM session WHERE id = ?", (path.name,)).fetchone()
        session = dict(row or {})
        if not session.get("directory"):
            session["directory"] = _project_folder(db, session.get("project_id"))
        return session


def _project_folder(db: sqlite3.Connection, project_id: object) -> str:
    row = db.execute("SELECT worktree FROM project WHERE id = ?", (project_id,)).fetchone()
    # The project of sessions outside any repository has the worktree "/".
    if not row or row[0] == "/":
        return ""
    return as_text(row[0])


def _load_messages(path: Path, builder: Builder) -> list[_Message]:
    """Return a session's messages in order of id. Ids grow with time."""
    if _is_in_database(path):
        return _messages_from_database(path, builder)
    return _messages_from_files(path, builder)


def _messages_from_database(path: Path, builder: Builder) -> list[_Message]:
    part_query = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
    message_query = "SELECT * FROM message WHERE session_id = ? ORDER BY id"
    parts_by_message: dict[str, list[Json]] = defaultdict(list)
    with _connect(path.parent) as db:
        for message_id, data in db.execute(part_query, (path.name,)):
            parts_by_message[message_id].extend(_parse_column(data, builder))
        rows = [dict(row) for row in db.execute(message_query, (path.name,))]

    messages = []
    for row in rows:
        for record in _parse_column(row.get("data"), builder):
            fields = {"time": {"created": row.get("time_created")}, **record, "id": row["id"]}
            messages.append(_Message(fields, parts_by_message[row["id"]]))
    return messages


def _parse_column(data: object, builder: Builder) -> Iterator[Json]:
    """Yield the JSON object in a column, if it holds one."""
    # With a newline, what does not parse counts as broken, and not as unfinished.
    return builder.parse_records([f"{data}\n".encode()])


def _messages_from_files(path: Path, builder: Builder) -> list[_Message]:
    storage = path.parent.parent.parent  # The path is storage/session/PROJECT/SESSION.json.
    messages = []
    for fields in _parse_files(storage / "message", path.stem, builder):
        parts = _parse_files(storage / "part", fields.get("id"), builder)
        messages.append(_Message(fields, parts))
    return messages


def _parse_files(parent: Path, owner_id: object, builder: Builder) -> list[Json]:
    """Return the JSON objects in the folder under `parent` that has a session's or message's id."""
    folder = parent / os.path.basename(as_path(owner_id))
    records: list[Json] = []
    for file in sorted(folder.glob("*.json")):
        if file.is_file():
            records.extend(builder.parse_records([read_whole(file) + b"\n"]))
    return records


def _add_message(builder: Builder, message: _Message, *, is_typed: bool) -> None:
    if message.created:
        builder.set_time(message.created / 1000)
    builder.counts["messages"] += 1

    message_id = as_text(message.fields.get("id")) or None
    role = message.fields.get("role")
    text = _text_of(message)
    if role == "user":
        builder.add_turn(message_id, text if is_typed else "")
    elif role == "assistant":
        if message.fields.get("summary") is True:
            text = ""  # It only retells the session so far.
        builder.add_reply(message_id, text)
        for part in message.parts:
            if part.get("type") == "tool":
                _add_call(builder, message_id, part)
        builder.usage[message_id or builder.at] = _usage(object_at(message.fields, "tokens"))


def _text_of(message: _Message) -> str:
    """Return a message's text, less the parts that OpenCode added or left out."""
    texts = []
    for part in message.parts:
        if part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored"):
            texts.append(as_text(part.get("text")))
    return "\n".join(texts)


def _usage(tokens: Json) -> Usage:
    cache = object_at(tokens, "cache")
    return Usage(
        input=as_number(tokens.get("input")),
        output=as_number(tokens.get("output")),
        cache_write=as_number(cache.get("write")),
        cache_read=as_number(cache.get("read")),
    )


def _add_call(builder: Builder, message_id: str | None, part: Json) -> None:
    ref = as_text(part.get("callID"))
    tool = as_text(part.get("tool"))
    state = object_at(part, "state")
    error = as_text(state.get("error"))
    exit_code = object_at(state, "metadata").get("exit")

    call = builder.start_call(ref, tool, object_at(state, "input"))
    if _STOPPED.match(error):
        builder.end_call(ref, "stopped")
        reason = error.partition(_BEFORE_REASON)[2]
        builder.add_turn(message_id, reason, via="rejection", about=call.describe())
    elif state.get("status") == "error" or exit_code or tool == "invalid":
        builder.end_call(ref, "failed", error or as_text(state.get("output")))
    elif state.get("status") == "completed":
        builder.end_call(ref, "ok")
        if tool == "question":
            _add_answers(builder, message_id, state)


def _add_answers(builder: Builder, message_id: str | None, state: Json) -> None:
    """Add what a person typed in answer to each question of a call of the `question` tool."""
    questions = as_objects(object_at(state, "input").get("questions"))
    answers = object_at(state, "metadata").get("answers")
    if not isinstance(answers, list):
        return
    for question, answer in zip(questions, answers, strict=False):
        choices = answer if isinstance(answer, list) else [answer]
        builder.add_answer(message_id, question, ", ".join(map(as_text, choices)))
