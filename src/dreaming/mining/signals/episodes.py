"""`episode`: Etienne's windows on a session, each with how it turned out. Only a model can learn from them."""

import re
from collections.abc import Iterator, Sequence

from dreaming.mining.evidence import quote, relative, signal
from dreaming.records.events import Call, Session, Turn
from dreaming.records.signals import Evidence, Signal
from dreaming.text.vocabulary import has

_WINDOW, _STEP, _FEWEST = 12, 6, 4
_FAILURE = re.compile(r"(?i)error|failed|exception")
_OUTCOMES = ("outcome:failure", "outcome:success", "outcome:unknown")


def _turns(session: Session) -> Iterator[tuple[Evidence, bool]]:
    """What was said, each failed call and the next that worked, with whether it is a failure."""
    failing, is_chat = False, bool(session.domain)  # A chat has no calls, so only its words can tell.
    for event in session.threads[0]:
        if not isinstance(event, Call):
            failed = is_chat and bool(_FAILURE.search(event.text))
            yield quote(session, event, event.text, event.about if isinstance(event, Turn) else ""), failed
        elif event.outcome == "failed" and not event.delegated:
            failing = True
            yield quote(session, event, event.error, event.describe()), True
        elif event.outcome == "ok" and failing and not event.delegated:
            failing = False
            yield quote(session, event, "Succeeded.", relative(event.describe(), session)), False


def _windows(session: Session) -> Iterator[Signal]:
    turns = list(_turns(session))
    # A window that the one before it holds whole adds nothing.
    for start in range(0, max(1, len(turns) - _WINDOW + _STEP), _STEP):
        window = turns[start : start + _WINDOW]
        errors = sum(failed for _, failed in window)
        retried = any(has("retry", item.quote) for item, failed in window if not failed)
        if len(window) >= _FEWEST:
            yield signal(
                "episode", (item for item, _ in window), _OUTCOMES[0 if errors > 1 else 2 if errors or retried else 1]
            )


def episodes(sessions: Sequence[Session]) -> list[Signal]:
    found = [window for session in reversed(sessions) for window in _windows(session)]
    return sorted(found, key=lambda window: _OUTCOMES.index(window.subject))
