"""The narrowest level that covers every place where a memory is needed, as far as its words and the files show."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from dreaming.records.memories import Memory
from dreaming.records.note_text import split_summary
from dreaming.text.patterns import lazy_pattern
from dreaming.text.vocabulary import has
from dreaming.tidy.context import TidyContext
from dreaming.tidy.cues import cue
from dreaming.tidy.levels import Levels, is_named_in, name_pattern
from dreaming.tidy.pairs import claims

# The "any" of "any project"
_EVERY = r"\b(?:any|all|every|each|across|throughout|whole|entire)\b"
# The "editing" of "when editing the till"
_WORKING = (
    r"\b(?:in|inside|within|under|editing|changing|modifying|touching|working (?:in|on)|building|testing|releasing)"
)
# The start of "In the till app, round down"
_OPENING_PLACE = lazy_pattern(r"(?i)^(?:in|under|inside) [^,]+")
# Such as "src/till.py". It takes any extension, so a match counts only if there is such a file.
_FILE = lazy_pattern(r"(?<![\w/~.:@$*<{-])(?:\./)?(?:[\w.-]+/)*\w[\w.-]*\.[a-z]\w{0,7}(?![\w/*-]|\.\w)")


class Reach(Struct, frozen=True):
    """The level that a memory belongs at."""

    folder: Path
    reason: str  # What shows it, as a sentence without its full stop.


class _Position(Struct, frozen=True):
    """Where one folder stands among the levels."""

    here: Path
    above: Sequence[Path]  # The nearest first.
    below: Sequence[Path]
    groups: Sequence[Path]  # Of all those, the levels that have others under them. The narrowest first.


def reach(context: TidyContext, levels: Levels, memory: Memory) -> Reach | None:
    """Return the level that a memory belongs at, or None if that is unsure. It is never a level beside its own."""
    position = _position_among(frozenset(levels), context.folder(memory) or context.root)
    point = memory.summary if memory.is_tree_fact else " ".join(memory.text.split())
    for text in _telling_texts(memory, point, position.here):
        for rule in _RULES_OF_BREADTH:
            stated_reach = rule(levels, position, text)
            if stated_reach:
                return stated_reach

    is_for_every_project = re.search(rf"(?i){_EVERY} (?:\w+ )?{cue('members').pattern}\b", point)
    if not position.below or is_for_every_project:
        return None
    # A person's own file is often a map of all that is under it, so there only the situation counts.
    if memory.is_tree_fact:
        reach_of_files = _reach_of_its_files(context, levels, position, point)
        if reach_of_files and reach_of_files.folder in levels:
            return reach_of_files
    if memory.pinned:
        return None
    return _reach_of_its_situation(position, point)


@lru_cache(maxsize=1024)
def _position_among(folders: frozenset[Path], here: Path) -> _Position:
    above = [parent for parent in here.parents if parent in folders]
    below = sorted(folder for folder in folders if here in folder.parents)
    all_parents: set[Path] = set()
    for folder in folders:
        all_parents.update(folder.parents)
    groups = all_parents.intersection([*below, here, *above])
    narrowest_first = sorted(groups, key=lambda folder: (-len(folder.parts), folder))
    return _Position(here=here, above=above, below=below, groups=narrowest_first)


def _telling_texts(memory: Memory, point: str, here: Path) -> Iterator[str]:
    """Yield the texts that may say how widely a memory holds: its point, and then a tree fact's details."""
    yield point
    is_about_its_own_level = is_named_in(point, here) or cue("file_name").search(point)
    if is_about_its_own_level or not memory.is_tree_fact:
        return
    for detail in (memory.title, *claims(memory)[1:]):
        for clause in detail.split(";"):
            if not has("refusal", clause):
                yield clause


# Words that say how widely a memory holds


def _names_a_group(levels: Levels, position: _Position, text: str) -> Reach | None:
    """Return the level that is named in words such as "any retail project" or "billing-wide"."""
    members = cue("members").pattern
    group = cue("group").pattern
    for folder in position.groups:
        name = _group_name_pattern(levels, folder)
        if not re.search(name, text, re.IGNORECASE):
            continue
        wordings = (
            # "any retail project"
            rf"{_EVERY} (?:of )?(?:the |our )?{name}(?:'s)?(?: {group}(?:'s)?)?(?: \w+)? {members}\b",
            # "every service in retail"
            rf"{_EVERY} (?:\w+ ){{0,2}}{members} (?:in|of|under|within) (?:the )?{name}",
            # "across retail"
            rf"\b(?:across|throughout|(?:any|every)where (?:in|under)|all of) (?:the |all )?{name}",
            # "retail-wide"
            rf"{name}(?: {group})?[- ]wide\b|\b(?:whole|entire) {name}",
            # "retail team policy"
            rf"{name} (?:{group} )?(?:convention|policy|standard)\b",
        )
        match = re.search("|".join(wordings), text, re.IGNORECASE)
        if match:
            return _as_stated(folder, match)
    return None


def _group_name_pattern(levels: Levels, folder: Path) -> str:
    """Return a pattern for a level's folder name, and for what its descriptor calls it: "the billing department"."""
    named_group = rf"(?i)\b(?!the |a |an |our |this )(\w{{3,}}) {cue('group').pattern}\b"
    alias = re.search(named_group, _headline(levels, folder))
    if alias:
        return rf"(?:{name_pattern(folder)}|\b{alias[1]}\b)"
    return f"(?:{name_pattern(folder)})"


