"""What every memory format provides."""

from collections.abc import Collection
from pathlib import Path
from typing import Protocol

from dreaming.files import Draft
from dreaming.records.changes import Change, Op
from dreaming.records.lessons import Repair
from dreaming.records.memories import Contents, Memory


class Store(Protocol):
    name: str  # As FORMAT:PATH.
    loaded: Path  # The file that the agent loads into every session.

    def load(self, draft: Draft) -> Contents:
        """Every memory. A file that cannot be read is a warning."""

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        """The id that the change's text would get here."""

    def add(self, change: Change, draft: Draft) -> None:
        """Draft the change's text as the memory `change.targets[0]`, or raise DreamingError."""

    def can(self, op: Op, memory: Memory) -> bool:
        """Whether this format has a way to do that to this memory."""

    def revise(self, change: Change, draft: Draft) -> None:
        """Draft an update, merge, verify or contest of `change.revises` in place, or raise DreamingError."""

    def repair(self, repair: Repair, memory: Memory | None, draft: Draft) -> None:
        """Draft a mechanical edit of that memory or of the index, or raise DreamingError."""

    def archive(self, memory: Memory, draft: Draft) -> None:
        """Draft taking a memory out of use, or raise DreamingError."""
