"""Whether a rule changed what happens in sessions."""

from typing import Literal

from msgspec import Struct

from dreaming.records.adherence import Adherence, CheckOrigin, UncheckedRule
from dreaming.records.checks import Check
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.records.triggers import Trigger

EnforcementLevel = Literal["note", "instruction", "reminder", "guard"]  # The lowest first.
VerdictKind = Literal["spike", "ineffective", "avoided", "too early", "dormant", "unmeasured"]  # The gravest first.

CAVEAT = "This is an observation, not an experiment: the work, the model or your habits may have changed too."


class RequestPattern(Struct, frozen=True, omit_defaults=True):
    """How to tell that a person is asking for a rule again."""

    practice: str = ""  # No longer set.
    terms: tuple[str, ...] = ()  # Stems. One that is refused starts with "!".
    words: str = ""  # The same, to be read.


class Detector(Struct, frozen=True, omit_defaults=True):
    """What to look for. The situation is when a rule applies; the rest are the ways in which it fails."""

    step: str = ""  # The situation, as people ask for it.
    situation: Trigger | None = None  # And as the agent's calls show it.
    mistake: Trigger | None = None  # In the agent's calls.
    only: Literal["", "failed", "edits"] = ""  # The calls in which the mistake counts.
    phrases: Trigger | None = None  # In what a person types, or in an error.
    wishes: tuple[RequestPattern, ...] = ()
    author: str = ""  # The model that chose these, if one did.
    cited: tuple[str, ...] = ()  # The marks of the messages in which a model found the person asking for it.
    check: Check | None = None  # If it is set, the agent's calls are judged by it alone.

    @property
    def is_usable(self) -> bool:
        """Whether it has any way to see a failure."""
        return bool(self.check or self.mistake or self.phrases or self.wishes or self.cited)

    @property
    def counts_sessions(self) -> bool:
        """Whether each session is one opportunity."""
        if self.check:
            return self.check.per_session
        return self.situation is None


class DerivedDetector(Struct, frozen=True):
    """A detector that a model chose under an earlier release, for the rule whose words have this digest."""

    at: str
    digest: str
    watch: Detector


class MeasuredRule(Struct, frozen=True):
    """A memory, with what it takes to measure it."""

    memory: Memory
    watch: Detector
    since: str  # From when the agent could see it.
    dated: bool  # It was new then. Otherwise it may be older, and nothing counts as before it.
    rung: EnforcementLevel = "note"
    rung_since: str = ""  # Given once it has been raised to a higher level.
    agents: tuple[str, ...] | None = None  # That get to see it. None is every agent.
    change: str = ""  # That put it at its level.
    batch: str = ""  # What was written together with that.
    trigger: Trigger | None = None  # That hooks use.
    package: str = ""  # The package that we wrote it for. Only sessions that were started there can break it.
    read_until: str = ""  # With a detector that has `cited` messages: no model has read a later session.


class CheckedRule(Struct, frozen=True, kw_only=True):
    """A check, with the rule that it is for."""

    id: str
    check: Check
    origin: CheckOrigin
    measured: MeasuredRule | None  # None if the check's words match no memory.
    path: str
    line: int
    since: str = ""  # When the rule first appeared, if that is known.
    check_place: tuple[str, int] | None = None  # The file and the line of a check that a person wrote.
    is_confirmed: bool = True
    is_enforced: bool = False


class Observation(Struct, frozen=True, array_like=True, gc=False):
    """What one session shows of one rule."""

    session: str
    family: str  # It and its forks are one.
    agent: str
    start: str
    end: str
    opportunities: int
    failures: int
    evidence: tuple[Evidence, ...]
    package: str = ""  # That the session was started in.


class Sample(Struct, frozen=True):
    """How often a rule failed in some sessions, such as those before it was written."""

    sessions: int = 0  # Independent ones, with an opportunity.
    opportunities: int = 0
    failures: int = 0
    failed_sessions: int = 0
    rate: float = 0
    low: float = 0  # The 95% interval.
    high: float = 1


class DayCount(Struct, frozen=True):
    """One day of a rule's timeline."""

    day: str
    opportunities: int
    failures: int


class Verdict(Struct, frozen=True):
    """Whether one rule has worked, with the counts that say so."""

    memory: Memory
    verdict: VerdictKind
    reason: str
    rung: EnforcementLevel
    watch: Detector
    since: str = ""
    rung_since: str = ""
    per: Literal["opportunity", "session"] = "session"
    before: Sample = Sample()
    after: Sample = Sample()
    interval: tuple[float, float] | None = None  # At 95%, for the rate after less the rate before.
    evidence: tuple[Evidence, ...] = ()  # The failures after.
    timeline: tuple[DayCount, ...] = ()


class Measurement(Struct, frozen=True):
    """The result of `dreaming measure`."""

    sessions: int
    verdicts: tuple[Verdict, ...]
    counts: dict[str, int]
    warnings: tuple[str, ...]
    incomplete: tuple[str, ...] = ()  # Files of memory that could not be read or parsed.
    caveat: str = CAVEAT
    adherence: tuple[Adherence, ...] = ()  # The most broken rule first.
    unchecked: tuple[UncheckedRule, ...] = ()
    unread_rules: int = 0  # The memories that no model has read for rules yet.


class BlockedCall(Struct, frozen=True):
    """A past call that a guard would have stopped."""

    at: str
    session: str
    call: str
    harmless: bool  # It worked, and nobody objected.


class GuardPreview(Struct, frozen=True):
    """What a guard on a rule would do, and what it would have done in the past."""

    rule: str
    place: str  # As FILE:LINE.
    checks: tuple[Check, ...]
    blocks: tuple[BlockedCall, ...]
    sessions: int
    warnings: tuple[str, ...] = ()


class BacktestNight(Struct, frozen=True):
    """What one replayed night would have done to memory."""

    at: str
    sessions: int  # The independent ones that it could see.
    added: tuple[str, ...]
    retired: tuple[str, ...]
    tokens: int  # Of memory, after it.


class BacktestHit(Struct, frozen=True):
    """One thing that was said, or guessed wrong, again and again."""

    text: str
    kind: Literal["correction", "wrong-guess"]
    first_at: str
    repeats: int  # Sessions after the first.
    waiting: int  # Of those, the ones that began with a lesson in memory.
    waiting_since: str | None
    evidence: tuple[Evidence, ...]
    hindsight: bool = False  # A model drew the lesson from the whole history, and was not replayed.


class Backtest(Struct, frozen=True):
    """The result of `dreaming backtest`, which replays a history one night at a time."""

    project: str
    sessions: int
    repeats: int
    waiting: int
    tokens: int  # Of memory at the end.
    tokens_loaded: int  # Over all sessions.
    lessons: tuple[BacktestHit, ...]
    nights: tuple[BacktestNight, ...]
    warnings: tuple[str, ...] = ()
    caveat: str = "This shows that a lesson would have been ready, and not that the agent would have obeyed it."
