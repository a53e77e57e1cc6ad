"""The `struggle_arc` signal: three or more failures in a row at one thing, and then a success."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from dreaming.mining.evidence import History, make_signal, quote, with_relative_paths
from dreaming.records.events import Call, Event, Remark, Session
from dreaming.records.signals import Signal
from dreaming.text import shell

_MIN_FAILURES = 3
_EVENTS_AFTERWARDS = 4  # After the success, in which the agent may say what the matter was.

# A test's name in a command: "test_refund", "TestRefund".
_TEST_NAME = re.compile(r"\b(?:Test[A-Z]\w+|test_\w+)")


class _Streak(Struct, frozen=True):
    """Failures at one subject, with no success at it between them."""

    length: int
    last_failure: Call
    last_index: int  # That call's place in its thread.


def struggles(history: History) -> list[Signal]:
    """Return a signal for each struggle, first those whose cause the agent stated."""
    arcs: list[Signal] = []
    for session in history.sessions:
        for thread in session.threads:
            if _has_enough_failures(session, thread):
                arcs.extend(_arcs_in(session, thread))
    return sorted(arcs, key=lambda arc: -len(arc.evidence))


def _subject(call: Call, session: Session) -> str:
    """Return what a call works on: a file, a test or a program."""
    if call.action != "shell":
        return with_relative_paths(call.target, session)
    test_name = _TEST_NAME.search(call.target)
    if test_name:
        return test_name[0]
    return shell.prefix(call.target)


def _has_enough_failures(session: Session, thread: Sequence[Event]) -> bool:
    """Return whether a thread could hold a struggle. If not, its successes need not be parsed."""
    failures: Counter[str] = Counter()
    for event in thread:
        if isinstance(event, Call) and event.outcome == "failed":
            failures[_subject(event, session)] += 1
    return max(failures.values(), default=0) >= _MIN_FAILURES


def _arcs_in(session: Session, thread: Sequence[Event]) -> Iterator[Signal]:
    streaks: dict[str, _Streak] = {}  # By subject.
    for index, event in enumerate(thread):
        if not isinstance(event, Call):
            continue
        if event.outcome == "failed":
            subject = _subject(event, session)
            length = streaks[subject].length if subject in streaks else 0
            streaks[subject] = _Streak(length=length + 1, last_failure=event, last_index=index)
        elif event.outcome == "ok" and _may_end_a_streak(event, streaks):
            subject = _subject(event, session)
            streak = streaks.pop(subject, None)
            if subject and streak and streak.length >= _MIN_FAILURES:
                ending = thread[streak.last_index : index + 1 + _EVENTS_AFTERWARDS]
                yield _make_arc(session, streak, success=event, finding=_last_finding(ending))


def _may_end_a_streak(call: Call, streaks: dict[str, _Streak]) -> bool:
    """Return False if it is sure, without parsing a command, that a call is about none of the streaks' subjects."""
    if call.action != "shell":
        return bool(streaks)
    for subject in streaks:
        if all(word in call.target for word in subject.split()):
            return True
    return False


def _last_finding(events: Sequence[Event]) -> Remark | None:
    for event in reversed(events):
        if isinstance(event, Remark) and event.finding:
            return event
    return None


def _make_arc(session: Session, streak: _Streak, success: Call, finding: Remark | None) -> Signal:
    """Return a signal that quotes a streak's last error and, if the agent stated one, its cause."""
    failure = streak.last_failure
    context = f"{streak.length} failures: {failure.describe()}"
    evidence = [quote(session, failure, failure.error, context)]
    cause = ""
    if finding:
        cause = finding.text
        evidence.append(quote(session, finding, cause))
    return make_signal(
        "struggle_arc",
        evidence,
        subject=f"struggle:{_subject(success, session)}",
        worked=with_relative_paths(success.target, session),
        cause=cause,
    )
