"""Quoting events, and gathering the quotes into signals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from dreaming.mining.trace import CONTEXT
from dreaming.records.events import Call, Event, Session, Trace, Turn
from dreaming.records.signals import Evidence, Signal, SignalKind, short_id, support
from dreaming.text.clauses import Clause, clauses
from dreaming.text.redaction import shorten
from dreaming.text.vocabulary import cue_for, foreign, has

_WORKTREE = re.compile(r"^(?:\.claude/worktrees|\.worktrees)/[^/]+/?")


class CitableTurn(Struct, frozen=True):
    """A turn, ready to be cited."""

    evidence: Evidence
    clauses: tuple[Clause, ...]
    start: str  # Its quote, less the end of a long message.


class History(Struct, frozen=True):
    """What every miner works from."""

    sessions: Sequence[Session]
    said: Sequence[CitableTurn]  # Oldest first.


def relative(text: str, session: Session) -> str:
    """The text with paths inside the project written from its root, whichever checkout they were in."""
    return _relative(text, session.folders)


@lru_cache(maxsize=4096)
def _relative(text: str, folders: tuple[str, ...]) -> str:
    for folder in folders:
        if text == folder:
            return "."
        if text.startswith(folder + "\\"):
            text = text[len(folder) + 1 :].replace("\\", "/")
        if len(folder) > 1:
            text = text.replace(folder + "/", "")
    return _WORKTREE.sub("", text) or text


def quote(session: Session, event: Event, text: str, context: str = "", *, correction: bool = False) -> Evidence:
    context = shorten(relative(context, session), CONTEXT)
    delegated = isinstance(event, Call) and event.delegated
    typed = isinstance(event, Turn)
    return Evidence(
        session.id, event.id, event.at, text, context, "", session.fork_of, correction, delegated, typed, session.domain
    )


def signal(kind: SignalKind, evidence: Iterable[Evidence], subject: str = "", worked: str = "") -> Signal:
    found = tuple(sorted(evidence, key=lambda item: item.at))
    # The id comes from where the signal began, so it holds while the evidence grows.
    name = short_id(kind, subject, found[0].mark, found[0].quote)
    return Signal(name, kind, found, support(found), subject, worked)


def calls(session: Session) -> Iterator[Call]:
    return (event for thread in session.threads for event in thread if isinstance(event, Call))


def _corrects(turn: Turn, found: Sequence[Clause]) -> bool:
    stated = [clause.sentence for clause in found if clause.mood != "question"]
    stated += [turn.text[:12]] if not found and not foreign(turn.text) else []
    likely = (text for text in stated if has("correction", text))
    own = (cue_for("no_correction", text).sub("", text).strip(" ,.") for text in likely)
    return turn.via == "rejection" or any(has("correction", text) for text in own)


def said_in(session: Session) -> Iterator[CitableTurn]:
    for thread in session.threads:
        previous: Event | None = None
        for event in thread:
            if not isinstance(event, Turn):
                previous = event
                continue
            context = event.about or (
                previous.describe() if isinstance(previous, Call) else getattr(previous, "text", "")
            )
            text = f"{event.text}\n{event.end}".rstrip()
            found = clauses(text)
            yield CitableTurn(
                quote(session, event, text, context, correction=_corrects(event, found)), found, event.text
            )


def look_ahead(trace: Trace) -> None:
    """Fill the cache that mining will use, while other processes are still reading."""
    for event in trace.events:
        if isinstance(event, Turn):
            clauses(event.text)


def history(sessions: Sequence[Session]) -> History:
    said = [message for session in sessions for message in said_in(session)]
    return History(sessions, sorted(said, key=lambda message: message.evidence.at))
