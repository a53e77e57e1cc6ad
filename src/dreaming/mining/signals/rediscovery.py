"""The `rediscovery` signal: the same file read, or the same search made, in several sessions."""

from collections import defaultdict

from dreaming.mining.evidence import History, calls_in, make_signal, quote, with_relative_paths
from dreaming.records.events import Call, Session
from dreaming.records.signals import Signal

_MIN_SESSIONS = 2
_MAX_SIGNALS = 50


def rediscoveries(history: History) -> list[Signal]:
    """Return a signal for each of the files and searches that the most sessions came back to."""
    # For each subject, the first such call in each family of forks.
    first_calls: defaultdict[str, dict[str, tuple[Session, Call]]] = defaultdict(dict)
    for session in history.sessions:
        family = session.fork_of or session.id
        for call in calls_in(session):
            if call.outcome == "ok" and call.action in ("read", "search"):
                first_calls[_subject(call, session)].setdefault(family, (session, call))

    subjects = [subject for subject in first_calls if len(first_calls[subject]) >= _MIN_SESSIONS]
    subjects.sort(key=lambda subject: -len(first_calls[subject]))

    signals = []
    for subject in subjects[:_MAX_SIGNALS]:
        evidence = []
        for session, call in first_calls[subject].values():
            evidence.append(quote(session, call, call.query or call.target))
        signals.append(make_signal("rediscovery", evidence, subject=subject))
    return signals


def _subject(call: Call, session: Session) -> str:
    if call.query:
        return f"search:{call.query}"
    return f"read:{with_relative_paths(call.target, session)}"
