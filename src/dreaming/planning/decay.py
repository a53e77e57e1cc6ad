"""How far a memory is still trusted. One that states no confidence does not fade.

The formula and its numbers are those of ccgm, the system behind the `learnings` store format.
"""

from dreaming.records.contents import Decay
from dreaming.records.memories import Memory
from dreaming.records.times import days_between

_FULL_TRUST = 10
_DEFAULT_TRUST = 5
_BONUS_PER_USE = 0.25
_MAX_BONUS = 2
_PENALTY_PER_DISPUTE = 1.5
_DATE_IF_UNDATED = "1970-01-01"


def trust(memory: Memory, decay: Decay, now: str) -> float:
    """Return how far a memory is trusted now, from 0 to 10."""
    if not memory.confidence:
        if memory.pinned:
            return _FULL_TRUST
        return min(_FULL_TRUST, memory.importance or _DEFAULT_TRUST)

    bonus = min(_BONUS_PER_USE * memory.uses, _MAX_BONUS)
    penalty = _PENALTY_PER_DISPUTE * memory.disputes
    earned = min(_FULL_TRUST, max(0, memory.confidence + bonus - penalty))
    if decay.half_life_days > 0:
        half_lives = _age_in_days(memory, now) / decay.half_life_days
        return earned * float(0.5**half_lives)
    return earned


def is_shown(memory: Memory, decay: Decay, now: str) -> bool:
    """Return whether its store gives a memory to an agent: it has not faded, and its dwell is over."""
    return not _has_faded(memory, decay, now) and memory.dwell_until <= now


def is_live(memory: Memory, decay: Decay, now: str) -> bool:
    """Return whether a memory is shown, and has been neither replaced nor marked as bad."""
    return is_shown(memory, decay, now) and not memory.successor and memory.verdict != "bad"


def _has_faded(memory: Memory, decay: Decay, now: str) -> bool:
    if not memory.confidence:
        return False
    if trust(memory, decay, now) < decay.deprecate_threshold:
        return True
    return _age_in_days(memory, now) > decay.stale_days


def _age_in_days(memory: Memory, now: str) -> float:
    return max(0, days_between(memory.written or _DATE_IF_UNDATED, now[:10]))
