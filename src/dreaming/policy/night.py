"""One project's night: what starts to dwell, what is written, and what has waited too long."""

from collections.abc import Iterator, Sequence

from dreaming.policy import limits
from dreaming.policy.admission import admit
from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change
from dreaming.records.times import hours_between, nights_between
from dreaming.records.trail import Anomaly, Decision, DiscardCode


def withdraw(batch: Sequence[Change], fault: Anomaly, scene: PolicyInput) -> Iterator[Decision]:
    """The whole batch goes. What the fault does not point at may come back."""
    for change in batch:
        code: DiscardCode = "batch_anomaly" if change.id in fault.changes else "batch_withdrawn"
        yield scene.decide(change, "undo" if change.status == "applied" else "discard", code, fault.detail)


def judge(changes: Sequence[Change], scene: PolicyInput) -> tuple[list[Decision], Anomaly | None]:
    """The pending ones, given best first. Several runs in one night are one batch."""
    pending = [(each, admit(each, scene)) for each in changes if each.status == "pending"]
    passing = [change for change, decision in pending if decision.outcome in ("dwell", "write")]
    runs = {each.run for each in scene.past if not each.shadow and nights_between(each.at, scene.now) < 1}
    earlier = [each for each in changes if each.batch in runs and each.status in ("dwelling", "applied")]
    if passing and (fault := limits.anomaly([*earlier, *passing], scene)):
        others = [decision for change, decision in pending if change not in passing]
        return [*others, *withdraw([*earlier, *passing], fault, scene)], fault
    decisions, so_far = [], limits.used(scene.past, "dwell", scene.now)
    for change, decision in pending:
        if why := limits.over_cap(so_far, decision.load, scene):
            decision = scene.decide(change, "discard", "cap_exceeded", why, score=decision.score)
        so_far += decision.load
        decisions.append(decision)
    return decisions, None


def release(changes: Sequence[Change], scene: PolicyInput) -> list[Decision]:
    """Those whose dwell is over, judged again. A missed night makes two batches due, so the caps hold here too."""
    decisions, so_far = [], limits.used(scene.past, "write", scene.now)
    due = [each for each in changes if each.status == "dwelling" and each.due_at <= scene.now]
    for change in sorted(due, key=lambda each: each.due_at):
        decision = admit(change, scene)
        if decision.outcome not in ("dwell", "write"):
            decisions.append(decision)
        elif not limits.over_cap(so_far, decision.load, scene):
            so_far += decision.load
            decisions.append(scene.decide(change, "write", load=decision.load, score=decision.score))
    return decisions


def expire(changes: Sequence[Change], scene: PolicyInput) -> Iterator[Decision]:
    hours = scene.rules.expiry_hours
    for change in changes:
        if change.is_open and hours_between(change.due_at or change.proposed_at, scene.now) >= hours:
            decision = admit(change, scene)
            if decision.outcome == "wait":
                yield scene.decide(change, "discard", decision.code, f"{decision.detail} None came in {hours} hours.")
            else:
                yield scene.decide(change, "discard", "expired", f"It could not go ahead for {hours} hours.")
