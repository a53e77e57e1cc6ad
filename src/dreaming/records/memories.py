"""The record of one memory: a note or a rule that an agent already has."""

import os
import re
from typing import Literal

from msgspec import Struct

from dreaming.records.links import link_key, linked_names, without_type
from dreaming.records.note_text import LABEL
from dreaming.records.triggers import Trigger

MemoryType = Literal["user", "feedback", "project", "reference"]

# The words that mark a memory as in doubt, as in "(contested)" or "**Contested:**".
_CONTESTED = re.compile(r"(?i)(?:\(|\*\*)contested\b")
# A paragraph that is only a heading, as in "## Deploys".
_HEADING = re.compile(r"#.*")
# An item of a list on a later line, as in "Steps:\n- tag".
_LIST_ITEM = re.compile(r"\n\s*[-*] ")

_MAX_GIST_LENGTH = 300
_HIGH_IMPORTANCE = 7


# For "- Rebase first." on line 7 of a CLAUDE.md, under "## Git", the store is "instructions:/shop/CLAUDE.md", the text
# is "Rebase first.", the title is "Git", and the line and the end are both 7.
# Each format fills in only the fields that it has. Their names and order are public, and so are fixed.
class Memory(Struct, frozen=True, omit_defaults=True):
    """A note, in a file of its own or as an entry of a log, or one rule of an instruction file."""

    # What it says.
    id: str  # Unique in its store: a file name, a slug, or a digest of the rule.
    store: str  # The store's name, as FORMAT:PATH.
    text: str
    # In an instruction file, a person wrote a "rule". We wrote a "lesson", between our two marker comments.
    kind: Literal["note", "lesson", "rule"] = "rule"
    title: str = ""  # For a rule, the heading above it.
    summary: str = ""  # A note's one-line description.

    # Where it is, and when it was written.
    path: str = ""  # Its file. It is empty if the store is that one file; `file` gives the path either way.
    line: int = 1
    type: str = ""  # The type that the note gives itself: a `MemoryType`, or any other word.
    written: str = ""  # The date of its latest wording, if the note has one.
    created: str = ""  # The date of its first wording, likewise.
    name: str = ""  # A second name by which other notes may link to it. The first is its id.
    end: int = 0  # The number of its last line, or 0 if it runs to the end of the file.
    head: int = 0  # How many lines of frontmatter come before a note's body.
    anchors: bool = False  # True if it introduces other text or is a table, and so cannot be removed by itself.
    lead: str = ""  # A digest of the label or the parent item that a rule is nested under.

    # How its store files it.
    pinned: bool = False  # A person has marked it as never to be changed.
    importance: int = 0  # From 1 to 10, or 0 if none is given.
    tags: tuple[str, ...] = ()
    cause: str = ""  # For a logged mistake, what the mistake was put down to.
    scope: str = ""  # The part of its store that holds it: a folder of a tree, a project's slug or a domain.
    hooked: bool = False  # Read it as `is_tree_fact`. It has nothing to do with agents' hooks.
    mentions: tuple[str, ...] = ()  # The memories that it names without a link.
    cited: bool = False  # Something in its store refers to it, and would dangle if it went.
    read_only: bool = False  # We may report on it, but not change it.

    # How far it is trusted.
    contested: bool = False  # The store's own flag. `in_dispute` also covers stores that have no such flag.
    successor: str = ""  # The name of the memory that has replaced it.
    confidence: float = 0  # From 1 to 10, in a store where confidence fades with time.
    uses: int = 0  # How often it has been confirmed.
    disputes: int = 0  # How often it has been contradicted.
    dwell_until: str = ""  # Until this time, no agent is shown it.
    sessions: tuple[str, ...] = ()  # The ids of the sessions that it was learned in.
    projects: tuple[str, ...] = ()  # The projects whose evidence makes it a global rule.
    verdict: Literal["", "good", "bad", "deepen"] = ""  # A rating that a person gave in the store's own interface.
    vouched: bool = False  # A person has checked that what it says is still so.
    trigger: Trigger | None = None  # When hooks should show it, in a store that can keep that.

    # Later additions, which come last so that the order above holds.
    files: tuple[str, ...] = ()  # The files that its store lists as its subject, from the project's root.
    writer: str = ""  # The agent or tool that logged it, in a store that has several writers.
    checked_on: str = ""  # The date on which a claim of status in it was last checked, in this wording or another.
    is_sighted: bool = False  # Its store has on record that its own project found it fit for the top level.

    @property
    def is_tree_fact(self) -> bool:
        """Whether it is a fact in a tree of folders. Its summary is then loaded in its `scope` and below."""
        return self.hooked

    @property
    def link(self) -> str:
        """The name to use in a link to it."""
        return self.name or self.id.removesuffix(".md")

    @property
    def links(self) -> tuple[str, ...]:
        """The names that it refers to, outside code."""
        text = self.text
        if self.is_tree_fact:
            text = f"{self.summary}\n{text}"
        return (*linked_names(text), *self.mentions)

    @property
    def names(self) -> tuple[str, ...]:
        """What a link may call it: its id, its id without a type in front, and its own name."""
        return (self.id, without_type(self.id), self.name or self.id)

    def answers_to(self, link: str) -> bool:
        """Return whether a link with this name leads to it."""
        return link_key(link) in map(link_key, self.names)

    def resists(self, op: str) -> bool:
        """Return whether a change with this `op` must leave it alone.

        A pinned memory is never reworded or retired. An important one may be superseded, but not archived or merged.
        """
        if self.pinned and op not in ("verify", "move"):
            return True
        return self.importance >= _HIGH_IMPORTANCE and op in ("archive", "merge")

    @property
    def in_dispute(self) -> bool:
        """Whether it is marked as contested, by its store's own flag or by the words that stand in for one."""
        return self.contested or bool(_CONTESTED.search(f"{self.summary} {self.text}"))

    @property
    def file(self) -> str:
        """The path of the file that holds it."""
        return self.path or self.store.partition(":")[2]

    @property
    def place(self) -> str:
        """Where a person would look for it: a note's id, or else FILE:LINE."""
        if self.kind == "note":
            return self.id
        return f"{os.path.basename(self.file)}:{self.line}"

    @property
    def first_paragraph(self) -> str:
        """Its first paragraph that is no heading, before any "Why" or "How to apply". With none, its summary."""
        before_labels = LABEL.split(self.text)[0]
        for paragraph in before_labels.split("\n\n"):
            if paragraph.strip() and not _HEADING.fullmatch(paragraph):
                return paragraph
        return self.summary

    @property
    def gist(self) -> str:
        """The note's text as one line, if it is a single short paragraph apart from its labelled ones. Else ""."""
        if self.kind == "rule" or self.is_tree_fact:
            return ""
        paragraphs = []
        for paragraph in self.text.split("\n\n"):
            if not LABEL.match(paragraph) and not _HEADING.fullmatch(paragraph):
                paragraphs.append(paragraph)
        if len(paragraphs) != 1:
            return ""
        (paragraph,) = paragraphs
        if len(paragraph) > _MAX_GIST_LENGTH or _LIST_ITEM.search(paragraph):
            return ""
        return " ".join(paragraph.split())
