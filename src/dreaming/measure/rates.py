"""Rates of failure, and how far they can be trusted."""

import math
from collections.abc import Sequence

from dreaming.records.verdicts import Sample

_Z = 1.96  # Standard deviations on each side, for an interval of 95%.
_DIGITS = 4


def sample(sessions: Sequence[tuple[int, int]]) -> Sample:
    """Return the rate of failure, with its interval, from each independent session's opportunities and failures."""
    opportunities = 0
    squared_opportunities = 0
    failures = 0
    failed_sessions = 0
    for session_opportunities, session_failures in sessions:
        opportunities += session_opportunities
        squared_opportunities += session_opportunities**2
        failures += session_failures
        if session_failures > 0:
            failed_sessions += 1
    if opportunities == 0:
        return Sample()

    rate = failures / opportunities
    # What happens in one session hangs together. So this is Kish's effective sample size, which never
    # exceeds the number of sessions.
    effective_size = opportunities**2 / squared_opportunities
    low, high = _wilson_interval(rate, effective_size)
    return Sample(
        sessions=len(sessions),
        opportunities=opportunities,
        failures=failures,
        failed_sessions=failed_sessions,
        rate=round(rate, _DIGITS),
        low=low,
        high=high,
    )


def difference(before: Sample, after: Sample) -> tuple[float, float]:
    """Return the low and the high end of Newcombe's interval for the rate after less the rate before."""
    change = after.rate - before.rate
    low = change - math.hypot(after.rate - after.low, before.high - before.rate)
    high = change + math.hypot(after.high - after.rate, before.rate - before.low)
    return round(low, _DIGITS), round(high, _DIGITS)


def chance_of_at_least(hits: int, tries: int, probability: float) -> float:
    """Return the chance of so many hits or more, if each try hits with that probability."""
    if probability >= 1:
        return 1.0
    if probability <= 0:
        return 1.0 if hits == 0 else 0.0
    chances = []
    for count in range(hits, tries + 1):
        # In logarithms, since the number of ways soon overflows a float.
        log_ways = math.lgamma(tries + 1) - math.lgamma(count + 1) - math.lgamma(tries - count + 1)
        log_chance = log_ways + count * math.log(probability) + (tries - count) * math.log1p(-probability)
        chances.append(math.exp(log_chance))
    return math.fsum(chances)


def _wilson_interval(rate: float, size: float) -> tuple[float, float]:
    centre = rate + _Z**2 / 2 / size
    half_width = _Z * math.sqrt(rate * (1 - rate) / size + (_Z / 2 / size) ** 2)
    scale = 1 + _Z**2 / size
    return _as_rate((centre - half_width) / scale), _as_rate((centre + half_width) / scale)


def _as_rate(value: float) -> float:
    return round(min(1, max(0.0, value)), _DIGITS)
