"""What every pass works from, and how it says what it found."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct, field

from dreaming.records.actions import (
    Action,
    Archive,
    GiveWay,
    Mend,
    Merge,
    Move,
    Repair,
    Supersede,
)
from dreaming.records.contents import StoreContents, StoreSettings
from dreaming.records.findings import Diagnosis, Finding, FindingKind
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory, home_of
from dreaming.records.signals import Evidence, Signal, short_id
from dreaming.repository.checkout import Repository
from dreaming.settings import Settings
from dreaming.stores.dates import Dates
from dreaming.stores.editing import markdown
from dreaming.stores.inventory import LoadedStore, Skill
from dreaming.text import datafiles
from dreaming.text.redaction import excerpt
from dreaming.tidy.meaning import Embeddings

TIDY = "tidy-"  # Starts the key of a fix.
_SCORE = 1.0  # Below the lessons that people repeated.
_FENCE = re.compile(r"\s*(```+|~~~+)\s*(\w*)")


class NothingToDoError(Exception):
    """A pass has nothing to look at. The message says what is lacking."""


class Line(Struct, frozen=True):
    number: int
    text: str  # As it is in the file, secrets included.
    code: str | None = None  # The language of its code block, if it is in one.


@cache
def _cues() -> dict[str, str]:
    return datafiles.load("tidy.toml", dict[str, str])


@cache
def cue(name: str) -> re.Pattern[str]:
    return re.compile(_cues()[name], re.IGNORECASE | re.MULTILINE)


def _lines(text: str) -> Iterator[Line]:
    fence, language = "", ""
    indented = markdown.parse(text).code if "\n\n    " in text else ()
    for number, line in enumerate(text.split("\n"), 1):
        if (mark := _FENCE.match(line)) and (not fence or (mark[1].startswith(fence) and not mark[2])):
            fence, language = ("", "") if fence else (mark[1], mark[2].lower())
            yield Line(number, "", language)
        else:
            yield Line(number, line, language if fence else "" if number - 1 in indented else None)


class TidyContext(Struct, frozen=True, dict=True):
    root: Path
    now: str
    settings: Settings
    holdings: Sequence[LoadedStore]
    skills: Sequence[Skill]
    signals: Sequence[Signal]
    neighbours: Sequence[str]  # The roots of other projects whose vault is this one's.
    repository: Repository
    meaning: Embeddings | None
    warnings: list[str]
    notes: dict[str, str]  # What a pass has to say of how it went, by its name.
    known_sessions: Callable[[], frozenset[str]]  # Of any project, whose transcripts have been seen.
    unwritten: Sequence[Memory] = ()  # Other projects' lessons that had too few sessions there.
    altered: set[Memory] = set()  # By a fix of an earlier pass.
    staying: set[Memory] = set()  # Such a fix relies on them to stay as and where they are.
    bound: dict[Memory, str] = {}  # The level that such a fix takes each to.
    repositories: dict[Path, Repository] = {}
    dates: Dates = field(default_factory=Dates)

    @cached_property
    def memories(self) -> list[Memory]:
        return [memory for holding in self.holdings for memory in holding.contents.memories]

    @cached_property
    def sessions(self) -> frozenset[str]:
        return self.known_sessions()

    @cached_property
    def holding(self) -> Mapping[str, LoadedStore]:
        return {each.store: each for each in self.holdings}

    @cached_property
    def _files(self) -> Mapping[str, list[Line]]:
        return {path: list(_lines(text)) for each in self.holdings for path, text in each.contents.texts.items()}

    def contents(self) -> Iterator[tuple[str, StoreContents]]:
        return ((each.store, each.contents) for each in self.holdings)

    def file(self, path: str) -> list[Line]:
        return self._files[path]

    def whole(self) -> Iterator[tuple[str, StoreContents]]:
        """Those of which everything was read. In any other, nobody can say what refers to what."""
        return (each for each in self.contents() if not each[1].unread)

    def store_settings(self, memory: Memory) -> StoreSettings:
        return self.holding[memory.store].contents.store_settings

    def expect(self, action: Action) -> None:
        """So that the fixes of one run can all be applied, or only some."""
        if isinstance(action, (Archive, GiveWay, Merge, Move, Supersede)):
            self.altered.update(action.targets)
        if isinstance(action, GiveWay):
            self.staying.add(action.keeps)
        if isinstance(action, (Merge, Move)) and action.targets[0].hooked:
            chosen_scope = action.scope if isinstance(action, Move) else ""
            self.bound.update(dict.fromkeys(action.targets, chosen_scope or home_of(action.targets)))

    def is_free(self, memory: Memory) -> bool:
        return not memory.read_only and memory not in self.altered

    def folder(self, memory: Memory) -> Path | None:
        """It applies in this folder and below. None is everywhere."""
        holding = self.holding[memory.store]
        if memory.hooked:
            return Path(memory.scope)
        return None if memory.scope == holding.contents.widest != "" else holding.folder

    def repository_at(self, folder: Path) -> Repository:
        return self.repository if folder == self.root else self.repositories.setdefault(folder, Repository(folder))

    def level(self, folder: Path | str) -> str:
        return f"{os.path.basename(folder)}/"

    def lines(self, memory: Memory) -> list[Line]:
        """For a note, those of its hook and its body."""
        lines = self._files[memory.file]
        if memory.kind != "note":
            return lines[memory.line - 1 : memory.end]
        return [Line(memory.line, memory.summary)] * memory.hooked + lines[memory.head : memory.end or None]

    def label(self, memory: Memory) -> str:
        """Its place, with enough of the path to tell one CLAUDE.md from another."""
        if memory.kind == "note":
            return memory.place
        inside = Path(memory.file).is_relative_to(self.root)
        return f"{os.path.relpath(memory.file, self.root) if inside else memory.file}:{memory.line}"

    def found(self, kind: FindingKind, store: str, path: str, line: int, message: str, *about: str) -> Finding:
        """`about` is what the id is made of, besides the kind and the file's name."""
        name = os.path.relpath(path, self.root) if Path(path).is_relative_to(self.root) else os.path.basename(path)
        return Finding(short_id(kind, name, *about)[:8], kind, store, path, line, excerpt(message, 1500))

    def issue(
        self,
        kind: FindingKind,
        memories: Sequence[Memory],
        message: str,
        *,
        line: int = 0,
        about: str = "",
        action: Action | None = None,
        judgement: bool = False,
    ) -> Diagnosis:
        """It is reported on the first of the memories."""
        first = memories[0]
        finding = self.found(
            kind,
            first.store,
            first.file,
            line or first.line,
            message,
            about,
            *(each.summary * each.hooked + each.text for each in memories),
        )
        quotes = [(self.label(each), each.summary if each.hooked else each.text) for each in memories]
        return Diagnosis(
            finding, tuple(memories), self.fix(finding, action, quotes) if action else None, judgement and not action
        )

    def repaired(self, finding: Finding, repair: Repair | None, quote: str) -> Diagnosis:
        """A finding on no one memory, with its mechanical fix, if it has one."""
        place = f"{os.path.basename(finding.path)}:{finding.line}"
        return Diagnosis(finding, (), self.fix(finding, Mend(repair=repair), [(place, quote)]) if repair else None)

    def fix(self, finding: Finding, action: Action, quotes: Sequence[tuple[str, str]]) -> Lesson:
        """`quotes` are each a place and its text."""
        evidence = tuple(Evidence("", None, self.now, excerpt(text, 400), place) for place, text in quotes)
        return Lesson(
            TIDY + finding.id, "", "", "", finding.message, evidence, _SCORE, action=action, finding=finding.kind
        )
