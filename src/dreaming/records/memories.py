"""What agents already remember."""

from typing import Literal

from msgspec import Struct

MemoryType = Literal["user", "feedback", "project", "reference"]


class Memory(Struct, frozen=True, omit_defaults=True):
    """A note, or one rule of an instruction file."""

    id: str  # Unique in its store: a file name, or a digest of the rule.
    store: str  # As FORMAT:PATH.
    text: str
    kind: Literal["note", "lesson", "rule"] = "rule"  # A lesson is a line of our block; a rule is hand-written.
    title: str = ""  # For a rule, the heading above it.
    summary: str = ""
    path: str = ""  # Given when it is not the store's own path.
    line: int = 1
    type: str = ""
    written: str = ""  # The date of its latest wording, if it says.

    @property
    def file(self) -> str:
        return self.path or self.store.partition(":")[2]


class Contents(Struct, frozen=True):
    memories: tuple[Memory, ...] = ()
    warnings: tuple[str, ...] = ()
