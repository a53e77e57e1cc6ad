"""What supports a lesson: how often it came up, in words and as a score, or else a quote from memory."""

import math
from collections.abc import Sequence

from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, first_said, last_said, support
from dreaming.text.display import count
from dreaming.text.redaction import excerpt

_MAX_QUOTE = 400  # Characters.


def describe_support(verb: str, evidence: Sequence[Evidence]) -> str:
    """Return a sentence such as "Said in 3 sessions from 2026-03-02 to 2026-03-06.", which starts with `verb`."""
    how_often = f"{verb} in {count(support(evidence), 'session')}"
    days = describe_days(evidence)
    if not days:
        return f"{how_often}."
    return f"{how_often} {days}."


def describe_days(evidence: Sequence[Evidence]) -> str:
    """Return "on 2026-03-02" or "from 2026-03-02 to 2026-03-06", or "" if the first day is not known."""
    first_day = first_said(evidence)[:10]
    last_day = last_said(evidence)[:10]
    if not first_day:
        return ""
    if first_day == last_day:
        return f"on {first_day}"
    return f"from {first_day} to {last_day}"


def strength(evidence: Sequence[Evidence], weight: float) -> float:
    """Return a score that is `weight` for one session, and grows with the logarithm of their number."""
    return round(weight * math.log2(1 + support(evidence)), 3)


def quote_memory(memory: Memory, text: str, now: str) -> Evidence:
    """Return evidence that quotes this text of a memory's, for a lesson that stands on no session."""
    return Evidence(session="", message=None, at=now, quote=excerpt(text, _MAX_QUOTE), context=memory.place)
