"""How far a memory is still trusted, by ccgm's formula. One that states no confidence does not fade."""

from dreaming.records.contents import Decay
from dreaming.records.memories import Memory
from dreaming.records.times import days_between

_USUAL = 5
_LONG_AGO = "1970-01-01"


def _age(memory: Memory, now: str) -> float:
    return max(0, days_between(memory.written or _LONG_AGO, now[:10]))


def trust(memory: Memory, decay: Decay, now: str) -> float:
    """From 0 to 10."""
    if not memory.confidence:
        return 10 if memory.pinned else min(10, memory.importance or _USUAL)
    earned = min(10, max(0, memory.confidence + min(0.25 * memory.uses, 2) - 1.5 * memory.disputes))
    return earned * float(0.5 ** (_age(memory, now) / decay.half_life_days)) if decay.half_life_days > 0 else earned


def is_shown(memory: Memory, decay: Decay, now: str) -> bool:
    """Whether its store still gives it to an agent, or does so yet."""
    faded = memory.confidence and (
        trust(memory, decay, now) < decay.deprecate_threshold or _age(memory, now) > decay.stale_days
    )
    return not faded and memory.dwell_until <= now


def is_live(memory: Memory, decay: Decay, now: str) -> bool:
    return is_shown(memory, decay, now) and not memory.successor and memory.verdict != "bad"
