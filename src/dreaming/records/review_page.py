"""What the review page shows, beyond what the commands do."""

from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from dreaming.records.changes import Change, Entry
from dreaming.records.contents import IndexLine
from dreaming.records.health import Tally
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.records.verdicts import Measurement

Reach = Literal["always", "on demand", "never"]
RuleGroup = Literal["broken", "kept", "unused", "uncounted"]


class RuleRow(Struct, frozen=True, kw_only=True):
    """One line of the table of rules kept and broken."""

    id: str
    rule: str
    path: str
    line: int
    label: str  # Such as "Often broken".
    tone: Literal["bad", "warn", "good", "plain"]
    group: RuleGroup
    kept: int = 0
    total: int = 0
    counts: str = ""  # Such as "Kept 49 of 83 times".
    remarks: tuple[str, ...] = ()  # Whole sentences.
    cases: int = 0  # How many breaches, or repeats, there are to look at.
    has_check: bool = False
    can_be_enforced: bool = False
    is_enforced: bool = False
    is_in_memory: bool = True  # If not, only the project's file of checks has it.


class MemoryRow(Struct, frozen=True):
    """One memory, with all that the page shows about it."""

    memory: Memory
    reach: Reach
    why: str  # Why it never loads, if it does not.
    history: tuple[Change, ...]  # Ours that led to it, oldest first.
    rules: tuple[RuleRow, ...]

    @property
    def stamp(self) -> str:
        """What a form calls the memory. It changes with the memory, so that a tab cannot act on what it never saw."""
        memory = self.memory
        state = (memory.store, memory.scope, memory.id, memory.line, memory.text, memory.summary, memory.pinned)
        return short_id(repr(state))


class LoadedSize(Struct, frozen=True):
    """What one store or file puts into every session."""

    path: str
    tokens: int
    cut: int  # Past where the agent stops reading.


class MemoryOverview(Struct, frozen=True):
    """All of one project's memory."""

    stores: dict[str, int]  # How many memories each has.
    items: tuple[MemoryRow, ...]
    playbooks: tuple[MemoryRow, ...]  # The lines of skills and commands. They are not listed, but can have findings.
    index: tuple[IndexLine, ...]
    agent: str  # The title of the agent that loads the most.
    weights: tuple[LoadedSize, ...]  # Of what that agent loads.
    budget: int  # Tokens of always-loaded text.
    file_budget: int  # The same, for one file.
    heavy_files: tuple[LoadedSize, ...]  # Those that are past that, whichever agent loads them.
    can_slim: bool  # The project has an instruction file of its own that always loads.
    measurement: Measurement
    rules: tuple[RuleRow, ...]  # The most broken first.
    watched: tuple[str, ...]  # Files and folders whose change outdates this.
    at: str


class PastEntry(Struct, frozen=True):
    """An entry of the log, with the changes that no later entry has decided otherwise."""

    entry: Entry
    standing: tuple[Change, ...]


class DaySummary(Struct, frozen=True):
    """What happened on one day of UTC."""

    day: str
    runs: int
    tally: Tally
    discarded: tuple[Change, ...]
    net_tokens: int
    usd: float
    problems: tuple[str, ...]
    entries: tuple[PastEntry, ...]

    def written_in(self, root: str) -> list[Change]:
        """Return the day's changes that still stand, and were applied with an edit inside a project's folder."""
        written = []
        for past in reversed(self.entries):
            if past.entry.act == "apply" and wrote_in(past.entry, root):
                written += [change for change in past.standing if change.project == root]
        return written


def wrote_in(entry: Entry, root: str) -> bool:
    """Return whether an entry of the log edited a file inside a folder."""
    return any(PurePath(file).is_relative_to(root) for file in entry.files)
