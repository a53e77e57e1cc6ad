"""The `conclusion` signal: the agent states a cause or a fix soon after a failure or a correction."""

from collections.abc import Iterator, Sequence

from dreaming.mining.evidence import History, make_signal, quote
from dreaming.records.events import Call, Event, Remark, Session, Turn
from dreaming.records.signals import Signal
from dreaming.text.terms import overlap, terms

_Corrections = set[tuple[str, str]]  # The time and the text of each turn that corrects the agent.

_WINDOW = 8  # Events after the failure or the correction.
_MAX_PER_SESSION = 6
_RESTATED_SHARE = 0.6  # A finding that shares this much of its terms with a text only restates it.


def conclusions(history: History) -> list[Signal]:
    """Return the agent's conclusions, those of the latest session first."""
    corrections = set()
    for turn in history.said:
        if turn.evidence.correction:
            corrections.add((turn.evidence.at, turn.start))

    signals = []
    for session in reversed(history.sessions):
        signals.extend(_conclusions_in(session, corrections))
    return signals


def _conclusions_in(session: Session, corrections: _Corrections) -> list[Signal]:
    signals = []
    earlier_terms: list[frozenset[str]] = []
    for thread in session.threads:
        for finding, trouble in _findings_after_trouble(thread, corrections):
            finding_terms = frozenset(terms(finding.text))
            if not _says_something_new(finding_terms, trouble, earlier_terms):
                continue
            earlier_terms.append(finding_terms)
            evidence = quote(session, finding, finding.text, context=trouble)
            signals.append(make_signal("conclusion", [evidence]))
            if len(signals) == _MAX_PER_SESSION:
                return signals
    return signals


def _findings_after_trouble(
    thread: Sequence[Event],
    corrections: _Corrections,
) -> Iterator[tuple[Remark, str]]:
    """Yield each finding that comes soon after trouble, with the error's or correction's text."""
    trouble = ""
    window_end = -1
    for index, event in enumerate(thread):
        if isinstance(event, Call) and event.outcome == "failed":
            trouble = event.error
            window_end = index + _WINDOW
        elif isinstance(event, Turn) and (event.at, event.text) in corrections:
            trouble = event.text
            window_end = index + _WINDOW
        elif isinstance(event, Remark) and event.finding and index <= window_end:
            yield event, trouble


def _says_something_new(
    finding_terms: frozenset[str],
    trouble: str,
    earlier_terms: Sequence[frozenset[str]],
) -> bool:
    """Return whether a finding restates neither the trouble nor an earlier conclusion."""
    shared_with_trouble = finding_terms.intersection(terms(trouble))
    if len(shared_with_trouble) >= _RESTATED_SHARE * len(finding_terms):
        return False
    return all(overlap(finding_terms, earlier) < _RESTATED_SHARE for earlier in earlier_terms)
