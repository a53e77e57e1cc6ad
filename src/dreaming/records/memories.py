"""What agents already remember."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from dreaming.records.triggers import Trigger

MemoryType = Literal["user", "feedback", "project", "reference"]

# How a note starts its reason and its use, in some of the languages that notes are written in.
WHY = r"\*\*(?:Why|Por qué|Por quê|Perché|Pourquoi|Warum|Почему|原因|为什么|理由|이유) ?[:\uff1a]\*\*"
HOW = (
    r"\*\*(?:How to apply|C[óo]mo aplicar\w*|Come applicar\w*|Comment (?:l')?appliquer|Anwendung|Wie anwenden"
    r"|Как применять|如何应用|適用方法|적용 방법) ?[:\uff1a]\*\*"
)
# Either of those, as in "**Why:** " or "**How to apply:** ".
LABEL = re.compile(rf"(?:{WHY}|{HOW})\s*")

# The first word of a text that opens with a situation, as in "When deploying, ..." or "**Before** a release".
TRIGGER = re.compile(r"(?i)\W*(?:when|whenever|before|after|on|if|while|use when|during|once)\b")
# A first clause and the rest, as in "When deploying, tag first" or "When deploying — tag first".
_FIRST_CLAUSE = re.compile(r"(.+?)(?:[,:;]| -+| —)(?: |$)(.*)", re.DOTALL)

# Code, which is passed over, or a link whose name is the group, as in "[[deploys]]" or "[[vault:deploys|how]]".
_LINK = re.compile(r"```.*?```|`[^`\n]*`|\[\[(?:[\w-]+:(?=\S))?([^][|#\n]++)[^][\n]*\]\]", re.DOTALL)
# What joins the words of a name, as in "use-pnpm", "use_pnpm" or "use pnpm".
_JOINER = re.compile(r"[-_ ]")
# The same, and any run of them or of other white space, as in "use -- pnpm".
_JOINERS = re.compile(r"[-_\s]+")
# The type at the start of a note's file name, as in "feedback_use_pnpm.md".
_TYPE_PREFIX = re.compile(r"^(?:feedback|project|user|reference)[-_]")
# The words that mark a memory as in doubt, as in "(contested)" or "**Contested:**".
_CONTESTED = re.compile(r"(?i)(?:\(|\*\*)contested\b")
# A paragraph that is only a heading, as in "## Deploys".
_HEADING = re.compile(r"#.*")
# An item of a list on a later line, as in "Steps:\n- tag".
_LIST_ITEM = re.compile(r"\n\s*[-*] ")

_MIN_SLUG_WORD_LENGTH = 3
_MAX_GIST_LENGTH = 300
_HIGH_IMPORTANCE = 7


def link_key(name: str) -> str:
    """Return the form in which links are compared. They ignore letter case, the extension, and how words are joined."""
    return _JOINER.sub("", name.strip().lower().removesuffix(".md"))


def slug_words(name: str) -> frozenset[str]:
    """Return the words of a slug in lower case, without the very short ones."""
    words = _JOINERS.split(name.lower())
    return frozenset(word for word in words if len(word) >= _MIN_SLUG_WORD_LENGTH)


def split_trigger(summary: str) -> tuple[str, str]:
    """Return the situation that a summary opens with, which is "" if it has none, and the rest."""
    if TRIGGER.match(summary):
        match = _FIRST_CLAUSE.match(summary)
        if match:
            return match[1], match[2]
    return "", summary


class Memory(Struct, frozen=True, omit_defaults=True):
    """A note, in a file of its own or as an entry of a log, or one rule of an instruction file."""

    id: str  # Unique in its store: a file name, a slug, or a digest of the rule.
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
    end: int = 0  # Its last line, in a file that holds others too.
    head: int = 0  # The lines of the file before a note's body.
    anchors: bool = False  # It leads into other text, or is a table, so it cannot go by itself.
    lead: str = ""  # A digest of the label or item that it hangs under.
    pinned: bool = False
    importance: int = 0  # From 1 to 10, if it says.
    tags: tuple[str, ...] = ()
    cause: str = ""
    scope: str = ""  # The part of its store that holds it: a level's folder, a project's slug or a domain.
    hooked: bool = False  # Its summary states it, and is loaded into every session in its scope.
    mentions: tuple[str, ...] = ()  # Memories that it names without a link.
    cited: bool = False  # Something in its store refers to it, and would be left dangling.
    read_only: bool = False  # Its store lets us do no more than report on it.
    contested: bool = False
    successor: str = ""  # The memory that it says has replaced it.
    confidence: float = 0  # From 1 to 10, in a store where that fades.
    uses: int = 0
    disputes: int = 0
    dwell_until: str = ""  # Until this time, no agent is shown it.
    sessions: tuple[str, ...] = ()  # That it came from.
    projects: tuple[str, ...] = ()  # That have seen it to hold for all.
    verdict: Literal["", "good", "bad", "deepen"] = ""  # A person's, in the store's own interface, yet to be acted on.
    vouched: bool = False  # A person has checked the state that it claims.
    trigger: Trigger | None = None  # In a store that has a place for one.

    @property
    def link(self) -> str:
        """The name to use in a link to it."""
        return self.name or self.id.removesuffix(".md")

    @property
    def links(self) -> tuple[str, ...]:
        """The names that it refers to, outside code."""
        text = self.text
        if self.hooked:
            text = f"{self.summary}\n{text}"
        names = []
        if "[[" in text:  # This is much quicker than the pattern, and most memories have no link.
            names = [name.strip() for name in _LINK.findall(text) if name.strip()]
        return (*names, *self.mentions)

    @property
    def names(self) -> tuple[str, ...]:
        """What a link may call it: its id, its id without a type in front, and its own name."""
        return (self.id, _TYPE_PREFIX.sub("", self.id), self.name or self.id)

    def answers_to(self, link: str) -> bool:
        """Return whether a link with this name leads to it."""
        return link_key(link) in map(link_key, self.names)

    def resists(self, op: str) -> bool:
        """Return whether a change with this `op` must leave it alone.

        A pinned memory is never reworded or retired. An important one is retired only by a later one.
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
    def lead_text(self) -> str:
        """Its first paragraph that is no heading, before any "Why" or "How to apply". With none, its summary."""
        before_labels = LABEL.split(self.text)[0]
        for paragraph in before_labels.split("\n\n"):
            if paragraph.strip() and not _HEADING.fullmatch(paragraph):
                return paragraph
        return self.summary

    @property
    def gist(self) -> str:
        """The whole of what it asks, if that is one short thing, or else "". Only then can a line stand in for it."""
        if self.kind == "rule" or self.hooked:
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


def stranded(memories: Sequence[Memory]) -> Iterator[tuple[Memory, str, Memory | None]]:
    """Yield each link between levels that an agent could not follow.

    What a memory cites has to be loaded wherever the memory is: at its level, or above. Each link is given as the
    memory that has it, the name in it, and the memory of that name, or None if there is none.
    """
    facts = [memory for memory in memories if memory.hooked]
    fact_by_name = {}
    for fact in facts:
        fact_by_name[fact.store, link_key(_TYPE_PREFIX.sub("", fact.id))] = fact
    for fact in facts:  # A whole id wins over another fact's id without its type.
        fact_by_name[fact.store, link_key(fact.id)] = fact

    for fact in facts:
        for name in fact.links:
            cited = fact_by_name.get((fact.store, link_key(name)))
            if cited is None or not PurePath(fact.scope).is_relative_to(cited.scope):
                yield fact, name, cited


def home_of(memories: Sequence[Memory]) -> str:
    """Return the narrowest scope, in the first one's store, from which a memory reaches wherever these do."""
    first = memories[0]
    levels = [memory.scope for memory in memories if memory.hooked and memory.store == first.store]
    if levels:
        return os.path.commonpath(levels)
    return first.scope
