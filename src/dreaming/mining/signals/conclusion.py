"""`conclusion`: the agent states a cause or a fix soon after a failure or a correction."""

from collections.abc import Iterator

from dreaming.mining.evidence import History, quote, signal
from dreaming.records.events import Call, Remark, Session, Turn
from dreaming.records.signals import Signal
from dreaming.text.terms import overlap, terms

_WINDOW = 8  # Events after the failure or correction.
_PER_SESSION = 6
_RESTATED = 0.6


def _conclusions(session: Session, corrections: set[tuple[str, str]]) -> Iterator[Signal]:
    kept: list[frozenset[str]] = []
    for thread in session.threads:
        opened, cause = -_WINDOW - 1, ""
        for index, event in enumerate(thread):
            if isinstance(event, Call) and event.outcome == "failed":
                opened, cause = index, event.error
            elif isinstance(event, Turn) and (event.at, event.text) in corrections:
                opened, cause = index, event.text
            elif isinstance(event, Remark) and event.finding and index - opened <= _WINDOW and len(kept) < _PER_SESSION:
                said = frozenset(terms(event.text))
                restates = len(said.intersection(terms(cause))) >= _RESTATED * len(said)
                if not restates and all(overlap(said, other) < _RESTATED for other in kept):
                    kept.append(said)
                    yield signal("conclusion", [quote(session, event, event.text, cause)])


def conclusions(history: History) -> list[Signal]:
    corrections = {(said.evidence.at, said.start) for said in history.said if said.evidence.correction}
    return [found for session in reversed(history.sessions) for found in _conclusions(session, corrections)]
