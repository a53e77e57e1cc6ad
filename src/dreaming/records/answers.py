"""What a model, or an agent that reasoned by itself, answers. Nothing in it has been checked yet."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from dreaming.records.memories import MemoryType
from dreaming.records.triggers import Trigger

Choice = Literal["add", "drop", "verify", "update", "supersede", "merge", "contest", "archive", "summarize", "known"]
CurationOp = Literal[
    "describe", "archive", "merge", "move", "update", "contest", "rescore", "verify", "summarize", "distil"
]
Stance = Literal["supports", "contradicts", "neutral"]


class SuggestedLesson(Struct, frozen=True):
    """A lesson as a model words it, citing the signals that show it."""

    title: str
    do: str
    confidence: Annotated[float, Meta(ge=1, le=10)]
    signals: tuple[str, ...]  # The clearest first.
    when: str = ""
    because: str = ""
    type: MemoryType | None = None
    trigger: Trigger | None = None
    sources: tuple[str, ...] = ()
    known: str | None = None  # What says it already. Empty if nothing does, and None if the answer did not look.


class SuggestedEdit(Struct, frozen=True):
    """What should become of some lessons, or of some memories."""

    op: Choice
    targets: tuple[str, ...] = ()
    reason: str = ""
    lessons: tuple[int, ...] = ()  # Counted from 1. Several are one lesson in different words.
    signals: tuple[str, ...] = ()
    text: str = ""
    summary: str = ""


class CurationEdit(Struct, frozen=True):
    """What should become of a memory or a level that was put up for review."""

    op: CurationOp
    targets: tuple[str, ...] = ()
    reason: str = ""
    level: str = ""
    text: str = ""
    summary: str = ""
    cause: str = ""
    remedy: str = ""
    importance: int = 0


class CurationAnswer(Struct, frozen=True):
    """The answer to one sheet of questions about existing memory."""

    edits: tuple[CurationEdit, ...] = ()
    rationale: str = ""
    sheet: str = ""  # The id of the sheet. Only an agent has to give it.


class Answer(Struct, frozen=True):
    """The answer to one request. Each kind of request asks for only some of the fields."""

    lessons: tuple[SuggestedLesson, ...] = ()
    edits: tuple[SuggestedEdit, ...] = ()
    stance: Stance | None = None  # Of a web page towards a lesson.
    score: Annotated[float, Meta(ge=0, le=10)] = 0  # Of an agent's work on a task.
    curation: tuple[CurationAnswer, ...] = ()  # An agent's answers to the sheets that `mine` gave it.
