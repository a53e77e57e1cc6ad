"""`struggle_arc`: three or more failures in a row at one thing, and then a success."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreaming.mining.evidence import History, quote, relative, signal
from dreaming.records.events import Call, Event, Remark, Session
from dreaming.records.signals import Signal
from dreaming.text import shell

_FAILURES = 3
_AFTERWARDS = 4  # Events in which the agent may say what the matter was.
_TEST = re.compile(r"\b(?:Test[A-Z]\w+|test_\w+)")


def _subject(call: Call, session: Session) -> str:
    if call.action != "shell":
        return relative(call.target, session)
    test = _TEST.search(call.target)
    return test[0] if test else shell.prefix(call.target)


def _arcs(session: Session, thread: Sequence[Event]) -> Iterator[Signal]:
    failures = Counter(
        _subject(call, session) for call in thread if isinstance(call, Call) and call.outcome == "failed"
    )
    if max(failures.values(), default=0) < _FAILURES:
        return
    streaks: dict[str, list[tuple[int, Call]]] = {}
    for index, call in enumerate(thread):
        if not isinstance(call, Call) or not (call.outcome == "failed" or (call.outcome == "ok" and streaks)):
            continue
        subject = _subject(call, session)
        if call.outcome == "failed":
            streaks.setdefault(subject, []).append((index, call))
        elif len(streak := streaks.pop(subject, [])) >= _FAILURES and subject:
            start, last = streak[-1]
            window = thread[start : index + 1 + _AFTERWARDS]
            findings = [event for event in window if isinstance(event, Remark) and event.finding]
            evidence = [quote(session, last, last.error, f"{len(streak)} failures: {last.describe()}")]
            evidence += [quote(session, remark, remark.text) for remark in findings[-1:]]
            arc = signal("struggle_arc", evidence, f"struggle:{subject}", relative(call.target, session))
            yield replace(arc, cause=findings[-1].text if findings else "")


def struggles(history: History) -> list[Signal]:
    found = [arc for session in history.sessions for thread in session.threads for arc in _arcs(session, thread)]
    return sorted(found, key=lambda arc: -len(arc.evidence))
