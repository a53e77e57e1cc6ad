"""ccgm's composite score. Each term is worked out afresh from the quotes and from memory as it is now."""

from difflib import SequenceMatcher

from dreaming.policy.inputs import PolicyInput
from dreaming.records.auto_settings import ScoreTerms
from dreaming.records.changes import Change
from dreaming.records.signals import support
from dreaming.records.times import hours_between
from dreaming.records.trail import DiscardCode, Score
from dreaming.text.similarity import tokens
from dreaming.text.terms import overlap

_COMMON = 4  # Sessions that make a lesson fully prevalent.
_NEAREST, _COMPARED = 10, 600  # Comparing letter by letter is slow: so many memories, and so many letters.


def confidence(change: Change) -> float:
    """The author's own. Without one, it grows with the sessions. A fix that rules proved from the files is certain."""
    if change.confidence:
        return change.confidence
    if change.finding and not change.author:
        return 10
    sessions = support(change.evidence)
    return min(10, 6 + sessions) if sessions else 8


def is_scored(change: Change) -> bool:
    return change.adds and change.op in ("add", "supersede") and not change.finding


def meets_flat_rule(change: Change, scene: PolicyInput) -> bool:
    """A person who changes their mind says so once, so only a new memory needs the minimum."""
    needed = scene.rules.min_sessions if change.op == "add" else 1
    return confidence(change) >= scene.rules.content_floor and support(change.evidence) >= needed


def _novelty(change: Change, scene: PolicyInput) -> float:
    text, words = change.text.lower()[:_COMPARED], tokens(change.text)
    others = (each.gist or each.summary or each.text for each in change.retires or scene.memories)
    nearest = sorted(((overlap(words, tokens(each)), each.lower()[:_COMPARED]) for each in others), reverse=True)
    likeness = (max(share, SequenceMatcher(None, text, other).ratio()) for share, other in nearest[:_NEAREST])
    return 1 - max(likeness, default=0)


def score(change: Change, scene: PolicyInput) -> Score:
    rules, sessions = scene.rules.eligibility, support(change.evidence)
    said = [item for item in change.evidence if item.session]
    corrected = any(item.typed and item.correction for item in said)
    last = max((item.at for item in said), default="")
    terms = ScoreTerms(
        confidence(change) / 10,
        min(1, sessions / (1 if corrected else _COMMON)),
        0.5 ** (max(0, hours_between(last, scene.now)) / 24 / rules.half_life_days) if last else 0,
        _novelty(change, scene),
    )
    values = {name: getattr(terms, name) for name in ScoreTerms.__struct_fields__}
    total = sum(value * getattr(rules.weights, name) for name, value in values.items())
    # In order, and the first that holds decides: no term makes up for the floor or the origin.
    steps: tuple[tuple[bool, DiscardCode], ...] = (
        (confidence(change) < rules.floor, "low_confidence"),
        (meets_flat_rule(change, scene), ""),
        (not corrected and sessions < scene.rules.min_sessions, "failed_corroboration"),
        (total < rules.threshold, "low_composite_score"),
        (True, ""),
    )
    refusal = next(code for holds, code in steps if holds)
    return Score(
        ScoreTerms(*(round(value, 3) for value in values.values())), round(total, 3), sessions, corrected, refusal
    )
