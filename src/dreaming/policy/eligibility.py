"""The eligibility score, which gives a second chance to a lesson that misses the flat thresholds.

It is a weighted sum of confidence, prevalence, recency and novelty, as in ccgm, the system behind
the `learnings` format. Each term is worked out afresh from the quotes and from memory as it is now.
"""

import math
from difflib import SequenceMatcher

from msgspec.structs import astuple

from dreaming.policy.inputs import PolicyInput
from dreaming.records.auto_settings import ScoreTerms
from dreaming.records.changes import Change
from dreaming.records.signals import last_said, support
from dreaming.records.times import hours_between
from dreaming.records.trail import DiscardCode, Score
from dreaming.text.similarity import tokens
from dreaming.text.terms import overlap

MAX_CONFIDENCE = 10
# For a change whose author stated no confidence.
_BASE_CONFIDENCE = 6  # Each session adds 1.
_CONFIDENCE_WITHOUT_SESSIONS = 8

_FULLY_PREVALENT = 4  # Sessions.
_DECIMALS = 3

# Comparing texts letter by letter is slow, so only this much is compared.
_COMPARED_MEMORIES = 10
_COMPARED_LETTERS = 600


def confidence(change: Change) -> float:
    """Return a change's confidence, out of 10.

    It is the author's own. Without one, it grows with the number of sessions.
    """
    if change.confidence:
        return change.confidence
    if change.finding and not change.author:
        return MAX_CONFIDENCE  # A fix that rules proved from the files is certain.
    sessions = support(change.evidence)
    if not sessions:
        return _CONFIDENCE_WITHOUT_SESSIONS
    return min(MAX_CONFIDENCE, _BASE_CONFIDENCE + sessions)


def is_scored(change: Change) -> bool:
    """Return whether the score applies to a change: only a new or a replacing lesson has one."""
    return change.adds and change.op in ("add", "supersede") and not change.finding


def score(change: Change, inputs: PolicyInput) -> Score:
    """Return a change's score, with its terms and with the reason to refuse it, if there is one."""
    sessions = support(change.evidence)
    corrected = any(item.session and item.typed and item.correction for item in change.evidence)
    # A person who corrects the agent need not do so twice.
    sessions_for_full_prevalence = 1 if corrected else _FULLY_PREVALENT
    terms = ScoreTerms(
        confidence=confidence(change) / MAX_CONFIDENCE,
        prevalence=min(1, sessions / sessions_for_full_prevalence),
        recency=_recency(change, inputs),
        novelty=_novelty(change, inputs),
    )
    total = _weighted_sum(terms, inputs.rules.eligibility.weights)
    return Score(
        terms=_rounded(terms),
        total=round(total, _DECIMALS),
        sessions=sessions,
        corrected=corrected,
        refusal=_refusal(change, inputs, total=total, corrected=corrected),
    )


def _refusal(change: Change, inputs: PolicyInput, *, total: float, corrected: bool) -> DiscardCode:
    """Return why a change with this score is refused, or "" if it is admitted.

    The order matters: no score makes up for low confidence, or for a lack of corroboration.
    """
    rules = inputs.rules
    if confidence(change) < rules.eligibility.floor:
        return "low_confidence"
    if _meets_flat_thresholds(change, inputs):
        return ""
    if not corrected and support(change.evidence) < rules.min_sessions:
        return "failed_corroboration"
    if total < rules.eligibility.threshold:
        return "low_composite_score"
    return ""


def _meets_flat_thresholds(change: Change, inputs: PolicyInput) -> bool:
    """Return whether a change has the confidence and the sessions to pass without any score."""
    # A person who changes their mind says so once, so only a new memory needs the minimum.
    sessions_needed = inputs.rules.min_sessions if change.op == "add" else 1
    is_confident = confidence(change) >= inputs.rules.content_floor
    return is_confident and support(change.evidence) >= sessions_needed


def _recency(change: Change, inputs: PolicyInput) -> float:
    """Return 1 for a lesson that was said just now, and half as much for each half-life since."""
    said_at = last_said(item for item in change.evidence if item.session)
    if not said_at:
        return 0
    age_in_days = max(0, hours_between(said_at, inputs.now)) / 24
    return math.pow(0.5, age_in_days / inputs.rules.eligibility.half_life_days)


def _novelty(change: Change, inputs: PolicyInput) -> float:
    """Return 1 less a lesson's likeness to the nearest memory, or to the one that it replaces."""
    lesson_words = tokens(change.text)
    candidates = []
    for memory in change.retires or inputs.memories:
        text = memory.gist or memory.summary or memory.text
        word_overlap = overlap(lesson_words, tokens(text))
        candidates.append((word_overlap, text.lower()[:_COMPARED_LETTERS]))
    candidates.sort(reverse=True)

    lesson_text = change.text.lower()[:_COMPARED_LETTERS]
    likenesses = []
    for word_overlap, text in candidates[:_COMPARED_MEMORIES]:
        letter_overlap = SequenceMatcher(None, lesson_text, text).ratio()
        likenesses.append(max(word_overlap, letter_overlap))
    return 1 - max(likenesses, default=0)


def _weighted_sum(terms: ScoreTerms, weights: ScoreTerms) -> float:
    pairs = zip(astuple(terms), astuple(weights), strict=True)
    total: float = sum(term * weight for term, weight in pairs)
    return total


def _rounded(terms: ScoreTerms) -> ScoreTerms:
    return ScoreTerms(
        confidence=round(terms.confidence, _DECIMALS),
        prevalence=round(terms.prevalence, _DECIMALS),
        recency=round(terms.recency, _DECIMALS),
        novelty=round(terms.novelty, _DECIMALS),
    )
