"""One lesson that was learned twice: in folders side by side, or in two entries of middling importance."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.actions import (
    Action,
    Move,
)
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory, slug_words
from dreaming.text.clauses import parse
from dreaming.text.compare import Note, conflicts, identical, paraphrases
from dreaming.text.terms import overlap
from dreaming.tidy import merging, pairs
from dreaming.tidy.context import NothingToDoError, TidyContext, cue
from dreaming.tidy.pairs import claims
from dreaming.tidy.passes import levels as ladder
from dreaming.tidy.passes.levels import LevelChain, spelled

_NEAR = 0.15
_MIDDLING = range(4, 7)
_SLUGS = 0.5  # The share of words that two slugs have in common: mhlavac's figure.


def _telling(memory: Memory, levels: Sequence[Path] = ()) -> Note:
    """Without the names of the levels, in which two projects' notes are bound to differ."""
    point, *rest = claims(memory) or ("",)
    if memory.hooked:
        point, rest = memory.summary, [memory.text]
    names = "|".join(f"{spelled(each)}(?:'s)?" for each in levels) or "(?!)"
    return Note(*(re.sub(names, "", text, flags=re.IGNORECASE) for text in (point, " ".join([memory.title, *rest]))))


def _groups(
    memories: Sequence[Memory], texts: Sequence[str], belong: Callable[[Memory, Memory], bool]
) -> list[list[Memory]]:
    """Each member belongs with every other."""
    groups: dict[Memory, list[Memory]] = {}
    for score, one, other in pairs.scored(texts, None):
        left, right = (groups.get(each, [each]) for each in (memories[one], memories[other]))
        if score >= _NEAR and left is not right and all(belong(first, second) for first in left for second in right):
            joined = left + right
            groups |= dict.fromkeys(joined, joined)
    return [group for first, group in groups.items() if first is group[0]]


def _lifted(survey: TidyContext, group: Sequence[Memory], home: Path) -> Action | str:
    """The hook that stays is one that names no project, or is made so."""
    own = {
        each: re.compile(rf"(?:the )?{spelled(Path(each.scope))}(?: {cue('members').pattern})?", re.IGNORECASE)
        for each in group
    }
    kept = merging.survivor([each for each in group if not own[each].search(each.summary) or each.pinned] or group)
    others = [each for each in group if each != kept]
    if broken := ladder.merge_strands(survey, kept, others, str(home)):
        return broken
    if kept.pinned or (action := merging.joined(kept, others)) is None:
        return "one is pinned, or holds something redacted"
    hook = own[kept].sub(f"any {home.name} project", kept.summary) if Path(kept.scope) != home else kept.summary
    return replace(action, summary=hook * (hook != kept.summary), needs_a_person=True)


def _facts(survey: TidyContext, levels: LevelChain, memories: Sequence[Memory]) -> Iterator[Diagnosis]:
    @cache
    def told(memory: Memory) -> Note:
        return _telling(memory, [each for each in (Path(memory.scope), *Path(memory.scope).parents) if each in levels])

    def belong(first: Memory, second: Memory) -> bool:
        linked = pairs.refers_to(first, second) or pairs.refers_to(second, first)
        return not linked and (identical(first.summary, second.summary) or paraphrases(told(first), told(second)))

    for group in _groups(memories, [told(each).whole for each in memories], belong):
        home = Path(os.path.commonpath([each.scope for each in group]))
        action = _lifted(survey, group, home)
        names = " and ".join(each.id for each in group)
        message = f"{names} say the same. One fact at {survey.level(home)} covers them."
        if isinstance(action, str):
            yield survey.issue("duplicate", group, f"{message} They stay, because {action}.")
        else:
            yield survey.issue("duplicate", group, message, action=action)


def _rules(survey: TidyContext, levels: LevelChain, memories: Sequence[Memory]) -> Iterator[Diagnosis]:
    """A person's rule goes up only if every file under one parent has it, word for word."""
    orders = [
        each
        for each in memories
        if parse(each.text).mood == "order" and not (each.pinned or pairs.setting(each) or "/" in each.text)
    ]
    for group in _groups(
        orders,
        [each.text for each in orders],
        lambda one, other: one.file != other.file and identical(one.text, other.text),
    ):
        folders = {Path(each.file).parent for each in group}
        home = Path(os.path.commonpath(folders))
        if home in levels and folders == {each for each in levels if home in each.parents}:
            places = ", ".join(map(survey.label, group))
            message = f"Every file under {survey.level(home)} has this rule ({places}). It belongs there, once."
            yield survey.issue("misplaced", group, message, action=Move(targets=tuple(group), store=levels[home].store))


def _entries(survey: TidyContext, memories: Sequence[Memory]) -> Iterator[Diagnosis]:
    def is_alike(first: Memory, second: Memory) -> bool:
        is_named_alike = overlap(slug_words(first.link), slug_words(second.link)) >= _SLUGS
        return (
            first.file == second.file
            and is_named_alike
            and not conflicts(_telling(first).point, _telling(second).point)
        )

    def belong(first: Memory, second: Memory) -> bool:
        one, other = _telling(first), _telling(second)
        return is_alike(first, second) and (identical(one.point, other.point) or paraphrases(one, other))

    for group in _groups(memories, [f"{each.link} {each.text}" for each in memories], belong):
        kept = merging.survivor(group)
        others = [each for each in group if each != kept]
        if action := merging.joined(kept, others):
            message = f"It overlaps with {kept.id}, which is older."
            yield survey.issue("duplicate", [*others, kept], message, action=replace(action, needs_a_person=True))
    left = [each for each in memories if survey.is_free(each)]
    for group in _groups(left, [each.link for each in left], is_alike):
        yield replace(survey.issue("duplicate", group[:4], "Their names overlap.", judgement=True), low_confidence=True)


def overlaps(survey: TidyContext) -> Iterator[Diagnosis]:
    ladders = ladder.ladders(survey)
    middling = [
        found
        for _, contents in survey.contents()
        if (
            found := [
                each
                for each in contents.memories
                if each.importance in _MIDDLING and not each.pinned and survey.is_free(each)
            ]
        )
    ]
    if not ladders and not middling:
        raise NothingToDoError("Memory has only one level, and no entry of middling importance.")
    for levels, memories in ladders:
        yield from (_facts if all(each.hooked for each in memories) else _rules)(survey, levels, memories)
    for memories in middling:
        yield from _entries(survey, memories)
