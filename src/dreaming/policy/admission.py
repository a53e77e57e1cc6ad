"""What one change is worth by itself: whether it needs a person, is too weak, or may go ahead."""

from collections.abc import Callable

from dreaming.policy import eligibility, limits
from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change
from dreaming.records.signals import support
from dreaming.records.trail import Decision, DiscardCode
from dreaming.text.display import count

Refusal = tuple[DiscardCode, str] | None

_FOR_A_PERSON: dict[str, Callable[[Change, PolicyInput], object]] = {
    "It is a report, with nothing to write.": lambda change, _: change.report,
    "It rests on text that a person wrote, or on a judgement.": lambda change, _: (
        change.by_hand or any(each.kind == "rule" for each in change.touched)
    ),
    "It is a guard, or touches one.": lambda change, scene: (
        change.guard or any((each.store, each.id) in scene.guards for each in change.touched)
    ),
    "It touches a pinned memory.": lambda change, _: any(each.pinned for each in change.touched),
    "It touches a memory that other projects load.": lambda change, scene: any(
        each.read_only or (each.store, each.scope) in scene.shared for each in change.touched
    ),
    "A person asked for it to be looked into.": lambda change, _: change.deepen,
    "It takes away more than any one night may.": lambda change, scene: (
        limits.load(change).evictions > limits.eviction_cap(scene)
    ),
}


def _promotion(change: Change, scene: PolicyInput) -> Refusal:
    """The quotes behind a move name the project of each session."""
    if (change.store, change.scope) not in scene.shared or not (change.adds or change.moves):
        return None
    rules, sessions = scene.rules, support(change.evidence)
    projects = len({item.context for item in change.evidence if item.session}) if change.moves else 1
    if sessions >= rules.promotion_sessions and projects >= rules.promotion_projects:
        return None
    found = f"{count(sessions, 'session')} of {count(projects, 'project')}"
    needed = f"{rules.promotion_sessions} of {rules.promotion_projects}"
    return "failed_corroboration", f"Other projects would load it. It has {found}, and that takes {needed}."


def _floor(change: Change, scene: PolicyInput) -> Refusal:
    floor = scene.rules.verify_floor if change.op == "verify" else scene.rules.content_floor
    found = eligibility.confidence(change)
    return ("low_confidence", f"Its confidence is {found:g}, and the floor is {floor:g}.") if found < floor else None


def _sessions(change: Change, scene: PolicyInput) -> Refusal:
    sessions = support(change.evidence)
    if change.finding or not change.has_wording or change.sums or change.op in ("merge", "contest"):
        return None  # Its evidence is memory itself.
    needed = scene.rules.min_sessions if change.op in ("add", "escalate") else 1
    if sessions >= needed:
        return None
    detail = f"It stands on {count(sessions, 'session')}, and needs {needed}."
    return "low_prevalence" if sessions else "failed_corroboration", detail


def admit(change: Change, scene: PolicyInput) -> Decision:
    score = eligibility.score(change, scene) if eligibility.is_scored(change) else None
    if why := next((why for why, holds in _FOR_A_PERSON.items() if holds(change, scene)), None):
        return scene.decide(change, "wait", "needs_a_person", why, score=score)
    refusal = _promotion(change, scene)
    if not (score and scene.rules.eligibility.enabled):
        refusal = refusal or _sessions(change, scene) or _floor(change, scene)
    elif score.refusal and not refusal:
        facts = f"Its confidence is {10 * score.terms.confidence:g}, on {count(score.sessions, 'session')}"
        refusal = score.refusal, f"{facts}, for a score of {score.total:.2f}."
    if refusal:
        return scene.decide(change, "discard", *refusal, score=score)
    return scene.decide(change, "write" if change.op == "verify" else "dwell", load=limits.load(change), score=score)
