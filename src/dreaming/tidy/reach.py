"""The narrowest level that covers wherever a memory has to fire, as far as its words and the files show."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from dreaming.records.memories import Memory, split_trigger
from dreaming.text.vocabulary import has
from dreaming.tidy.context import TidyContext, cue
from dreaming.tidy.pairs import claims
from dreaming.tidy.passes.levels import LevelChain, spelled

_EVERY = r"\b(?:any|all|every|each|across|throughout|whole|entire)\b"
_WORKING = (
    r"\b(?:in|inside|within|under|editing|changing|modifying|touching|working (?:in|on)|building|testing|releasing)"
)

_FILE = re.compile(r"(?<![\w/~.:@$*<{-])(?:\./)?(?:[\w.-]+/)*\w[\w.-]*\.[a-z]\w{0,7}(?![\w/*-]|\.\w)")  # If it exists.

Claim = tuple[Path, str]  # The level, and what shows it.


class _Case(Struct, frozen=True):
    survey: TidyContext
    ladder: LevelChain
    memory: Memory
    here: Path
    above: Sequence[Path]  # The nearest first.
    below: Sequence[Path]
    groups: Sequence[Path]  # Of all those and its own, the levels that have others under them. The narrowest first.


@lru_cache(maxsize=1024)
def _around(levels: frozenset[Path], here: Path) -> tuple[list[Path], list[Path], list[Path]]:
    above = [each for each in here.parents if each in levels]
    below = sorted(each for each in levels if here in each.parents)
    parents = {parent for each in levels for parent in each.parents}
    return above, below, sorted(parents.intersection([*below, here, *above]), key=lambda each: (-len(each.parts), each))


def _names(case: _Case, folder: Path) -> str:
    """Its folder's, and what its descriptor calls it, as in "the billing department"."""
    said = (case.ladder[folder].descriptor or "").partition("\n")[0]
    called = re.search(rf"(?i)\b(?!the |a |an |our |this )(\w{{3,}}) {cue('group').pattern}\b", said)
    return f"(?:{spelled(folder)}" + (rf"|\b{called[1]}\b)" if called else ")")


def _a_group(case: _Case, text: str) -> Claim | None:
    """As in "Any dept-a project", or "billing-wide"."""
    members, group = cue("members").pattern, cue("group").pattern
    for folder in case.groups:
        name = _names(case, folder)
        if not re.search(name, text, re.IGNORECASE):
            continue
        shapes = (
            rf"{_EVERY} (?:of )?(?:the |our )?{name}(?:'s)?(?: {group}(?:'s)?)?(?: \w+)? {members}\b",
            rf"{_EVERY} (?:\w+ ){{0,2}}{members} (?:in|of|under|within) (?:the )?{name}",
            rf"\b(?:across|throughout|(?:any|every)where (?:in|under)|all of) (?:the |all )?{name}",
            rf"{name}(?: {group})?[- ]wide\b|\b(?:whole|entire) {name}",
            rf"{name} (?:{group} )?(?:convention|policy|standard)\b",
        )
        if found := re.search("|".join(shapes), text, re.IGNORECASE):
            return folder, f'It says "{found[0]}"'
    return None


def _its_group(case: _Case, text: str) -> Claim | None:
    """As in "Department-wide" is the level that calls itself that, or else the one under the top."""
    group = cue("group").pattern
    shapes = rf"\b({group})[- ]wide\b|{_EVERY}(?: \w+){{0,4}} (?:the|this|our) (?:whole |entire )?({group})\b"
    if not (found := re.search(rf"{shapes}|{_EVERY} ({group})(?:'s)? {cue('members').pattern}", text, re.IGNORECASE)):
        return None
    word, between = "".join(filter(None, found.groups())).lower(), [case.here, *case.above][:-1]
    own = [each for each in between if word in (case.ladder[each].descriptor or "").partition("\n")[0].lower()]
    return ((own[-1:] or between[-1:])[0], f'It says "{found[0]}"') if between else None


