"""What agents already remember."""

import os
import re
from typing import Literal

from msgspec import Struct

MemoryType = Literal["user", "feedback", "project", "reference"]

_GIST = 300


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

    @property
    def place(self) -> str:
        name = os.path.basename(self.file)
        return name if self.kind == "note" else f"{name}:{self.line}"

    @property
    def gist(self) -> str:
        """The whole of what it asks, if that is one short thing. Only then can one line stand in for it."""
        parts = [part for part in self.text.split("\n\n") if not re.match(r"\*\*(?:Why|How to apply):|#[^\n]*\Z", part)]
        single = len(parts) == 1 and len(parts[0]) <= _GIST and not re.search(r"\n\s*[-*] ", parts[0])
        return " ".join(parts[0].split()) if single and self.kind != "rule" else ""


class Contents(Struct, frozen=True):
    memories: tuple[Memory, ...] = ()
    warnings: tuple[str, ...] = ()
