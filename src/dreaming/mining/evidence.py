"""What the miners share: the history that they read, and the quotes and signals that they make."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from dreaming.adherence.events import WORKTREE_PREFIX
from dreaming.mining.trace import MAX_CONTEXT
from dreaming.records.events import Call, Event, Session, Trace, Turn
from dreaming.records.signals import Evidence, Signal, SignalKind, short_id, support
from dreaming.text.clauses import Clause, clauses
from dreaming.text.redaction import shorten
from dreaming.text.vocabulary import cue_for, foreign, has

# Characters that are searched for a correction, in a message that has no clause: a bare "no".
_OPENING_LENGTH = 12

_WORKTREE_PREFIX = re.compile(WORKTREE_PREFIX)


class CitableTurn(Struct, frozen=True):
    """A message that a person typed, quoted and split into clauses."""

    evidence: Evidence
    clauses: tuple[Clause, ...]
    start: str  # Its quote, less the last words that are added for a message that was cut short.


class History(Struct, frozen=True):
    """What every miner works from."""

    sessions: Sequence[Session]
    said: Sequence[CitableTurn]  # Everything that people typed in them, oldest first.


def build_history(sessions: Sequence[Session]) -> History:
    """Return the sessions together with everything that people typed in them."""
    turns: list[CitableTurn] = []
    for session in sessions:
        turns.extend(turns_in(session))
    turns.sort(key=lambda turn: turn.evidence.at)
    return History(sessions, turns)


def turns_in(session: Session) -> Iterator[CitableTurn]:
    """Yield each message that a person typed in a session, with what it answered as its context."""
    for thread in session.threads:
        last_from_agent: Event | None = None
        for event in thread:
            if isinstance(event, Turn):
                yield _cite_turn(session, event, last_from_agent)
            else:
                last_from_agent = event


def warm_clause_cache(trace: Trace) -> None:
    """Fill the cache of clauses that mining will use, while other processes are still reading."""
    for event in trace.events:
        if isinstance(event, Turn):
            clauses(event.text)


def calls_in(session: Session) -> Iterator[Call]:
    """Yield every tool call in a session, thread by thread."""
    for thread in session.threads:
        for event in thread:
            if isinstance(event, Call):
                yield event


def with_relative_paths(text: str, session: Session) -> str:
    """Return the text with the project's paths written from its root, whatever their checkout."""
    return relative_to_folders(text, session.folders)


def quote(
    session: Session,
    event: Event,
    text: str,
    context: str = "",
    *,
    correction: bool = False,
) -> Evidence:
    """Return evidence that quotes `text` from an event. Paths in the context are made relative."""
    return Evidence(
        session=session.id,
        message=event.id,
        at=event.at,
        quote=text,
        context=shorten(with_relative_paths(context, session), MAX_CONTEXT),
        fork_of=session.fork_of,
        correction=correction,
        delegated=isinstance(event, Call) and event.delegated,
        typed=isinstance(event, Turn),
        domain=session.domain,
        package=session.package,
    )


def make_signal(
    kind: SignalKind,
    evidence: Iterable[Evidence],
    *,
    subject: str = "",
    worked: str = "",
    cause: str = "",
) -> Signal:
    """Return a signal with this evidence, oldest first. There must be at least one quote."""
    quotes = tuple(sorted(evidence, key=lambda item: item.at))
    first = quotes[0]
    return Signal(
        # The id comes from where the signal began, so it holds while the evidence grows.
        id=short_id(kind, subject, first.mark, first.quote),
        kind=kind,
        evidence=quotes,
        sessions=support(quotes),
        subject=subject,
        worked=worked,
        cause=cause,
    )


@lru_cache(maxsize=4096)
def relative_to_folders(text: str, folders: tuple[str, ...]) -> str:
    """Return the text with each path under one of these checkouts written from the top of its checkout."""
    for folder in folders:
        if text == folder:
            return "."
        if text.startswith(folder + "\\"):  # A path on Windows.
            text = text[len(folder) + 1 :].replace("\\", "/")
        if len(folder) > 1:  # Not the root of the file system.
            text = text.replace(folder + "/", "")
    return _WORKTREE_PREFIX.sub("", text) or text


def _cite_turn(session: Session, turn: Turn, last_from_agent: Event | None) -> CitableTurn:
    text = f"{turn.text}\n{turn.end}".rstrip()
    turn_clauses = clauses(text)
    context = turn.about or _describe(last_from_agent)
    evidence = quote(session, turn, text, context, correction=_is_correction(turn, turn_clauses))
    return CitableTurn(evidence=evidence, clauses=turn_clauses, start=turn.text)


def _describe(event: Event | None) -> str:
    if event is None:
        return ""
    if isinstance(event, Call):
        return event.describe()
    return event.text


def _is_correction(turn: Turn, turn_clauses: Sequence[Clause]) -> bool:
    """Return whether a message rejects a call, or has a correction that is not a question."""
    if turn.via == "rejection":
        return True
    if not turn_clauses:
        return not foreign(turn.text) and _has_correction_cue(turn.text[:_OPENING_LENGTH])
    statements = [clause.sentence for clause in turn_clauses if clause.mood != "question"]
    return any(_has_correction_cue(sentence) for sentence in statements)


def _has_correction_cue(text: str) -> bool:
    """Return whether a text has the words of a correction, apart from phrases like "no problem"."""
    if not has("correction", text):
        return False
    rest = cue_for("no_correction", text).sub("", text).strip(" ,.")
    return has("correction", rest)
