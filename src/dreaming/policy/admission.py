"""Judging one change by itself: whether it needs a person, is too weak, or may go ahead."""

from msgspec import Struct

from dreaming.policy import eligibility, limits
from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change
from dreaming.records.signals import support
from dreaming.records.trail import Decision, DiscardCode, Score
from dreaming.text.display import count


class _Refusal(Struct, frozen=True):
    """Why a change is too weak to go ahead."""

    code: DiscardCode
    detail: str


def admit(change: Change, inputs: PolicyInput) -> Decision:
    """Return the decision on a change, before the limits on its batch are applied.

    It waits for a person, is discarded, or starts to dwell. Only a verify is written at once.
    """
    score = None
    if eligibility.is_scored(change):
        score = eligibility.score(change, inputs)

    reason = _why_it_needs_a_person(change, inputs)
    if reason:
        return inputs.decide(change, "wait", "needs_a_person", reason, score=score)

    refusal = _find_refusal(change, inputs, score)
    if refusal:
        return inputs.decide(change, "discard", refusal.code, refusal.detail, score=score)

    if change.op == "verify":
        return inputs.decide(change, "write", load=limits.load(change), score=score)
    return inputs.decide(change, "dwell", load=limits.load(change), score=score)


def _why_it_needs_a_person(change: Change, inputs: PolicyInput) -> str | None:
    touched = change.touched
    if change.report:
        return "It is a report, with nothing to write."
    if change.by_hand or any(memory.kind == "rule" for memory in touched):
        return "It rests on text that a person wrote, or on a judgement."
    if change.guard or any((memory.store, memory.id) in inputs.guards for memory in touched):
        return "It is a guard, or touches one."
    if any(memory.pinned for memory in touched):
        return "It touches a pinned memory."
    if any(memory.read_only or (memory.store, memory.scope) in inputs.shared for memory in touched):
        return "It touches a memory that other projects load."
    if _writes_for_other_projects(change, inputs) and not _check_promotion(change, inputs):
        return "It writes to a place that other projects load."
    if change.deepen:
        return "A person asked for it to be looked into."
    if limits.load(change).evictions > limits.eviction_cap(inputs):
        return "It takes away more than any one night may."
    return None


def _writes_for_other_projects(change: Change, inputs: PolicyInput) -> bool:
    stores = (change.store, *change.mirrors)
    return change.edits_files and any((store, change.scope) in inputs.shared for store in stores)


def _find_refusal(change: Change, inputs: PolicyInput, score: Score | None) -> _Refusal | None:
    refusal = _check_promotion(change, inputs)
    if refusal:
        return refusal
    if score is not None and inputs.rules.eligibility.enabled:
        return _check_score(score)
    return _check_sessions(change, inputs) or _check_confidence(change, inputs)


def _check_promotion(change: Change, inputs: PolicyInput) -> _Refusal | None:
    """Refuse to trouble a person with a move to where other projects load it, unless several projects bear it out."""
    if not change.moves or not _writes_for_other_projects(change, inputs):
        return None

    sessions = support(change.evidence)
    # The context of each quote behind a move names the project of its session.
    projects = len({item.context for item in change.evidence if item.session})

    rules = inputs.rules
    if sessions >= rules.promotion_sessions and projects >= rules.promotion_projects:
        return None
    actual = f"{count(sessions, 'session')} of {count(projects, 'project')}"
    needed = f"{rules.promotion_sessions} of {rules.promotion_projects}"
    detail = f"Other projects would load it. It has {actual}, and that takes {needed}."
    return _Refusal("failed_corroboration", detail)


def _check_score(score: Score) -> _Refusal | None:
    if not score.refusal:
        return None
    confidence = eligibility.MAX_CONFIDENCE * score.terms.confidence
    sessions = count(score.sessions, "session")
    detail = f"Its confidence is {confidence:g}, on {sessions}, for a score of {score.total:.2f}."
    return _Refusal(score.refusal, detail)


def _check_sessions(change: Change, inputs: PolicyInput) -> _Refusal | None:
    if change.finding or not change.has_wording or change.sums or change.op in ("merge", "contest"):
        return None  # Its evidence is memory itself.

    sessions = support(change.evidence)
    needed = inputs.rules.min_sessions if change.op in ("add", "escalate") else 1
    if sessions >= needed:
        return None
    detail = f"It stands on {count(sessions, 'session')}, and needs {needed}."
    if sessions == 0:
        return _Refusal("failed_corroboration", detail)
    return _Refusal("low_prevalence", detail)


def _check_confidence(change: Change, inputs: PolicyInput) -> _Refusal | None:
    floor = inputs.rules.verify_floor if change.op == "verify" else inputs.rules.content_floor
    confidence = eligibility.confidence(change)
    if confidence < floor:
        detail = f"Its confidence is {confidence:g}, and auto mode needs {floor:g} out of 10."
        return _Refusal("low_confidence", detail)
    return None
