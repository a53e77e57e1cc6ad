"""The `episode` signal: overlapping windows on a session, each with how it turned out.

The idea is from Etienne, the agent behind the `skills` format. Only a model can learn from them.
"""

import re
from collections.abc import Sequence

from msgspec import Struct

from dreaming.mining.evidence import make_signal, quote, with_relative_paths
from dreaming.records.events import Call, Session, Turn
from dreaming.records.signals import Evidence, Signal
from dreaming.text.vocabulary import has

# Counted in steps.
_WINDOW_SIZE = 12
_WINDOW_STRIDE = 6  # From the start of one window to the start of the next.
_MIN_WINDOW_SIZE = 4

# An episode's subject is its outcome.
_FAILURE = "outcome:failure"
_SUCCESS = "outcome:success"
_UNKNOWN = "outcome:unknown"
_OUTCOME_ORDER = (_FAILURE, _SUCCESS, _UNKNOWN)

# A word that tells of a failure: "The load failed".
_FAILURE_WORD = re.compile(r"(?i)error|failed|exception")


class _Step(Struct, frozen=True):
    """A message, a failed call, or the next call that worked."""

    evidence: Evidence
    failed: bool


def episodes(sessions: Sequence[Session]) -> list[Signal]:
    """Return every episode: failures, successes, then the rest, each by latest session first."""
    signals = []
    for session in reversed(sessions):
        for window in _windows(_steps(session)):
            evidence = [step.evidence for step in window]
            signals.append(make_signal("episode", evidence, subject=_outcome(window)))
    return sorted(signals, key=lambda signal: _OUTCOME_ORDER.index(signal.subject))


def _steps(session: Session) -> list[_Step]:
    """Return the steps of a session's conversation. Subagents' calls are left out."""
    is_chat = bool(session.domain)  # A chat has no calls, so only its words can tell of a failure.
    is_failing = False
    steps = []
    for event in session.threads[0]:
        if not isinstance(event, Call):
            context = event.about if isinstance(event, Turn) else ""
            failed = is_chat and bool(_FAILURE_WORD.search(event.text))
            steps.append(_Step(quote(session, event, event.text, context), failed=failed))
        elif event.delegated:
            continue
        elif event.outcome == "failed":
            is_failing = True
            steps.append(_Step(quote(session, event, event.error, event.describe()), failed=True))
        elif event.outcome == "ok" and is_failing:
            is_failing = False
            context = with_relative_paths(event.describe(), session)
            steps.append(_Step(quote(session, event, "Succeeded.", context), failed=False))
    return steps


def _windows(steps: list[_Step]) -> list[list[_Step]]:
    windows = []
    for start in range(0, len(steps), _WINDOW_STRIDE):
        window = steps[start : start + _WINDOW_SIZE]
        if len(window) >= _MIN_WINDOW_SIZE:
            windows.append(window)
        if start + _WINDOW_SIZE >= len(steps):
            break  # This window holds the whole of any later one.
    return windows


def _outcome(window: Sequence[_Step]) -> str:
    failures = [step for step in window if step.failed]
    if len(failures) > 1:
        return _FAILURE
    if failures or any(has("retry", step.evidence.quote) for step in window):
        return _UNKNOWN
    return _SUCCESS


def conversations(signals: Sequence[Signal]) -> list[list[Signal]]:
    """Return the episodes among the signals as whole conversations, oldest first, with a signal for each step.

    A model that reads a conversation whole can then cite the very steps that show a strategy.
    """
    steps_by_session: dict[str, dict[Evidence, Signal]] = {}
    windows = [signal for signal in signals if signal.kind == "episode"]
    for window in sorted(windows, key=lambda window: window.evidence[0].at):
        for item in window.evidence:
            steps = steps_by_session.setdefault(item.session, {})
            steps.setdefault(item, make_signal("episode", [item]))
    return [list(steps.values()) for steps in steps_by_session.values()]