def _headline(levels: Levels, folder: Path) -> str:
    """Return the first line of a level's descriptor."""
    descriptor = levels[folder].descriptor or ""
    return descriptor.partition("\n")[0]


def _means_its_own_group(levels: Levels, position: _Position, text: str) -> Reach | None:
    """Return, for words such as "department-wide", the level that calls itself that, or else the one under the top."""
    group = cue("group").pattern
    wordings = (
        # "department-wide"
        rf"\b({group})[- ]wide\b",
        # "every project in our department"
        rf"{_EVERY}(?: \w+){{0,4}} (?:the|this|our) (?:whole |entire )?({group})\b",
        # "all department projects"
        rf"{_EVERY} ({group})(?:'s)? {cue('members').pattern}",
    )
    match = re.search("|".join(wordings), text, re.IGNORECASE)
    if not match or not position.above:
        return None
    group_word = "".join(match.groups(default="")).lower()  # Only one wording has matched.
    under_the_top = [position.here, *position.above[:-1]]
    for folder in reversed(under_the_top):
        if group_word in _headline(levels, folder).lower():
            return _as_stated(folder, match)
    return _as_stated(under_the_top[-1], match)


def _names_a_sibling_too(levels: Levels, position: _Position, text: str) -> Reach | None:
    """Return the level above, for words such as "both shop and till"."""
    here = position.here
    if not position.above or not is_named_in(text, here):
        return None
    conjunction = "(?:,| and| or| as well as)(?: in)? "
    for folder in levels:
        if folder.parent != here.parent or folder == here:
            continue
        own_name = name_pattern(here)
        sibling_name = name_pattern(folder)
        either_order = f"{own_name}{conjunction}{sibling_name}|{sibling_name}{conjunction}{own_name}"
        match = re.search(either_order, text, re.IGNORECASE)
        if match:
            return _as_stated(position.above[0], match)
    return None


def _means_everywhere(levels: Levels, position: _Position, text: str) -> Reach | None:
    """Return the top level, for words such as "company-wide"."""
    match = cue("whole").search(text)
    if not match:
        return None
    top = position.above[-1] if position.above else position.here
    return _as_stated(top, match)


def _as_stated(folder: Path, words: re.Match[str]) -> Reach:
    return Reach(folder, f'It says "{words[0]}"')


_RULES_OF_BREADTH: tuple[Callable[[Levels, _Position, str], Reach | None], ...] = (
    _names_a_group,
    _means_its_own_group,
    _names_a_sibling_too,
    _means_everywhere,
)


# Signs that a memory is needed only further down


def _reach_of_its_files(context: TidyContext, levels: Levels, position: _Position, text: str) -> Reach | None:
    """Return the narrowest folder that holds every level with a file that the text names."""
    names = _local_file_names(text, position.here)
    owners = set()
    for name in names:
        for path in _files_named(context, position, name):
            enclosing_levels = [parent for parent in path.parents if parent in levels]
            owners.add(enclosing_levels[0])
    if not owners:
        return None
    return Reach(Path(os.path.commonpath(owners)), f"`{names[0]}` is there, and nowhere else")


def _local_file_names(text: str, here: Path) -> list[str]:
    """Return the names in a text that would tie it to the level that has such a file."""
    names = []
    for match in _FILE.finditer(text):
        name = match[0]
        if ".." in name or cue("any_project").search(name):
            continue
        # With its whole path, it can be run or read from anywhere.
        if os.path.exists(here / name) and cue("from_outside").search(text[: match.start()]):
            continue
        names.append(name.removeprefix("./"))
    return names


def _files_named(context: TidyContext, position: _Position, name: str) -> set[Path]:
    """Return the files at this level or below whose paths end in the name."""
    paths = set()
    for folder in (position.here, *position.below):
        for relative_path in context.repository_at(folder).ending_in(name):
            paths.add(folder / relative_path)
        if os.path.exists(folder / name):
            paths.add(folder / name)
    return paths


def _reach_of_its_situation(position: _Position, text: str) -> Reach | None:
    """Return the lower level that the text opens with, as in "When editing the till app, ..."."""
    named_levels = [folder for folder in position.below if is_named_in(text, folder)]
    if not named_levels:
        return None
    innermost = named_levels[-1]
    if not all(innermost.is_relative_to(folder) for folder in named_levels):
        return None

    name = name_pattern(innermost)
    suffix = ""
    if innermost.name.isalpha():
        # "The api" may be any. "The api service" and "api/" are the folder.
        suffix = rf"(?:/| {cue('members').pattern}\b|'s\b)"
    situation = _situation(text)
    match = re.search(rf"(?i){_WORKING} (?:the )?`?(?:[\w.-]+/)*{name}{suffix}|{name}'s\b", situation)
    if not match or cue("from_outside").search(situation[: match.start()]):
        return None
    return Reach(innermost, f'It applies only "{situation}"')


def _situation(text: str) -> str:
    """Return the condition or the place that a text opens with, or "" if there is none."""
    trigger, _ = split_summary(text)
    if trigger:
        return trigger
    place = _OPENING_PLACE.match(text)
    return place[0] if place else ""
