"""What reflection makes of the evidence."""

import re
from typing import Literal

from msgspec import Struct, field

from dreaming.records.actions import Action
from dreaming.records.answers import Stance
from dreaming.records.calls import Estimate, Request
from dreaming.records.memories import Memory, MemoryType
from dreaming.records.signals import Evidence, Recurring, support
from dreaming.records.triggers import Trigger

# A situation and then what to do in it, as in "Before a release: run the linter".
_SITUATION_AND_ADVICE = re.compile(r"((?:When|Before|After) [^:]{1,60}): (.+)")


class WebSource(Struct, frozen=True):
    """A web page that a model named."""

    url: str
    stance: Stance | Literal["unverified"] = "unverified"


class Lesson(Struct, frozen=True):
    """Something to remember, or an edit of memory, with its evidence. Planning turns it into a change."""

    key: str  # Stays the same while the evidence grows.
    title: str
    when: str  # May be empty, when `do` holds its own condition or has none.
    do: str  # Empty for an edit of memory that stands on no lesson.
    because: str
    evidence: tuple[Evidence, ...]  # Oldest first.
    score: float
    type: MemoryType = "feedback"
    terms: tuple[str, ...] = ()  # What any other wording of it must mention.
    missing: str = ""  # A path that it says does not exist.
    author: str = ""  # The model or agent that worded it. Local rules leave this and the rest alone.
    confidence: float = 0
    trigger: Trigger | None = None
    sources: tuple[WebSource, ...] = ()
    confirmed: bool = False  # Mining found it too, as a wrong guess.
    action: Action | None = field(default=None, name="ruling")  # None until it has been held against memory.
    finding: str = ""  # The kind of finding that it fixes.
    scope: str = ""  # The level that it was noted at, if it comes from a file.
    clearest: str = ""  # The mark of the quote that shows it best.
    replacement: str = ""  # The path or command that it says works. It must exist.
    withdrawn: str = ""  # Why it no longer holds, if the person has taken it back.
    written_in: Memory | None = None  # The memory in which a model saw it stated already.

    @property
    def text(self) -> str:
        """The lesson as one sentence."""
        if self.when and self.do:
            return f"{self.when}: {self.do}"
        return self.do

    @property
    def quotes(self) -> tuple[Evidence, ...]:
        """The evidence as it is shown: the clearest first, and the rest by time."""
        return tuple(sorted(self.evidence, key=lambda item: item.mark != self.clearest))


def composite(confidence: float, backing: int, grounding: float, diversity: float) -> float:
    """Return the score that lessons are ranked by. It is that of Etienne, the system behind the `skills` format.

    `backing` is a count, and the others run up to 1.
    """
    return 0.30 * confidence + 0.25 * min(1, backing / 5) + 0.25 * max(0, grounding) + 0.20 * diversity


def split_situation(text: str) -> tuple[str, str]:
    """Return a lesson's text as its `when`, which is "" if it has none, and its `do`."""
    match = _SITUATION_AND_ADVICE.fullmatch(text)
    if match:
        return match[1], match[2]
    return "", text


class Skipped(Struct, frozen=True):
    """A lesson or edit of a model's that became no change, or not as it stood."""

    title: str
    status: Literal["refused", "reworded", "waiting", "known"]
    reason: str
    text: str = ""
    sessions: int = 0
    evidence: tuple[Evidence, ...] = ()


def set_aside(lesson: Lesson, status: Literal["waiting", "known"], reason: str) -> Skipped:
    """Return the record of a lesson that becomes no change."""
    return Skipped(
        title=lesson.title,
        status=status,
        reason=reason,
        text=lesson.text,
        sessions=support(lesson.evidence),
        evidence=lesson.quotes,
    )


class ReflectionResult(Struct, frozen=True):
    """What reflection made of one project."""

    lessons: tuple[Lesson, ...]  # Best first.
    skipped: tuple[Skipped, ...] = ()
    touched: frozenset[str] = frozenset()  # The keys that a model had something new to say about.
    recurring: tuple[Recurring, ...] = ()
    is_whole: bool = False  # It has all that local rules find in the whole history.
    estimate: Estimate = Estimate()  # Of the calls to a model.
    requests: tuple[Request, ...] = ()  # What a dry run would have sent.
