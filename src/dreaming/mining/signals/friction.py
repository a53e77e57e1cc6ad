"""`friction`: failed calls and hooks, clustered by tool and command."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.mining.evidence import History, quote, relative, signal
from dreaming.records.events import Call, Event, Remark, Session
from dreaming.records.signals import Evidence, Signal, support
from dreaming.text import shell

_AFTERWARDS = 8  # Events in which the agent may find the cause, or another way.
_COMPARED = 120  # Characters of an error.
_VARYING = re.compile(r"^Exit code \d+\s*|\d+|\S*/\S*")
SAME_CALL = "the same call, later"


class _Failure(Struct, frozen=True):
    evidence: Evidence
    call: Call
    session: Session
    afterwards: Sequence[Event]


def commonest_error(failures: Sequence[Evidence]) -> list[Evidence]:
    """Those that share the error which the most sessions met, leaving numbers and paths aside."""
    by_error = defaultdict(list)
    for failure in failures:
        by_error[_VARYING.sub("", failure.quote)[:_COMPARED]].append(failure)
    return max(by_error.values(), key=support)


def _what_worked(failure: _Failure) -> str:
    """The next command that succeeded with the same program, or with the one that it wraps."""
    if failure.call.action != "shell":
        return ""
    program = shell.prefix(failure.call.target)
    wrapped = shell.prefix(failure.call.target.partition(" ")[2]) if " " in program else program
    for event in failure.afterwards:
        if isinstance(event, Call) and event.outcome == "ok" and shell.prefix(event.target) in (program, wrapped):
            return SAME_CALL if event.target == failure.call.target else relative(event.target, failure.session)
    return ""


def _cause(failure: _Failure) -> str:
    return next((event.text for event in failure.afterwards if isinstance(event, Remark) and event.finding), "")


def _cluster(subject: str, failures: Sequence[_Failure]) -> Signal:
    """With the cause of its commonest error and what worked, from the latest time that each is on record."""
    cluster = signal("friction", (failure.evidence for failure in failures), subject)
    commonest = set(commonest_error(cluster.evidence))
    latest_first = [failure for failure in reversed(failures) if failure.evidence in commonest]
    worked = next(filter(None, map(_what_worked, latest_first)), "")
    cause = next(filter(None, map(_cause, latest_first)), "")
    return replace(cluster, worked=worked, cause=cause)


def friction(history: History) -> list[Signal]:
    clusters: defaultdict[str, list[_Failure]] = defaultdict(list)
    for session in history.sessions:
        for thread in session.threads:
            for index, call in enumerate(thread, 1):
                if not isinstance(call, Call) or call.outcome != "failed":
                    continue
                program = shell.prefix(call.target) if call.action == "shell" else ""
                evidence = quote(session, call, call.error, call.describe())
                failure = _Failure(evidence, call, session, thread[index : index + _AFTERWARDS])
                clusters[f"tool:{call.tool} {program}".strip()].append(failure)
    found = [_cluster(subject, failures) for subject, failures in clusters.items()]
    return sorted(found, key=lambda cluster: (-cluster.sessions, -len(cluster.evidence)))
