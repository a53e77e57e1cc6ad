"""Rates of failure, and how far they can be trusted."""

import math
from collections.abc import Sequence

from dreaming.records.verdicts import Sample

_Z = 1.96


def sample(sessions: Sequence[tuple[int, int]]) -> Sample:
    """From each independent session's opportunities and failures.

    The interval is Wilson's. What happens in one session hangs together, so its size is Kish's, which never exceeds
    the number of sessions.
    """
    if not (total := sum(chances for chances, _ in sessions)):
        return Sample()
    failures = sum(failed for _, failed in sessions)
    rate, size = failures / total, total**2 / sum(chances**2 for chances, _ in sessions)
    centre, scale = rate + _Z**2 / 2 / size, 1 + _Z**2 / size
    half = _Z * math.sqrt(rate * (1 - rate) / size + (_Z / 2 / size) ** 2)
    bounds = (round(min(1, max(0.0, (centre + sign * half) / scale)), 4) for sign in (-1, 1))
    return Sample(len(sessions), total, failures, sum(failed > 0 for _, failed in sessions), round(rate, 4), *bounds)


def difference(before: Sample, after: Sample) -> tuple[float, float]:
    """Newcombe's interval."""
    change = after.rate - before.rate
    low = change - math.hypot(after.rate - after.low, before.high - before.rate)
    high = change + math.hypot(after.high - after.rate, before.rate - before.low)
    return round(low, 4), round(high, 4)


def chance_of(hits: int, tries: int, share: float) -> float:
    """Of so many hits or more, if each try has that share."""
    if not 0 < share < 1:
        return float(share >= 1 or not hits)
    logs = (
        math.lgamma(tries + 1)
        - math.lgamma(count + 1)
        - math.lgamma(tries - count + 1)
        + count * math.log(share)
        + (tries - count) * math.log1p(-share)
        for count in range(hits, tries + 1)
    )
    return math.fsum(map(math.exp, logs))
