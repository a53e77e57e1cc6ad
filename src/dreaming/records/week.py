"""The person's week, with which the weekly report opens."""

from msgspec import Struct

from dreaming.records.changes import Change
from dreaming.records.health import Report
from dreaming.records.routines import RoutineUse
from dreaming.records.signals import Evidence


class Repeated(Struct, frozen=True):
    """Something that the person typed in the period, and in some other session too."""

    text: str
    is_routine: bool
    sessions: int  # In the period.
    sessions_ever: int
    evidence: tuple[Evidence, ...]  # Of the period.
    change: str = ""  # The id of an open change that would spare them the typing.


class BrokenRule(Struct, frozen=True):
    """A written rule that the agent did not keep in the period."""

    rule: str
    path: str
    line: int
    sessions: int
    evidence: tuple[Evidence, ...]


class RecurringFailure(Struct, frozen=True):
    """One error that the agent met in several sessions of the period."""

    call: str  # One of the calls that failed.
    error: str
    times: int
    sessions: int
    seconds: int  # From each failure to the next call of that tool that worked, added up.
    worked: str  # A call that succeeded in its place, if one is on record.
    evidence: tuple[Evidence, ...]


class NextStep(Struct, frozen=True):
    """The one thing to do next."""

    reason: str
    command: str = ""
    change: str = ""  # The id of the change that the command applies.


class Week(Struct, frozen=True, kw_only=True):
    """What one project's sessions show of a period."""

    project: str
    sessions: int
    messages: int  # That the person typed.
    repeated: tuple[Repeated, ...]
    broken: tuple[BrokenRule, ...]
    rules_measured: int  # How many rules there is a way to see a breach of.
    failures: tuple[RecurringFailure, ...]
    learned: tuple[Change, ...]  # The lessons and routines that were written in the period.
    routines: tuple[RoutineUse, ...]
    next: NextStep


class WeeklyReport(Report, frozen=True):
    """A report that opens with the person's week."""

    weeks: tuple[Week, ...] = ()  # One for each project that had sessions or lessons, the busiest first.
