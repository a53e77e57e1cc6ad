"""Listing and searching past sessions, after bringing their index up to date."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.ledger import search_index, transcripts
from dreaming.ledger.database import transaction
from dreaming.ledger.search_index import IndexedFile, IndexedMessage
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest import unreadable
from dreaming.pipeline.ingest.attribution import NOWHERE
from dreaming.pipeline.ingest.catch_up import catch_up
from dreaming.pipeline.ingest.sources import list_files
from dreaming.records.conversations import SessionHits, SessionSummary
from dreaming.records.signals import Evidence
from dreaming.transcripts import projects

_FILES_PER_TRANSACTION = 20  # Few enough that another command never waits long.

# In characters.
_MAX_QUOTE = 400
_BEFORE_THE_MATCH = 80
_SHORTEST_STEM = 4
_LONGEST_ENDING = 3  # That stemming may have taken off a word, as the "ing" of "testing".


class _File(Struct, frozen=True):
    """One transcript of a session."""

    path: str
    head: TranscriptHead
    indexed: IndexedFile


def search_sessions(env: Env, query: str, limit: int) -> SessionHits:
    """Return the messages that have all the words of a query. With no query, return how each session opened."""
    phrases = search_index.phrases_of(query)
    if query.strip() and not phrases:
        raise DreamingError("The query has no letter or digit, and signs are not indexed. Search for a word.")
    files = _indexed_files(env)
    conversations = _conversation_files(files)
    matches = _matches(env, phrases, files) if phrases else _openings(env, conversations)

    hits: list[Evidence] = []
    has_more = False
    for file, message in matches:
        if len(hits) >= limit:
            has_more = True
            break
        hits.append(_as_evidence(file, message, phrases))
    session_ids = dict.fromkeys(hit.session for hit in hits)
    sessions = [_summary(conversations[session]) for session in session_ids]
    return SessionHits(tuple(hits), tuple(sessions), has_more, tuple(env.diagnostics.warnings))


def _indexed_files(env: Env) -> list[_File]:
    """Return the transcripts that the command is about, once the ledger and the index have all that is in them."""
    on_disk = list_files(env)
    all_heads, _ = catch_up(env, on_disk, meanwhile=None)
    heads = {path: head for path, head in all_heads.items() if env.project in (None, head.project)}
    unreadable.report(heads, on_disk, env.diagnostics)
    heads = {path: head for path, head in heads.items() if head.project != NOWHERE and not head.outline.is_ours}
    if not any(head.outline.last is not None and head.outline.last >= env.since for head in heads.values()):
        env.diagnostics.warn(unreadable.nothing_found(env, all_heads))

    search_index.create(env.db)
    indexed = search_index.files(env.db)
    outdated = [path for path, head in heads.items() if path not in indexed or indexed[path].stamp != _stamp(head)]
    if outdated:
        _update_index(env, outdated, heads)
        indexed = search_index.files(env.db)
    return [_File(path, head, indexed[path]) for path, head in heads.items() if path in indexed]


def _stamp(head: TranscriptHead) -> str:
    """Return a text that changes whenever the file's trace does. New rules of redaction drop the whole index."""
    return f"{head.cursor.revision} {head.cursor.size} {head.cursor.modified} {head.cursor.digest}"


def _update_index(env: Env, paths: Sequence[str], heads: Mapping[str, TranscriptHead]) -> None:
    for start in range(0, len(paths), _FILES_PER_TRANSACTION):
        with transaction(env.db):
            for path in paths[start : start + _FILES_PER_TRANSACTION]:
                _index_file(env, path, heads[path])


def _index_file(env: Env, path: str, head: TranscriptHead) -> None:
    from dreaming.mining.conversation import id_of, role_of, steps_of, text_of
    from dreaming.mining.evidence import relative_to_folders

    trace = transcripts.trace_of(env.db, path)
    folders = projects.checkouts_for(head.origin.cwd or head.project.root, head.project, env.home)
    messages = []
    for step in steps_of(trace, with_echoes=False):
        role = role_of(step)
        text = text_of(step)
        if role == "tool":
            text = relative_to_folders(text, folders)
        messages.append(IndexedMessage(role, step.at, id_of(step), text))
    search_index.put(env.db, path, _stamp(head), trace.title, messages)


def _conversation_files(files: Sequence[_File]) -> dict[str, _File]:
    """Return, for each session, the file with its conversation. A subagent's file has a longer path."""
    by_session: dict[str, _File] = {}
    for file in sorted(files, key=lambda file: (not file.indexed.typed, len(file.path))):
        by_session.setdefault(file.head.outline.session, file)
    return by_session


def _openings(env: Env, conversations: Mapping[str, _File]) -> Iterator[tuple[_File, IndexedMessage]]:
    """Yield the first message of each session, starting with the session that ended last."""
    for file in sorted(conversations.values(), key=_ended, reverse=True):
        message = search_index.opening(env.db, file.indexed.id)
        if message and _ended(file) >= env.since:
            yield file, message


def _matches(env: Env, phrases: Sequence[str], files: Sequence[_File]) -> Iterator[tuple[_File, IndexedMessage]]:
    """Yield the messages that match, the best first. What a fork copied, or a session ran again, comes once."""
    file_by_id = {file.indexed.id: file for file in files}
    seen: set[tuple[str, str]] = set()
    for file_id, message in search_index.search(env.db, phrases, list(file_by_id), env.since):
        file = file_by_id[file_id]
        identities = {(message.at, message.text)}
        if message.role == "tool":
            identities.add((file.head.outline.session, message.text))
        if not identities & seen:
            yield file, message
        seen |= identities


def _ended(file: _File) -> str:
    return file.head.outline.last or file.indexed.started


def _summary(file: _File) -> SessionSummary:
    return SessionSummary(
        id=file.head.outline.session,
        agent=file.head.outline.agent,
        project=file.head.project.root,
        title=file.indexed.title,
        started=file.indexed.started,
        ended=_ended(file),
        messages=file.indexed.typed,
    )


def _as_evidence(file: _File, message: IndexedMessage, phrases: Sequence[str]) -> Evidence:
    context = {"user": "", "assistant": "the agent's reply", "tool": "a tool call"}[message.role]
    return Evidence(
        session=file.head.outline.session,
        message=message.message or None,
        at=message.at,
        quote=_telling_part(message.text, phrases),
        context=context,
        typed=message.role == "user",
    )


def _telling_part(text: str, phrases: Sequence[str]) -> str:
    """Return a short text whole, and of a long one the stretch that has the most of the phrases."""
    if len(text) <= _MAX_QUOTE:
        return text
    places = []
    for phrase in phrases:
        stem = phrase[: max(_SHORTEST_STEM, len(phrase) - _LONGEST_ENDING)]
        for match in re.finditer(re.escape(stem), text, re.IGNORECASE):
            places.append((match.start(), phrase))

    def phrases_from(start: int) -> int:
        return len({phrase for place, phrase in places if start <= place < start + _MAX_QUOTE - _BEFORE_THE_MATCH})

    best = max(sorted(place for place, _ in places), key=phrases_from, default=0)
    start = max(0, best - _BEFORE_THE_MATCH)
    if start and " " in text[start:best]:
        start = text.index(" ", start) + 1
    part = text[start : start + _MAX_QUOTE]
    if start:
        part = f"…{part}"
    if start + _MAX_QUOTE < len(text):
        part = f"{part}…"
    return part