def _everywhere(case: _Case, text: str) -> Claim | None:
    found = cue("whole").search(text)
    return ([case.here, *case.above][-1], f'It says "{found[0]}"') if found else None


def _several(case: _Case, text: str) -> Claim | None:
    """As in "Both shop and till"."""
    if not case.above or not re.search(spelled(case.here), text, re.IGNORECASE):
        return None
    for other in (each for each in case.ladder if each.parent == case.here.parent and each != case.here):
        pair = (
            f"{spelled(one)}(?:,| and| or| as well as)(?: in)? {spelled(two)}"
            for one, two in ((case.here, other), (other, case.here))
        )
        if found := re.search("|".join(pair), text, re.IGNORECASE):
            return case.above[0], f'It says "{found[0]}"'
    return None


_WIDE: tuple[Callable[[_Case, str], Claim | None], ...] = (_a_group, _its_group, _several, _everywhere)


def _owners(case: _Case, name: str) -> Iterator[Path]:
    """The innermost level of each file of that name."""
    for folder in (case.here, *case.below):
        found = [folder / each for each in case.survey.repository_at(folder).ending_in(name)]
        for path in {*found, *filter(os.path.exists, [folder / name])}:
            yield next(each for each in path.parents if each in case.ladder)


def _its_files(case: _Case, text: str) -> Claim | None:
    names = [
        found[0].removeprefix("./")
        for found in _FILE.finditer(text)
        if ".." not in found[0]
        and not cue("any_project").search(found[0])
        # With its whole path, it can be run or read from anywhere.
        and not (os.path.exists(case.here / found[0]) and cue("from_outside").search(text[: found.start()]))
    ]
    owners = {owner for name in names for owner in _owners(case, name)}
    return (Path(os.path.commonpath(owners)), f"`{names[0]}` is there, and nowhere else") if owners else None


def _its_situation(case: _Case, text: str) -> Claim | None:
    """As in "When editing the till"."""
    when = split_trigger(text)[0] or "".join(re.findall(r"(?i)^(?:in|under|inside) [^,]+", text))
    named = [each for each in case.below if re.search(spelled(each), text, re.IGNORECASE)]
    if not named or case.memory.pinned or not all(named[-1].is_relative_to(each) for each in named):
        return None
    name = spelled(named[-1])
    is_plain = named[-1].name.isalpha()  # "The api" may be any.
    kind = rf"(?:/| {cue('members').pattern}\b|'s\b)" if is_plain else ""
    found = re.search(rf"(?i){_WORKING} (?:the )?`?(?:[\w.-]+/)*{name}{kind}|{name}'s\b", when)
    return (
        (named[-1], f'It applies only "{when}"')
        if found and not cue("from_outside").search(when[: found.start()])
        else None
    )


def reach(survey: TidyContext, ladder: LevelChain, memory: Memory) -> Claim | None:
    """None when unsure. Never a level beside its own."""
    point = memory.summary if memory.hooked else " ".join(memory.text.split())
    here = survey.folder(memory) or survey.root
    case = _Case(survey, ladder, memory, here, *_around(frozenset(ladder), here))
    is_its_own = re.search(spelled(case.here), point, re.IGNORECASE) or cue("file_name").search(point)
    details = [] if is_its_own or not memory.hooked else [memory.title, *claims(memory)[1:]]
    clauses = (part for each in details for part in each.split(";") if not has("refusal", part))
    if found := next(filter(None, (rule(case, text) for text in (point, *clauses) for rule in _WIDE)), None):
        return found
    if not case.below or re.search(rf"(?i){_EVERY} (?:\w+ )?{cue('members').pattern}\b", point):
        return None
    # A person's own file is often a map of all that is under it, so there only the situation counts.
    found = _its_files(case, point) if memory.hooked else None
    return found if found and found[0] in ladder else _its_situation(case, point)
