"""One project's night: what starts to dwell, what is written, and what has waited too long."""

from collections.abc import Iterator, Sequence

from dreaming.policy import limits
from dreaming.policy.admission import admit
from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change
from dreaming.records.times import hours_between, nights_between
from dreaming.records.trail import Anomaly, Decision, DiscardCode, PolicyOutcome

_ADMITTED: tuple[PolicyOutcome, ...] = ("dwell", "write")


def judge(changes: Sequence[Change], inputs: PolicyInput) -> tuple[list[Decision], Anomaly | None]:
    """Return a decision on each pending change, and the fault in tonight's batch if it has one.

    Give the changes best first: those that come after a cap is reached are discarded.
    """
    pending = [change for change in changes if change.status == "pending" or change.id in inputs.dwelling_ahead]
    decisions = [admit(change, inputs) for change in pending]

    admitted = []
    not_admitted = []
    for change, decision in zip(pending, decisions, strict=True):
        if decision.outcome in _ADMITTED:
            admitted.append(change)
        else:
            not_admitted.append(decision)

    if admitted:
        batch = _admitted_earlier_tonight(changes, inputs) + admitted
        fault = limits.find_anomaly(batch, inputs)
        if fault:
            return [*not_admitted, *withdraw(batch, fault, inputs)], fault
    return _apply_caps(pending, decisions, inputs), None


def release(changes: Sequence[Change], inputs: PolicyInput) -> list[Decision]:
    """Judge again the changes whose dwell is over, and return the decisions.

    A missed night makes two batches due, so the caps hold here too. A change that does not fit
    under them gets no decision, and goes on dwelling.
    """
    dwelling = [change for change in changes if change.status == "dwelling"]
    due = [change for change in dwelling if change.due_at <= inputs.now]
    due.sort(key=lambda change: change.due_at)

    decisions = []
    so_far = limits.used(inputs.past, "write", inputs.now)
    for change in due:
        decision = admit(change, inputs)
        if decision.outcome not in _ADMITTED:
            decisions.append(decision)
        elif not limits.over_cap(so_far, decision.load, inputs):
            so_far += decision.load
            decisions.append(inputs.decide(change, "write", load=decision.load, score=decision.score))
    return decisions


def expire(changes: Sequence[Change], inputs: PolicyInput) -> Iterator[Decision]:
    """Yield a decision to discard each open change that has waited too long."""
    hours = inputs.rules.expiry_hours
    for change in changes:
        waiting_since = change.due_at or change.proposed_at
        if not change.is_open or hours_between(waiting_since, inputs.now) < hours:
            continue
        decision = admit(change, inputs)
        if decision.outcome == "wait":  # For a person.
            detail = f"{decision.detail} None came in {hours} hours."
            yield inputs.decide(change, "discard", decision.code, detail)
        else:
            detail = f"It could not go ahead for {hours} hours."
            yield inputs.decide(change, "discard", "expired", detail)


def withdraw(batch: Sequence[Change], fault: Anomaly, inputs: PolicyInput) -> Iterator[Decision]:
    """Yield a decision to undo or discard each change in a batch that has a fault.

    The changes that the fault does not point at get a code that lets them be proposed again.
    """
    for change in batch:
        outcome: PolicyOutcome = "undo" if change.status == "applied" else "discard"
        code: DiscardCode = "batch_anomaly" if change.id in fault.changes else "batch_withdrawn"
        yield inputs.decide(change, outcome, code, fault.detail)


def _admitted_earlier_tonight(changes: Sequence[Change], inputs: PolicyInput) -> list[Change]:
    """Return the changes that tonight's earlier runs let go ahead. A night's runs are one batch."""
    runs_tonight = set()
    for decision in inputs.past:
        if not decision.shadow and nights_between(decision.at, inputs.now) < 1:
            runs_tonight.add(decision.run)

    admitted = []
    for change in changes:
        if change.batch in runs_tonight and change.status in ("dwelling", "applied"):
            admitted.append(change)
    return admitted


def _apply_caps(
    changes: Sequence[Change],
    decisions: Sequence[Decision],
    inputs: PolicyInput,
) -> list[Decision]:
    """Return the decisions on these changes, with a discard for each that tonight's caps shut out."""
    capped = []
    so_far = limits.used(inputs.past, "dwell", inputs.now)
    for change, decision in zip(changes, decisions, strict=True):
        reason = limits.over_cap(so_far, decision.load, inputs)
        if reason:
            discard = inputs.decide(change, "discard", "cap_exceeded", reason, score=decision.score)
            capped.append(discard)
        else:
            so_far += decision.load
            capped.append(decision)
    return capped
