"""What agents already remember."""

import os
import re
from typing import Literal

from msgspec import Struct

MemoryType = Literal["user", "feedback", "project", "reference"]

_GIST = 300
_IMPORTANT = 7


def link_key(name: str) -> str:
    """Links between notes ignore letter case, the extension, and how words are joined."""
    return re.sub(r"[-_ ]", "", name.strip().lower().removesuffix(".md"))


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
    created: str = ""
    name: str = ""  # By which other notes link to it, besides its file's.
    end: int = 0  # The last line of a rule.
    head: int = 0  # The lines of a note's frontmatter.
    anchors: bool = False  # It leads into other text, or is a table, so it cannot go by itself.
    lead: str = ""  # A digest of the label or item that it hangs under.
    pinned: bool = False
    importance: int = 0  # From 1 to 10, if it says.
    tags: tuple[str, ...] = ()
    cause: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        bare = re.sub(r"^(?:feedback|project|user|reference)[-_]", "", self.id)
        return (self.id, bare, self.name or self.id)

    def answers_to(self, link: str) -> bool:
        return link_key(link) in map(link_key, self.names)

    def resists(self, op: str) -> bool:
        """A pinned memory is never reworded or retired. An important one is retired only by a later one."""
        return (self.pinned and op != "verify") or (self.importance >= _IMPORTANT and op in ("archive", "merge"))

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


class Listing(Struct, frozen=True):
    """A line of an index."""

    path: str
    line: int
    target: str
    title: str
    hook: str
    there: bool  # What it points to exists.
    loads: bool  # The agent reads this far, or is pointed here.


class Defect(Struct, frozen=True):
    """Something that the format does not allow."""

    path: str
    line: int
    message: str


class Contents(Struct, frozen=True):
    memories: tuple[Memory, ...] = ()
    warnings: tuple[str, ...] = ()
    texts: dict[str, str] = {}  # Each file as it is, secrets included.
    defects: tuple[Defect, ...] = ()
    index: tuple[Listing, ...] | None = None  # None if the format has none.
    limit: int | None = None  # The bytes of its loaded file that the agent reads.
