"""Limits on a batch of changes: the caps of one night, and the shapes that a poisoned batch has."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.records.signals import support
from dreaming.records.times import nights_between
from dreaming.records.trail import Anomaly, AnomalyCode, ChangeCounts, Decision, PolicyOutcome

_MIN_EVICTIONS_FOR_PATTERN = 3
_THIN_SUPPORT = 3  # With more sessions than this, a change leans on no one of them.
_SHORT_ID_LENGTH = 8
_ROUNDING_SLACK = 1e-9  # In floating point, 0.29 * 100 is just under 29.


class _Fault(Struct, frozen=True):
    """What a check found wrong with a batch."""

    detail: str
    culprits: Sequence[Change] = ()  # The changes that it points at.


def load(change: Change) -> ChangeCounts:
    """Return what a change counts toward the caps.

    All but a verify and a plain eviction count as an addition, so that nothing else goes uncapped.
    """
    evictions = len(_evicted_by(change))
    only_evicts = evictions > 0 and not change.adds and change.op != "merge"
    if change.op == "verify" or only_evicts:
        return ChangeCounts(evictions=evictions)
    if change.adds or change.author:
        return ChangeCounts(additions=1, evictions=evictions, lessons=1)
    return ChangeCounts(additions=1, evictions=evictions)  # A mechanical fix.


def used(
    past: Iterable[Decision],
    outcome: PolicyOutcome,
    now: str,
    nights: int = 1,
) -> ChangeCounts:
    """Return how much of the caps the decisions with this outcome took up in the last `nights`.

    Decisions dated after `now` count too, so a clock that was set back frees nothing.
    """
    total = ChangeCounts()
    for decision in past:
        if decision.shadow or decision.outcome != outcome:
            continue
        if nights_between(decision.at, now) < nights:
            total += decision.load
    return total


def eviction_cap(inputs: PolicyInput) -> int:
    """Return how many memories the project may lose in one night."""
    share_of_memories = inputs.rules.max_eviction_share * len(inputs.memories)
    return min(inputs.rules.max_evictions, int(share_of_memories + _ROUNDING_SLACK))


def over_cap(so_far: ChangeCounts, wanted: ChangeCounts, inputs: PolicyInput) -> str | None:
    """Return why `wanted` does not fit under tonight's caps after `so_far`, or None if it does."""
    total = so_far + wanted
    if wanted.additions and total.additions > inputs.rules.max_additions:
        return f"Tonight's cap on additions, {inputs.rules.max_additions}, is reached."
    if wanted.evictions and total.evictions > eviction_cap(inputs):
        return f"Tonight's cap on removals, {eviction_cap(inputs)}, is reached."
    return None


def find_anomaly(batch: Sequence[Change], inputs: PolicyInput) -> Anomaly | None:
    """Return the first sign that a batch is poisoned, or None if it shows none."""
    if not batch:
        return None
    for code, check in _CHECKS.items():
        fault = check(batch, inputs)
        if fault:
            return Anomaly(
                at=inputs.now,
                run=inputs.run,
                project=batch[0].project,
                code=code,
                detail=fault.detail,
                changes=tuple(change.id for change in fault.culprits),
            )
    return None


def _evicted_by(change: Change) -> tuple[Memory, ...]:
    """Return the memories that a change takes out of use."""
    if change.op == "contest":
        return change.touched
    if change.op in ("move", "escalate"):
        return ()  # A memory that moves is not lost.
    if change.op == "merge" and not change.author:
        return ()  # Nor is a copy that rules proved to be one.
    if change.adds:
        return change.retires[1:]  # Nor is a memory that is replaced one for one.
    return change.retires


def _check_tag_concentration(batch: Sequence[Change], inputs: PolicyInput) -> _Fault | None:
    """Return a fault if a batch's evictions are aimed at the memories with one tag."""
    evictions = 0
    tag_counts: Counter[str] = Counter()
    for change in batch:
        for memory in _evicted_by(change):
            evictions += 1
            tag_counts.update(sorted(set(memory.tags)))
    if evictions < _MIN_EVICTIONS_FOR_PATTERN or not tag_counts:
        return None

    tag, tagged = tag_counts.most_common(1)[0]
    if tagged < inputs.rules.same_tag_share * evictions:
        return None
    culprits = []
    for change in batch:
        if any(tag in memory.tags for memory in _evicted_by(change)):
            culprits.append(change)
    return _Fault(f'{tagged} of {evictions} removals are of memories tagged "{tag}".', culprits)


def _check_session_concentration(batch: Sequence[Change], inputs: PolicyInput) -> _Fault | None:
    """Return a fault if many thinly supported changes in a batch cite one session."""
    changes_by_session = defaultdict(list)
    for change in batch:
        if support(change.evidence) > _THIN_SUPPORT:
            continue
        sessions = {item.fork_of or item.session for item in change.evidence}
        sessions.discard("")  # A quote from a memory has no session.
        for session in sorted(sessions):
            changes_by_session[session].append(change)

    for session, changes in changes_by_session.items():
        if len(changes) >= inputs.rules.same_session_changes:
            detail = f"{len(changes)} changes lean on the session {session[:_SHORT_ID_LENGTH]}."
            return _Fault(detail, changes)
    return None


def _check_rolling_rate(batch: Sequence[Change], inputs: PolicyInput) -> _Fault | None:
    """Return a fault if a batch would make too many new lessons over the last few nights."""
    rules = inputs.rules
    tonight = used(inputs.past, "dwell", inputs.now)
    room_tonight = max(0, rules.max_additions - tonight.additions)
    pending_lessons = sum(load(change).lessons for change in batch if change.status == "pending")
    new_lessons = min(room_tonight, pending_lessons)

    recent = used(inputs.past, "dwell", inputs.now, nights=rules.rolling_nights)
    total = recent.lessons + new_lessons
    if new_lessons and total > rules.rolling_additions:
        return _Fault(f"It would make {total} additions in {rules.rolling_nights} nights.")
    return None


_CHECKS: dict[AnomalyCode, Callable[[Sequence[Change], PolicyInput], _Fault | None]] = {
    "batch_eviction_concentration": _check_tag_concentration,
    "session_citation_concentration": _check_session_concentration,
    "rolling_add_rate_exceeded": _check_rolling_rate,
}
