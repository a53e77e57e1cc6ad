"""The full-text index of past sessions, in SQLite's FTS5.

It is a cache of the traces, and holds nothing that they do not. The first search makes its tables, so no other
command pays for them, and they are no part of the schema. `drop` throws it away.
"""

import re
import sqlite3
from collections.abc import Iterator, Sequence

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.ledger.database import transaction

_TABLES = {
    "search_files": """TABLE IF NOT EXISTS search_files (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path TEXT NOT NULL UNIQUE,
        stamp TEXT NOT NULL,   -- stands for the trace that was indexed
        title TEXT NOT NULL,
        started TEXT NOT NULL,
        typed INTEGER NOT NULL   -- how many messages a person typed
    )""",
    "search_messages": """TABLE IF NOT EXISTS search_messages (
        id INTEGER PRIMARY KEY,
        file INTEGER NOT NULL,
        role TEXT NOT NULL,
        at TEXT NOT NULL,
        message TEXT NOT NULL,
        text TEXT NOT NULL
    )""",
    # It keeps no text of its own. A row has the id of its message, and the words in the column of its role.
    "search_words": """VIRTUAL TABLE IF NOT EXISTS search_words
        USING fts5(user, assistant, tool, content = '', tokenize = 'porter unicode61 remove_diacritics 2')""",
}

# One character of a script that puts no spaces between words. Each is indexed as a word, and sought in a phrase.
_UNSPACED = "([\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af])"
# A phrase in double quotes, or else a word.
_PHRASE_OR_WORD = r'"([^"]*)"|([^\s"]+)'

# In the order in which their messages are ranked. Within each, BM25 decides.
_ROLES = ("user", "assistant", "tool")

_SEARCH = """
    SELECT id FROM search_words JOIN search_messages ON search_messages.id = search_words.rowid
    WHERE search_words MATCH ? AND at >= ? AND file IN (SELECT value FROM json_each(?))
    ORDER BY bm25(search_words), at DESC, id
"""


class IndexedFile(Struct, frozen=True):
    """What the index knows of one transcript."""

    id: int
    stamp: str
    title: str
    started: str
    typed: int


class IndexedMessage(Struct, frozen=True):
    """One message, reply or tool call."""

    role: str
    at: str
    message: str
    text: str


def create(db: sqlite3.Connection) -> None:
    """Make the index's tables, unless they are there."""
    if _exists(db):
        return
    if not db.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0]:
        raise DreamingError(
            "This Python's SQLite was built without FTS5, which searching sessions needs. Nothing was searched. "
            "Install dreaming with another Python, such as one from python.org or uv."
        )
    with transaction(db):
        for definition in _TABLES.values():
            db.execute(f"CREATE {definition}")
        db.execute("CREATE INDEX IF NOT EXISTS search_messages_by_file ON search_messages (file)")


def drop(db: sqlite3.Connection) -> bool:
    """Throw the index away, in the caller's transaction. Return whether there was one."""
    existed = _exists(db)
    for table in _TABLES:
        db.execute(f"DROP TABLE IF EXISTS {table}")
    return existed


def check(db: sqlite3.Connection) -> None:
    """Raise SQLite's error if the index is damaged, which its check of the whole file may not notice."""
    if _exists(db):
        db.execute("INSERT INTO search_words (search_words) VALUES ('integrity-check')")


def _exists(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = 'search_words'").fetchone() is not None


def files(db: sqlite3.Connection) -> dict[str, IndexedFile]:
    """Return every transcript that is in the index, by its path."""
    rows = db.execute("SELECT path, id, stamp, title, started, typed FROM search_files")
    return {path: IndexedFile(*columns) for path, *columns in rows}


def put(db: sqlite3.Connection, path: str, stamp: str, title: str, messages: Sequence[IndexedMessage]) -> None:
    """Index a transcript's messages in the place of any earlier ones, in the caller's transaction."""
    remove(db, path)
    started = messages[0].at if messages else ""
    typed = sum(message.role == "user" for message in messages)
    insert_file = "INSERT INTO search_files VALUES (NULL, ?, ?, ?, ?, ?)"
    file_id = db.execute(insert_file, (path, stamp, title, started, typed)).lastrowid
    add_words = "INSERT INTO search_words (rowid, user, assistant, tool) VALUES (?, ?, ?, ?)"
    for message in messages:
        row = (file_id, message.role, message.at, message.message, message.text)
        row_id = db.execute("INSERT INTO search_messages VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        db.execute(add_words, (row_id, *_columns(message.role, message.text)))


def remove(db: sqlite3.Connection, path: str) -> None:
    """Take a transcript out of the index, in the caller's transaction."""
    row = db.execute("SELECT id FROM search_files WHERE path = ?", (path,)).fetchone()
    if row is None:
        return
    # A table that keeps no text has to be told the words that it is to forget.
    forget_words = "INSERT INTO search_words (search_words, rowid, user, assistant, tool) VALUES ('delete', ?, ?, ?, ?)"
    for row_id, role, text in db.execute("SELECT id, role, text FROM search_messages WHERE file = ?", row).fetchall():
        db.execute(forget_words, (row_id, *_columns(role, text)))
    db.execute("DELETE FROM search_messages WHERE file = ?", row)
    db.execute("DELETE FROM search_files WHERE id = ?", row)


def opening(db: sqlite3.Connection, file_id: int) -> IndexedMessage | None:
    """Return the first message that a person typed in a transcript, or else its first of any kind.

    A bare command such as "/model" says nothing of the session, so it comes after the other messages.
    """
    query = (
        "SELECT role, at, message, text FROM search_messages WHERE file = ? "
        "ORDER BY role != 'user', text LIKE '/%' AND text NOT LIKE '% %', id LIMIT 1"
    )
    row = db.execute(query, (file_id,)).fetchone()
    return IndexedMessage(*row) if row else None


def phrases_of(query: str) -> list[str]:
    """Return what a message must have to match a query: each word, and each phrase in double quotes."""
    phrases = [phrase or word for phrase, word in re.findall(_PHRASE_OR_WORD, query.replace("\0", " "))]
    return [phrase for phrase in phrases if any(map(str.isalnum, phrase))]


def search(
    db: sqlite3.Connection, phrases: Sequence[str], file_ids: Sequence[int], since: str
) -> Iterator[tuple[int, IndexedMessage]]:
    """Yield each message of these files that has all the phrases, with its file's id, the best first."""
    # In quotes, nothing that a person types is an operator.
    expression = " ".join(f'"{_spaced(phrase)}"' for phrase in phrases)
    read_message = "SELECT file, role, at, message, text FROM search_messages WHERE id = ?"
    for role in _ROLES:  # The caller seldom gets as far as the tool calls, which are most of the index.
        for row in db.execute(_SEARCH, (f"{role}: ({expression})", since, str(list(file_ids)))):
            file_id, *columns = db.execute(read_message, row).fetchone()
            yield file_id, IndexedMessage(*columns)


def _columns(role: str, text: str) -> list[str]:
    return [_spaced(text) if column == role else "" for column in _ROLES]


def _spaced(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(_UNSPACED, r" \1 ", text)
