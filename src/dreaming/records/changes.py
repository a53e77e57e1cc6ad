"""Lessons, the changes that would write them down, and the record of what was done."""

import re
from typing import Literal

from msgspec import Struct

from dreaming.records.answers import Choice, Stance
from dreaming.records.calls import Charge, Estimate, Failure, Request
from dreaming.records.memories import Memory, MemoryType
from dreaming.records.signals import Evidence
from dreaming.records.triggers import Trigger

Op = Literal["add", "update", "merge", "supersede", "verify", "contest", "archive", "escalate"]
Status = Literal["pending", "applied", "rejected", "discarded", "undone"]
Act = Literal["run", "apply", "reject", "edit", "deepen", "undo"]


class Source(Struct, frozen=True):
    """A web page that a model named."""

    url: str
    stance: Stance | Literal["unverified"] = "unverified"


class Ruling(Struct, frozen=True):
    """A model's choice of what to do about existing memories, after its checks."""

    op: Choice
    targets: tuple[Memory, ...] = ()  # As they were then.
    reason: str = ""
    text: str = ""
    summary: str = ""


class Lesson(Struct, frozen=True):
    key: str  # Stays the same while the evidence grows.
    title: str
    when: str  # May be empty, when `do` holds its own condition or has none.
    do: str  # Empty when people only reported a lapse: that can back a written rule, but never makes one.
    because: str
    evidence: tuple[Evidence, ...]
    score: float
    type: MemoryType = "feedback"
    terms: tuple[str, ...] = ()  # What any other wording of it must mention.
    missing: str = ""  # A path that it says does not exist.
    author: str = ""  # The model or agent that worded it. Local rules leave this and the rest alone.
    confidence: float = 0
    trigger: Trigger | None = None
    sources: tuple[Source, ...] = ()
    confirmed: bool = False  # Mining found it too, as a wrong guess.
    ruling: Ruling | None = None  # None until it has been held against memory.

    @property
    def text(self) -> str:
        return f"{self.when}: {self.do}" if self.when and self.do else self.do[:1].upper() + self.do[1:]


def split_situation(text: str) -> tuple[str, str]:
    """A lesson's text as its `when`, if it has one, and its `do`."""
    match = re.fullmatch(r"((?:When|Before|After) [^:]{1,60}): (.+)", text)
    return (match[1], match[2]) if match else ("", text)


class Change(Struct, frozen=True):
    """One thing to accept or reject."""

    id: str
    op: Op
    status: Status
    store: str
    targets: tuple[str, ...]  # The memory that it writes or reports on, then any that it retires.
    text: str
    reason: str
    sessions: int
    evidence: tuple[Evidence, ...]
    diff: str = ""
    title: str = ""
    type: MemoryType = "feedback"
    tokens: int = 0  # Its effect on always-loaded text.
    retires: tuple[Memory, ...] = ()  # The memories that it archives.
    revises: Memory | None = None  # The memory that it edits in place.
    summary: str = ""  # A new line for the index, when it revises a note.
    report: bool = False  # There is nothing to write: applying it only marks it as read.
    run: str = ""
    project: str = ""
    proposed_at: str = ""
    decided_at: str = ""
    comment: str = ""  # Why it was rejected or discarded, or what to look into.
    deepen: bool = False  # A person asked the next model run to look into it.
    author: str = ""  # The model or agent that worded it, if one did.
    confidence: float = 0  # The author's own, up to 10.
    trigger: Trigger | None = None
    sources: tuple[Source, ...] = ()

    @property
    def adds(self) -> bool:
        """Whether it writes a new memory."""
        return not (self.report or self.revises or self.op == "archive")

    @property
    def has_wording(self) -> bool:
        """Whether it writes its text, which a person may then reword."""
        return not self.report and self.op not in ("archive", "verify")

    @property
    def to_deepen(self) -> bool:
        return self.deepen and self.status == "pending"

    @property
    def touched(self) -> tuple[Memory, ...]:
        return (self.revises, *self.retires) if self.revises else self.retires


class Proposal(Struct, frozen=True):
    """A change, with what the ledger needs to recognise it and to write it safely."""

    change: Change
    project_key: str
    key: str
    score: float
    seen: dict[str, str] = {}  # The hash of each file when the change was planned.
    edited: bool = False  # A person chose the wording, so later runs keep it.


class Edit(Struct, frozen=True):
    """One file before and after. None is a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None
    shared: bool = False  # The file holds many memories, so its lines stand on their own.


class Step(Struct, frozen=True):
    """An applied change, with what it takes to undo it."""

    change: Change
    edits: tuple[Edit, ...]


class Aside(Struct, frozen=True):
    """A lesson or edit of a model's that became no change, or not as it stood."""

    title: str
    status: Literal["refused", "reworded", "waiting", "known"]
    reason: str


class Drawn(Struct, frozen=True):
    """What reflection made of one project."""

    lessons: tuple[Lesson, ...]  # Best first.
    asides: tuple[Aside, ...] = ()
    touched: frozenset[str] = frozenset()  # The keys that a model had something new to say about.


class Run(Struct, frozen=True):
    """The result of a dream."""

    run: str
    sessions: int
    warnings: tuple[str, ...]
    changes: tuple[Change, ...]
    new: int  # How many of the changes this run proposed.
    net_tokens: int  # The effect of the open changes on always-loaded text.
    set_aside: tuple[Aside, ...] = ()
    estimate: Estimate = Estimate()
    calls: tuple[Charge, ...] = ()
    failures: tuple[Failure, ...] = ()
    dry_run: bool = False
    requests: tuple[Request, ...] = ()  # What a dry run would have sent.


class Entry(Struct, frozen=True):
    """One line of history."""

    id: str
    act: Act
    at: str
    changes: tuple[Change, ...]
    files: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    calls: tuple[Charge, ...] = ()


class Explanation(Struct, frozen=True):
    """Where a memory came from."""

    changes: tuple[Change, ...]
    memories: tuple[Memory, ...]  # Matches that no change of ours wrote.
    warnings: tuple[str, ...] = ()
