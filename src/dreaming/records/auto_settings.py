"""The limits on what may be done with nobody watching. The lower bounds are hard.

The defaults are those of ccgm, the memory system whose format is `learnings` (see docs/formats/learnings.md).
"""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct

Mode = Literal["propose", "shadow", "auto", "off"]

_Floor = Annotated[float, Meta(ge=4, le=10)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Count = Annotated[int, Meta(ge=0)]
_Span = Annotated[int, Meta(ge=1, le=10_000)]


class ScoreTerms(Struct, frozen=True, forbid_unknown_fields=True):
    """The parts of the eligibility score. The defaults are their weights."""

    confidence: _Share = 0.4
    prevalence: _Share = 0.3
    recency: _Share = 0.2
    novelty: _Share = 0.1


class Eligibility(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[auto.eligibility]` table: a second chance, by a weighted score, for a lesson that misses the floors."""

    enabled: bool = False
    floor: _Floor = 5
    threshold: _Share = 0.58
    half_life_days: _Span = 30
    weights: ScoreTerms = ScoreTerms()

    def __post_init__(self) -> None:
        weights = self.weights
        total = weights.confidence + weights.prevalence + weights.recency + weights.novelty
        if not math.isclose(total, 1, abs_tol=1e-3):
            raise ValueError("The four weights must add up to 1")


class AutoSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[auto]` table of the settings."""

    dwell_hours: _Span = 24
    expiry_hours: _Span = 48
    verify_floor: _Floor = 7
    content_floor: _Floor = 8
    min_sessions: Annotated[int, Meta(ge=2)] = 2  # Behind a new memory.
    max_additions: _Count = 10  # In one project and one night, as are the next two.
    max_evictions: _Count = 3
    max_eviction_share: _Share = 0.2  # Of the project's memories.
    same_tag_share: _Share = 0.6  # Of a night's evictions.
    same_session_changes: Annotated[int, Meta(ge=2)] = 8
    rolling_nights: _Span = 14
    rolling_additions: _Count = 40
    promotion_sessions: Annotated[int, Meta(ge=3)] = 3
    promotion_projects: Annotated[int, Meta(ge=2)] = 2
    breaker_faults: _Span = 2
    breaker_nights: _Span = 7
    resume_nights: _Span = 7
    retention_days: Annotated[int, Meta(ge=30, le=10_000)] = 60
    eligibility: Eligibility = Eligibility()

    def __post_init__(self) -> None:
        if self.eligibility.enabled and self.eligibility.floor > self.content_floor:
            raise ValueError("eligibility.floor may not be above content_floor")
