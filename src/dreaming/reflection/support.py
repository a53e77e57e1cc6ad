"""How often a lesson came up: in words, and as a score."""

import math
from collections.abc import Sequence

from dreaming.records.signals import Evidence, first_said, last_said, support
from dreaming.text.display import count


def tally(verb: str, evidence: Sequence[Evidence]) -> str:
    """As in "Said in 3 sessions from 2026-03-02 to 2026-03-06."."""
    first = first_said(evidence)[:10]
    last = last_said(evidence)[:10]
    counted = f"{verb} in {count(support(evidence), 'session')}"
    if not first:
        return f"{counted}."
    if first == last:
        return f"{counted} on {last}."
    return f"{counted} from {first} to {last}."


def strength(evidence: Sequence[Evidence], weight: float) -> float:
    return round(weight * math.log2(1 + support(evidence)), 3)
