"""Limits on a batch: the caps of one night, and the shapes that a poisoned batch has."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.records.signals import support
from dreaming.records.times import nights_between
from dreaming.records.trail import Anomaly, AnomalyCode, ChangeCounts, Decision, PolicyOutcome

BatchFault = tuple[str, list[Change]] | None

_PATTERN = 3  # Fewer evictions show no pattern.
_THIN = 3  # With more sessions than this, a change leans on no one of them.


def evicted(change: Change) -> tuple[Memory, ...]:
    """A memory that moves, or that is replaced one for one, is not lost. Nor is a copy that rules proved to be one."""
    if change.op == "contest":
        return change.touched
    if change.op in ("move", "escalate") or (change.op == "merge" and not change.author):
        return ()
    return change.retires[change.adds :]


def load(change: Change) -> ChangeCounts:
    """Whatever is not an eviction or a verify counts as an addition, so that nothing else goes uncapped."""
    evictions = len(evicted(change))
    adds = change.op != "verify" and (not evictions or change.adds or change.op == "merge")
    return ChangeCounts(int(adds), evictions, int(adds and bool(change.adds or change.author)))


def used(past: Iterable[Decision], outcome: PolicyOutcome, now: str, nights: int = 1) -> ChangeCounts:
    """A clock that was set back frees nothing."""
    counted = (each for each in past if each.outcome == outcome and not each.shadow)
    return sum((each.load for each in counted if nights_between(each.at, now) < nights), ChangeCounts())


def eviction_cap(scene: PolicyInput) -> int:
    return min(scene.rules.max_evictions, int(scene.rules.max_eviction_share * len(scene.memories) + 1e-9))


def over_cap(so_far: ChangeCounts, wanted: ChangeCounts, scene: PolicyInput) -> str:
    total = so_far + wanted
    if wanted.additions and total.additions > scene.rules.max_additions:
        return f"Tonight's cap on additions, {scene.rules.max_additions}, is reached."
    if wanted.evictions and total.evictions > eviction_cap(scene):
        return f"Tonight's cap on evictions, {eviction_cap(scene)}, is reached."
    return ""


def _one_tag(batch: Sequence[Change], scene: PolicyInput) -> BatchFault:
    memories = [each for change in batch for each in evicted(change)]
    for tag, number in Counter(tag for each in memories for tag in set(each.tags)).most_common(1):
        if len(memories) >= _PATTERN and number >= scene.rules.same_tag_share * len(memories):
            aimed = [change for change in batch if any(tag in each.tags for each in evicted(change))]
            return f'{number} of {len(memories)} evictions are of memories tagged "{tag}".', aimed
    return None


def _one_session(batch: Sequence[Change], scene: PolicyInput) -> BatchFault:
    leaning: dict[str, list[Change]] = {}
    for change in (each for each in batch if support(each.evidence) <= _THIN):
        for session in sorted({item.fork_of or item.session for item in change.evidence} - {""}):
            leaning.setdefault(session, []).append(change)
    for session, changes in leaning.items():
        if len(changes) >= scene.rules.same_session_changes:
            return f"{len(changes)} changes lean on the session {session[:8]}.", changes
    return None


def _rolling_rate(batch: Sequence[Change], scene: PolicyInput) -> BatchFault:
    rules = scene.rules
    room = max(0, rules.max_additions - used(scene.past, "dwell", scene.now).additions)
    wanted = min(room, sum(load(each).lessons for each in batch if each.status == "pending"))
    total = wanted + used(scene.past, "dwell", scene.now, rules.rolling_nights).lessons
    if wanted and total > rules.rolling_additions:
        return f"It would make {total} additions in {rules.rolling_nights} nights.", []
    return None


_CHECKS: dict[AnomalyCode, Callable[[Sequence[Change], PolicyInput], BatchFault]] = {
    "batch_eviction_concentration": _one_tag,
    "session_citation_concentration": _one_session,
    "rolling_add_rate_exceeded": _rolling_rate,
}


def anomaly(batch: Sequence[Change], scene: PolicyInput) -> Anomaly | None:
    for code, check in _CHECKS.items():
        if batch and (found := check(batch, scene)):
            return Anomaly(scene.now, scene.run, batch[0].project, code, found[0], tuple(each.id for each in found[1]))
    return None
