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
LABEL = re.compile(rf"(?:{WHY}|{HOW})\s*")

TRIGGER = re.compile(r"(?i)\W*(?:when|whenever|before|after|on|if|while|use when|during|once)\b")

_LINK = re.compile(r"```.*?```|`[^`\n]*`|\[\[(?:[\w-]+:(?=\S))?([^][|#\n]++)[^][\n]*\]\]", re.DOTALL)
_GIST = 300
_IMPORTANT = 7


def link_key(name: str) -> str:
    """Links between notes ignore letter case, the extension, and how words are joined."""
    return re.sub(r"[-_ ]", "", name.strip().lower().removesuffix(".md"))


def slug_words(name: str) -> frozenset[str]:
    return frozenset(word for word in re.split(r"[-_\s]+", name.lower()) if len(word) > 2)


def split_trigger(hook: str) -> tuple[str, str]:
    """The situation that it opens with, if it does, and the rest."""
    found = re.match(r"(.+?)(?:[,:;]| -+| —)(?: |$)(.*)", hook, re.DOTALL) if TRIGGER.match(hook) else None
    return (found[1], found[2]) if found else ("", hook)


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
        return self.name or self.id.removesuffix(".md")

    @property
    def links(self) -> tuple[str, ...]:
        """The names that it refers to, outside code."""
        text = f"{self.summary}\n{self.text}" if self.hooked else self.text
        found = _LINK.findall(text) if "[[" in text else ()
        return (*(name.strip() for name in found if name.strip()), *self.mentions)

    @property
    def names(self) -> tuple[str, ...]:
        bare = re.sub(r"^(?:feedback|project|user|reference)[-_]", "", self.id)
        return (self.id, bare, self.name or self.id)

    def answers_to(self, link: str) -> bool:
        return link_key(link) in map(link_key, self.names)

    def resists(self, op: str) -> bool:
        """A pinned memory is never reworded or retired. An important one is retired only by a later one."""
        return (self.pinned and op not in ("verify", "move")) or (
            self.importance >= _IMPORTANT and op in ("archive", "merge")
        )

    @property
    def in_dispute(self) -> bool:
        """By its store's own flag, or by the words that stand in for one."""
        return self.contested or bool(re.search(r"(?i)(?:\(|\*\*)contested\b", f"{self.summary} {self.text}"))

    @property
    def file(self) -> str:
        return self.path or self.store.partition(":")[2]

    @property
    def place(self) -> str:
        return self.id if self.kind == "note" else f"{os.path.basename(self.file)}:{self.line}"

    @property
    def lead_text(self) -> str:
        """Its first paragraph that is no heading."""
        parts = (part for part in LABEL.split(self.text)[0].split("\n\n") if not re.fullmatch(r"#.*|\s*", part))
        return next(parts, self.summary)

    @property
    def gist(self) -> str:
        """The whole of what it asks, if that is one short thing. Only then can one line stand in for it."""
        parts = [part for part in self.text.split("\n\n") if not (LABEL.match(part) or re.fullmatch("#.*", part))]
        single = len(parts) == 1 and len(parts[0]) <= _GIST and not re.search(r"\n\s*[-*] ", parts[0])
        return " ".join(parts[0].split()) if single and self.kind != "rule" and not self.hooked else ""


def stranded(memories: Sequence[Memory]) -> Iterator[tuple[Memory, str, Memory | None]]:
    """Each link between levels that an agent could not follow, with what it names, if that is anywhere.

    What a memory cites has to be loaded wherever it is: at its level, or above.
    """
    facts = [each for each in memories if each.hooked]
    named = {(each.store, link_key(each.names[at])): each for at in (1, 0) for each in facts}
    for memory, name in ((each, name) for each in facts for name in each.links):
        cited = named.get((memory.store, link_key(name)))
        if cited is None or not PurePath(memory.scope).is_relative_to(cited.scope):
            yield memory, name, cited


def home_of(memories: Sequence[Memory]) -> str:
    """The narrowest scope from which a memory reaches wherever these do."""
    levels = [each.scope for each in memories if each.hooked and each.store == memories[0].store]
    return os.path.commonpath(levels) if levels else memories[0].scope
