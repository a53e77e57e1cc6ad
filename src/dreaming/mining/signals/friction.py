"""The `friction` signal: failed calls and hooks, clustered by tool and command."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.mining.evidence import History, make_signal, quote, with_relative_paths
from dreaming.records.events import Call, Event, Remark, Session
from dreaming.records.signals import Evidence, Signal, support
from dreaming.text import shell

SAME_CALL = "the same call, later"  # What worked, when a retry of the failed command did.

_EVENTS_AFTERWARDS = 8  # In which the agent may find the cause, or another way.
_COMPARED_LENGTH = 120  # Characters of an error.

# What varies between two cases of one error: "Exit code 1", any number, and "src/app.py".
_VARYING_PARTS = re.compile(r"^Exit code \d+\s*|\d+|\S*/\S*")


class _Failure(Struct, frozen=True):
    """A failed call, with the events that came right after it."""

    evidence: Evidence
    call: Call
    session: Session
    afterwards: Sequence[Event]


def friction(history: History) -> list[Signal]:
    """Return a signal for each tool or command that failed, those of the most sessions first."""
    failures_by_subject: defaultdict[str, list[_Failure]] = defaultdict(list)
    for session in history.sessions:
        for failure in _failures_in(session):
            failures_by_subject[_subject(failure.call)].append(failure)

    clusters = [_cluster(subject, failures) for subject, failures in failures_by_subject.items()]
    return sorted(clusters, key=lambda cluster: (-cluster.sessions, -len(cluster.evidence)))


def commonest_error(failures: Sequence[Evidence]) -> list[Evidence]:
    """Return the failures with the error that the most sessions met, numbers and paths aside."""
    failures_by_error = defaultdict(list)
    for failure in failures:
        error = _VARYING_PARTS.sub("", failure.quote)[:_COMPARED_LENGTH]
        failures_by_error[error].append(failure)
    return max(failures_by_error.values(), key=support)


def _failures_in(session: Session) -> Iterator[_Failure]:
    for thread in session.threads:
        for index, event in enumerate(thread):
            if isinstance(event, Call) and event.outcome == "failed":
                yield _Failure(
                    evidence=quote(session, event, event.error, event.describe()),
                    call=event,
                    session=session,
                    afterwards=thread[index + 1 : index + 1 + _EVENTS_AFTERWARDS],
                )


def _subject(call: Call) -> str:
    program = shell.prefix(call.target) if call.action == "shell" else ""
    return f"tool:{call.tool} {program}".strip()


def _cluster(subject: str, failures: Sequence[_Failure]) -> Signal:
    """Return one signal for these failures, with the cause of the commonest and what worked.

    Each of those two is from the latest failure for which it is on record.
    """
    cluster = make_signal("friction", [failure.evidence for failure in failures], subject=subject)
    commonest = set(commonest_error(cluster.evidence))
    worked = ""
    cause = ""
    for failure in reversed(failures):
        if failure.evidence in commonest:
            worked = worked or _what_worked(failure)
            cause = cause or _stated_cause(failure)
    return replace(cluster, worked=worked, cause=cause)


def _what_worked(failure: _Failure) -> str:
    """Return the next command that succeeded with the same program, or with the one it wraps."""
    if failure.call.action != "shell":
        return ""
    failed_command = failure.call.target
    program = shell.prefix(failed_command)
    programs = [program]
    if " " in program:  # It may be a wrapper, as `npx` is in `npx vitest`.
        programs.append(shell.prefix(failed_command.partition(" ")[2]))

    for event in failure.afterwards:
        if not isinstance(event, Call) or event.outcome != "ok":
            continue
        if event.target == failed_command:
            return SAME_CALL
        if shell.prefix(event.target) in programs:
            return with_relative_paths(event.target, failure.session)
    return ""


def _stated_cause(failure: _Failure) -> str:
    """Return the agent's first finding after a failure, or "" if it stated none."""
    for event in failure.afterwards:
        if isinstance(event, Remark) and event.finding:
            return event.text
    return ""
