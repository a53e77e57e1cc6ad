"""The changes that would write lessons down, and the record of what was done."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from dreaming.records.actions import Repair
from dreaming.records.calls import Charge, Estimate, Failure, Request
from dreaming.records.checks import Check
from dreaming.records.findings import Finding, PassReport
from dreaming.records.lessons import Skipped, WebSource
from dreaming.records.memories import Memory, MemoryType
from dreaming.records.routines import RoutineUse, SkillFiles
from dreaming.records.signals import Evidence, Recurring, short_id
from dreaming.records.slimming import Cut, LoadedFile
from dreaming.records.times import day_of
from dreaming.records.trail import Anomaly, Breaker, Decision, DiscardCode, Gate
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import BlockedCall, EnforcementLevel

# What a change does to memory.
Op = Literal[
    "add", "update", "merge", "supersede", "verify", "contest", "archive", "move", "summarize", "fix-index", "escalate"
]
# What a change is: something learned, a skill for a prompt that is typed again and again, or upkeep of memory.
Kind = Literal["lesson", "routine", "fix"]

Status = Literal["pending", "dwelling", "applied", "rejected", "discarded", "undone"]
OPEN: tuple[Status, ...] = ("pending", "dwelling")
REFUSED: tuple[Status, ...] = ("rejected", "undone")  # A person said no.
# The command that a line of history records.
Act = Literal["run", "apply", "reject", "edit", "deepen", "undo", "reopen"]


class Change(Struct, frozen=True):
    """One thing to accept or reject.

    A new lesson uses little more than the first group of fields. Their names and order are public, and so are fixed.
    """

    # What a person sees.
    id: str
    op: Op
    status: Status
    store: str
    targets: tuple[str, ...]  # Ids of memories: first that of `memory_id`, and then those that it archives.
    text: str
    reason: str
    sessions: int  # How many independent sessions the evidence comes from.
    evidence: tuple[Evidence, ...]
    diff: str = ""
    title: str = ""
    type: MemoryType = "feedback"
    tokens: int = 0  # How many tokens it adds to always-loaded text. It may be negative.

    # For a change to existing memory.
    retires: tuple[Memory, ...] = ()  # The memories that it archives.
    revises: Memory | None = None  # The memory that it edits in place.
    keeps: Memory | None = None  # In a merge, the memory that stays untouched while its copies are archived.
    repair: Repair | None = None  # A mechanical edit, such as a new path in the place of an old one.
    finding: str = ""  # The kind of finding that it fixes.
    by_hand: bool = False  # True if it must be applied by a person, and never by `auto`.
    summary: str = ""  # A new line for the index, when it revises a note.
    report: bool = False  # True if there is nothing to write, so that applying it only marks it as read.

    # Where it came from, and what became of it.
    run: str = ""  # The id of the run that proposed it.
    project: str = ""  # The project's root.
    proposed_at: str = ""
    decided_at: str = ""
    comment: str = ""  # Why it was rejected or discarded, or what to look into.
    deepen: bool = False  # A person asked the next model run to look into it.
    author: str = ""  # The model or agent that worded it, if one did.
    confidence: float = 0  # The author's own, up to 10.
    trigger: Trigger | None = None  # When hooks should show the lesson.
    sources: tuple[WebSource, ...] = ()

    # For `move`, `summarize` and the command `convert`.
    scope: str = ""  # The part of the store that it writes to, or moves memories to.
    moves: tuple[Memory, ...] = ()  # The memories that it moves.
    copies: Memory | None = None  # The memory of another store that it is a copy of.
    sums: tuple[Memory, ...] = ()  # The memories that it is a summary of.

    # For `auto`.
    due_at: str = ""  # When it will be written, unless a person rejects it first.
    batch: str = ""  # The id of the run that let it go ahead with nobody watching.
    code: DiscardCode = ""  # Why it was discarded.

    mirrors: tuple[str, ...] = ()  # Other agents' instruction files, in which the same edit is made.

    # For a rule that is enforced.
    guard: bool = False  # True if hooks block the calls that its trigger fires on.
    rung: EnforcementLevel | None = None  # How firmly an `escalate` makes the rule be enforced.
    blocks: tuple[BlockedCall, ...] = ()  # Every past call that a guard would have stopped.

    # The note that an `escalate` has put into an instruction file. The note stays until that file is committed.
    promotes: Memory | None = None

    # For a lesson that is narrower or wider than its project.
    package: str = ""  # The only package that it holds in, such as "apps/web".
    projects: tuple[str, ...] = ()  # For a lesson that every project will load, the roots of those that asked for it.

    # With `guard`, the checks that hooks enforce from now on. Without, the checks that hooks stop enforcing.
    checks: tuple[Check, ...] = ()

    kind: Kind = "lesson"
    skill: SkillFiles | None = None  # For a routine.
    cut: Cut | None = None  # For a change of `slim`. Its `targets` are the rules that leave the file.
    is_verbatim: bool = False  # A person laid out its text, so a file gets those lines as they are.

    def __post_init__(self) -> None:
        if self.finding:  # An older ledger has fixes with no `kind`.
            force_setattr(self, "kind", "fix")

    @property
    def is_of_whole_files(self) -> bool:
        """Whether it writes a skill or moves a section, and so is not about single memories of a store."""
        return bool(self.skill or self.cut)

    @property
    def memory_id(self) -> str:
        """The id of the memory that it writes or reports on."""
        return self.targets[0]

    @property
    def edits_files(self) -> bool:
        """Whether applying it writes to a store. A reminder or a guard is in the ledger alone."""
        return not self.report and self.rung not in ("reminder", "guard")

    @property
    def is_open(self) -> bool:
        """Whether it has yet to be decided."""
        return self.status in OPEN

    @property
    def is_by_command(self) -> bool:
        """Whether a person gave it with `remember` or `forget`, and no run proposed it."""
        return not self.run

    @property
    def stamp(self) -> str:
        """A digest that changes when a decision on the change would mean something else.

        It leaves out the diff, which may shift as other changes are applied.
        """
        memories = [(memory.store, memory.id, memory.text) for memory in self.rests_on]
        state = (self.status, self.decided_at, self.deepen, self.comment)
        return short_id(
            repr((state, self.op, self.store, self.text, self.checks or self.trigger, self.repair, memories))
        )

    @property
    def day(self) -> str:
        """The date on which it was decided, or else proposed."""
        return day_of(self.decided_at or self.proposed_at)

    @property
    def adds(self) -> bool:
        """Whether it writes a new memory."""
        if self.report or self.op == "archive" or self.is_of_whole_files:
            return False
        return not (self.revises or self.keeps or self.repair or self.moves)

    @property
    def has_wording(self) -> bool:
        """Whether it writes its text, which a person may then reword."""
        if self.report or self.keeps or self.repair or self.cut:
            return False
        return self.op not in ("archive", "verify", "move")

    def answers_to(self, name: str) -> bool:
        """Return whether a person who types this name means this change: four or more characters of its id will do."""
        return len(name) >= 4 and self.id.startswith(name)

    @property
    def to_deepen(self) -> bool:
        """Whether the next run with a model is to look into it."""
        return self.deepen and self.is_open

    @property
    def stores(self) -> set[str]:
        """The stores that it writes to, or rests on."""
        return {self.store, *self.mirrors, *(memory.store for memory in self.rests_on)}

    @property
    def rests_on(self) -> tuple[Memory, ...]:
        """The memories that must still be as they were, for the change to hold."""
        if self.keeps:
            return (self.keeps, *self.touched)
        return self.touched

    @property
    def touched(self) -> tuple[Memory, ...]:
        """The memories that it edits, moves or archives."""
        if self.revises:
            return (self.revises, *self.moves, *self.retires)
        return (*self.moves, *self.retires)


class Dream(Struct, frozen=True):
    """What a store's own log calls a dream: those changes of one run that are applied on one day.

    A store backs itself up once for them, and logs them once.
    """

    run: str  # The run's id.
    at: str  # When the first change was applied, in UTC.
    local: str  # The same time, on the user's clock.
    project: str  # The project's root.
    claude: str  # The path of Claude Code's own folder.
    vault: str  # The path of the project's vault.
    sessions: int  # How many sessions the run read.
    proposed: int  # How many changes it proposed.
    proposal: str = ""  # The path of the file that listed them, if one did.
    is_nap: bool = False  # Its run kept to the project's own levels, so a whole dream is still due.
    rationales: tuple[tuple[str, str], ...] = ()  # Each is a store, and what a model made of that store as a whole.


class Placement(Struct, frozen=True):
    """Where a run meant a lesson to go, before a person sent it somewhere else. The fields are those of `Change`."""

    project: str
    store: str
    scope: str
    mirrors: tuple[str, ...]


class Proposal(Struct, frozen=True):
    """A change, with what the ledger needs to recognise it and to write it safely."""

    change: Change
    project_key: str
    key: str  # What the change is about. The same lesson has the same key in a later run.
    score: float  # Its rank among the changes of its run, the highest first.
    seen: dict[str, str] = {}  # By path, the hash of each file when the change was planned.
    edited: bool = False  # A person chose the wording, so later runs keep it.
    dream: Dream | None = None  # It is set when the change is applied.
    base_commit: str = ""  # The commit that was checked out when the change was applied, in a git repository.
    planned: Placement | None = None  # It is set if a person chose another place.
    reopened: bool = False  # A person brought it back after a run had discarded it, so later runs leave it open.


class FileEdit(Struct, frozen=True):
    """One file before and after. None is a file that does not exist."""

    path: str
    before: bytes | None
    after: bytes | None
    shared: bool = False  # The file holds many memories, so its lines stand on their own.
    # How the file's own tools keep writers apart: by a lock on a log that only grows, or by a lock file beside it.
    guard: Literal["", "log", "lock-file"] = ""
    role: Literal["memory", "backup", "record"] = "memory"
    mode: int | None = None  # For a copy, that of its source.


class PostWriteAction(Struct, frozen=True):
    """What a store needs after a write, outside its memory: a commit of some files, or a cache removed."""

    action: Literal["commit", "clear"]
    folder: str
    files: tuple[str, ...] = ()


class AppliedChange(Struct, frozen=True):
    """An applied change, with what it takes to undo it."""

    change: Change
    edits: tuple[FileEdit, ...]
    dream: Dream | None = None


class Run(Struct, frozen=True):
    """The result of `dreaming run`, for one project or for several."""

    run: str  # Its id.
    sessions: int
    warnings: tuple[str, ...]
    changes: tuple[Change, ...]
    new: int  # How many of the changes this run proposed.
    net_tokens: int  # The effect of the open changes on always-loaded text.
    set_aside: tuple[Skipped, ...] = ()  # The lessons that did not become changes as they stood.
    findings: tuple[Finding, ...] = ()
    passes: tuple[PassReport, ...] = ()
    estimate: Estimate = Estimate()
    calls: tuple[Charge, ...] = ()
    failures: tuple[Failure, ...] = ()
    dry_run: bool = False
    requests: tuple[Request, ...] = ()  # What a dry run would have sent.
    incomplete: tuple[str, ...] = ()  # Files of memory that could not be read or parsed.
    gate: Gate | None = None  # The gate, the breaker and the decisions are for the modes `auto` and `shadow`.
    breaker: Breaker | None = None
    decisions: tuple[Decision, ...] = ()
    verdicts: dict[str, int] = {}  # The number of memories with each verdict.
    spikes: tuple[Anomaly, ...] = ()
    recurring: tuple[Recurring, ...] = ()  # Said often, and not yet a lesson.
    model: str = ""  # The name of the model that read the history, if one did.
    routines: tuple[RoutineUse, ...] = ()  # Whether the skills that were written for routines are used.
    loaded: tuple[LoadedFile, ...] = ()  # From `slim`: the instruction files that go into every session.


class Delivery(Struct, frozen=True):
    """Whether one agent gets the lessons that were just written to one store."""

    agent: str
    store: str
    place: str  # The file that it would have to load, from the project's root if it is under that.
    # "loaded": the agent loads it as a session starts. "on demand": only when the work calls for it.
    # "hook": our hooks pass it on. "missing": the agent never gets it.
    how: Literal["loaded", "on demand", "hook", "missing"]
    # In a new worktree, if that is different: a file of the checkout gets there only by being committed.
    in_worktrees: Literal["", "hook", "missing"] = ""


class Entry(Struct, frozen=True):
    """One line of `dreaming log`: a run, or a decision on some changes."""

    id: str
    act: Act
    at: str
    changes: tuple[Change, ...]
    files: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    calls: tuple[Charge, ...] = ()
    deliveries: tuple[Delivery, ...] = ()  # Given by the apply itself, and not by the log.


class Explanation(Struct, frozen=True):
    """Where a memory came from."""

    changes: tuple[Change, ...]
    memories: tuple[Memory, ...]  # Matches that no change of ours wrote.
    warnings: tuple[str, ...] = ()
