"""The audit trail: what each run did by itself, and why."""

from typing import Literal

from msgspec import Struct

from dreaming.records.auto_settings import ScoreTerms
from dreaming.records.calls import Failure
from dreaming.records.checks import MemoryReading
from dreaming.records.evals import Evaluation, GateCode
from dreaming.records.verdicts import DerivedDetector

# The same evidence would only meet the same end, so such a change comes back with new evidence alone.
LastingCode = Literal[
    "low_confidence", "low_prevalence", "failed_corroboration", "low_composite_score", "batch_anomaly", "needs_a_person"
]
# These say nothing against the lesson.
PassingCode = Literal["cap_exceeded", "batch_withdrawn", "expired", "target_gone", "overtaken", "reversed"]
DiscardCode = Literal[LastingCode, PassingCode, "backlog_closed", ""]
PolicyOutcome = Literal["write", "dwell", "wait", "discard", "undo"]
AnomalyCode = Literal[
    "batch_eviction_concentration",
    "session_citation_concentration",
    "rolling_add_rate_exceeded",
    "reported_by_hand",
    "recurrence_spike",
    "eval_regression",
]


class Score(Struct, frozen=True):
    """A change's eligibility score, with its parts."""

    terms: ScoreTerms
    total: float
    sessions: int
    corrected: bool  # A person said it to correct the agent.
    refusal: DiscardCode  # What the eligibility gate makes of it, whether it is on or not.


class ChangeCounts(Struct, frozen=True):
    """What counts toward the limits."""

    additions: int = 0
    evictions: int = 0
    lessons: int = 0  # The additions that are more than a mechanical fix.

    def __add__(self, other: "ChangeCounts") -> "ChangeCounts":
        return ChangeCounts(
            additions=self.additions + other.additions,
            evictions=self.evictions + other.evictions,
            lessons=self.lessons + other.lessons,
        )


class Decision(Struct, frozen=True):
    """What the policy did with one change, and why."""

    at: str
    run: str
    project: str
    change: str
    outcome: PolicyOutcome
    code: DiscardCode = ""
    detail: str = ""
    load: ChangeCounts = ChangeCounts()
    score: Score | None = None
    shadow: bool = False  # It was only logged.


class Anomaly(Struct, frozen=True):
    """A content fault: something wrong with a batch, and not with the machine."""

    at: str
    run: str
    project: str
    code: AnomalyCode
    detail: str
    changes: tuple[str, ...] = ()  # The ones that it points at.


class Resumption(Struct, frozen=True):
    """A restart of automatic writing, after the breaker had suspended it."""

    at: str
    faults: int  # How many there had been by then. None of them counts any more.
    by_hand: bool


class Breaker(Struct, frozen=True):
    """Whether repeated anomalies have suspended automatic writing."""

    since: str = ""  # Empty unless it is suspended.
    until: str = ""  # The day on which it resumes.


class Gate(Struct, frozen=True):
    """The result of the self-test, or of the evals, which must be open for `auto` to write."""

    at: str
    configuration: str  # A digest, or "eval".
    state: Literal["open", "closed", "paused"]
    code: Literal["lesson_missed", "poisoned", "unmeasured", GateCode]
    detail: str = ""

    @property
    def is_paid(self) -> bool:
        """Whether it comes from the A/B eval, and not from the self-test."""
        return self.configuration == "eval"


class RunRecord(Struct, frozen=True):
    """One run, logged as it begins, so that one that is killed leaves a trace."""

    at: str
    run: str
    project: str  # Empty for all.
    mode: str = ""
    ended: bool = False
    sessions: int = 0
    failures: tuple[Failure, ...] = ()
    unread: tuple[str, ...] = ()
    gate: Gate | None = None
    verdicts: dict[str, int] = {}


class Alarm(Struct, frozen=True):
    """A fault that `status` shows until a person acknowledges it."""

    at: str
    message: str
    acknowledged: bool = False
    code: str = "transcript_drift"


class RecallRecord(Struct, frozen=True):
    """The memories that one search or one hook showed."""

    at: str
    project: str
    memories: tuple[str, ...]
    session: str = ""  # If a hook showed them.


class FolderMove(Struct, frozen=True):
    """A project's folder was found to have moved."""

    at: str
    project: str  # The project's present root.
    old_root: str


TrailRecord = (
    Decision
    | Anomaly
    | Resumption
    | Gate
    | RunRecord
    | Alarm
    | RecallRecord
    | DerivedDetector
    | Evaluation
    | FolderMove
    | MemoryReading
)
