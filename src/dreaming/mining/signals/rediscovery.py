"""`rediscovery`: the same file read, or the same search made, in several sessions."""

from collections import defaultdict

from dreaming.mining.evidence import History, calls, quote, relative, signal
from dreaming.records.events import Call, Session
from dreaming.records.signals import Signal

_MOST = 50


def rediscoveries(history: History) -> list[Signal]:
    looks: defaultdict[str, dict[str, tuple[Session, Call]]] = defaultdict(dict)
    for session in history.sessions:
        for call in calls(session):
            if call.outcome == "ok" and call.action in ("read", "search"):
                subject = f"search:{call.query}" if call.query else f"read:{relative(call.target, session)}"
                looks[subject].setdefault(session.fork_of or session.id, (session, call))
    repeated = sorted((item for item in looks.items() if len(item[1]) >= 2), key=lambda item: -len(item[1]))
    return [
        signal(
            "rediscovery", (quote(session, call, call.query or call.target) for session, call in seen.values()), subject
        )
        for subject, seen in repeated[:_MOST]
    ]
