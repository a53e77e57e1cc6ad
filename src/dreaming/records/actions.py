"""What is to be done about a lesson or a finding: one class for each action, with only the fields that it needs.

A model's actions are stored with its lessons, under these tags and field names.
"""

from typing import Literal

from msgspec import Struct, field

from dreaming.records.checks import Check
from dreaming.records.memories import Memory
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import BlockedCall, EnforcementLevel


class Repair(Struct, frozen=True):
    """A mechanical edit of a memory, of a line of an index, or of a level's block."""

    action: Literal[
        "swap",
        "list",
        "unlist",
        "list-once",
        "reword",
        "spill",
        "heal",
        "describe",
        "drop-comments",  # Remove the comments that use up the room in an always-loaded file.
        "rescore",  # Give an entry another importance.
        "vouch",  # Record that a fact's claim of status has been checked.
        "sight",  # Record that a project has found a fact to be fit for the top level.
        "pin",  # Mark a note as never to be changed.
        "unpin",
        "import",  # Add a line to an instruction file that loads another file.
    ]
    store: str
    name: str = ""  # Of the memory, or the level.
    swaps: tuple[tuple[str, str], ...] = ()  # Each an old name and its new one.
    text: str = ""
    scope: str = ""  # The level of the fact that is vouched for or sighted.
    importance: int = 0  # For a `rescore`.


class _Action(Struct, frozen=True, tag_field="op", kw_only=True):
    targets: tuple[Memory, ...] = ()  # The memories that it is about, as they were when it was chosen.
    reason: str = ""
    needs_a_person: bool = field(default=False, name="judged")  # Rules made a call that only a person may confirm.
    # Only in older ledgers: it names a person's own text too loosely to be carried out.
    is_imprecise: bool = field(default=False, name="report")

    @property
    def op(self) -> str:
        """The `op` of the change that carries it out."""
        return str(self.__struct_config__.tag)

    @property
    def rests_on(self) -> tuple[Memory, ...]:
        """The memories that must still be as they were, for the action to hold."""
        return self.targets


class Add(_Action, frozen=True, tag="add"):
    """Write the lesson as a new memory."""


class Known(_Action, frozen=True, tag="known"):
    """Write nothing: memory has the lesson already, in the target if there is one."""


class Verify(_Action, frozen=True, tag="verify"):
    """Record that the target still holds."""


class Contest(_Action, frozen=True, tag="contest"):
    """Mark the target as in doubt, with the reason."""


class Archive(_Action, frozen=True, tag="archive"):
    """Take the targets out of use."""


class Rewrite(_Action, frozen=True, kw_only=True):
    """What the actions that bring new words have in common."""

    text: str = ""
    summary: str = ""  # A new line for the index.


class Update(Rewrite, frozen=True, tag="update"):
    """Give the target this text."""


class Merge(Rewrite, frozen=True, tag="merge"):
    """Give the first target this text, and archive the others."""


class Supersede(Rewrite, frozen=True, tag="supersede"):
    """Write a new memory, with this text or else the lesson's, and archive the targets."""


class Summarize(Rewrite, frozen=True, tag="summarize"):
    """Write a new memory that sums up the targets, which stay."""


class GiveWay(_Action, frozen=True, tag="give-way", kw_only=True):
    """Archive the targets in favour of another memory, which stays as it is."""

    keeps: Memory
    because: Literal["same", "newer"]

    @property
    def op(self) -> str:
        return "merge" if self.because == "same" else "supersede"

    @property
    def rests_on(self) -> tuple[Memory, ...]:
        return (*self.targets, self.keeps)


class Move(_Action, frozen=True, tag="move", kw_only=True):
    """Take the targets to another store, or else to another part of their own."""

    store: str = ""
    scope: str = ""


class Mend(_Action, frozen=True, tag="mend", kw_only=True):
    """Make a mechanical edit: of the target if there is one, and otherwise of an index or a level."""

    repair: Repair

    @property
    def op(self) -> str:
        return "update" if self.targets else "fix-index"


class Escalate(_Action, frozen=True, tag="escalate", kw_only=True):
    """Raise the target, which the agent ignores, to a level that is harder to ignore."""

    level: EnforcementLevel
    text: str
    trigger: Trigger | None = None  # For the hook of a reminder or a guard.
    blocks: tuple[BlockedCall, ...] = ()  # Every past call that a guard would have stopped.
    checks: tuple[Check, ...] = ()  # That a guard enforces, in the place of a trigger.


# The actions that `planning/revisions.py` carries out.
Revision = Verify | Contest | Archive | Update | Merge | Supersede | Summarize | GiveWay | Move | Mend
Action = Add | Known | Escalate | Revision
