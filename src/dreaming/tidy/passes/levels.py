"""The levels that a memory could stand at, and what a move between them would strand."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.contents import Level
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory, link_key, stranded
from dreaming.tidy.context import NothingToDoError, TidyContext

LevelChain = Mapping[Path, Level]

_TWO = 2  # Projects, before anything reaches the top.


def ladders(survey: TidyContext) -> list[tuple[LevelChain, list[Memory]]]:
    """Each tree, and each set of nested instruction files of one name, with the memories that may move in it."""
    found = [(list(each.levels), list(each.memories)) for _, each in survey.whole() if each.levels]
    nested: dict[str, tuple[list[Level], list[Memory]]] = {}
    for holding in survey.holdings:
        if holding.own and holding.format.is_instruction_file and Path(holding.loaded).parent == holding.folder:
            levels, memories = nested.setdefault(Path(holding.loaded).name, ([], []))
            levels.append(Level(str(holding.folder), holding.store, holding.loaded))
            # A rule under a label, or with code or a path, would not read the same somewhere else.
            memories += (
                each for each in holding.contents.memories if not (each.anchors or each.lead or "\n`" in each.text)
            )
    return [
        ({Path(each.folder): each for each in levels}, [each for each in memories if survey.is_free(each)])
        for levels, memories in (*found, *nested.values())
        if len(levels) > 1
    ]


@cache
def spelled(folder: Path) -> str:
    """A pattern for its name, as people write it."""
    name = "[-_ ]?".join(map(re.escape, re.split(r"[-_ ]+", folder.name)))
    return rf"(?<![\w-]){name}(?!\w|-(?!wide))"


def is_held(survey: TidyContext, memory: Memory, target: Path, ladder: LevelChain) -> bool:
    """Whether the top still waits for a second project to see it."""
    is_top = not any(parent in ladder for parent in target.parents)
    return is_top and memory.hooked and len(memory.projects) < _TWO and not survey.store_settings(memory).eager


def strands(survey: TidyContext, store: str, after: Mapping[str, Memory | None]) -> str:
    """The first link that would break if these memories, by id, came to be so. None is one that is gone."""
    memories = survey.holding[store].contents.memories
    broken = {link_key(name) + each.id for each, name, _ in stranded(memories)}
    planned = [replace(each, scope=survey.bound[each]) if each in survey.bound else each for each in memories]
    lost = (
        (each, name)
        for others in (memories, planned)  # Whether or not the other fixes are accepted.
        for each, name, _ in stranded(list(filter(None, (after.get(each.id, each) for each in others))))
        if link_key(name) + each.id not in broken
    )
    return next((f"{each.id} could no longer reach {name}, which it cites" for each, name in lost), "")


def merge_strands(survey: TidyContext, kept: Memory, others: Sequence[Memory], home: str) -> str:
    """A link to one that goes is turned to the one that stays, but never in a hook or a pinned fact."""
    if not kept.hooked:
        return ""
    gone, after = [each for each in others if each.store == kept.store], dict[str, Memory | None]()
    for memory in survey.holding[kept.store].contents.memories:
        if not memory.pinned and any(each.answers_to(name) for name in memory.links for each in gone):
            links = [kept.id if any(each.answers_to(name) for each in gone) else name for name in memory.links]
            after[memory.id] = replace(memory, text="", mentions=tuple(links))
    links = [name for each in (kept, *others) for name in each.links if not any(one.answers_to(name) for one in gone)]
    after |= {each.id: None for each in gone} | {kept.id: replace(kept, scope=home, mentions=tuple(links))}
    return strands(survey, kept.store, after)


def references(survey: TidyContext) -> Iterator[Diagnosis]:
    """`dead-link`, between levels."""
    trees = [contents for _, contents in survey.whole() if contents.levels]
    if not trees:
        raise NothingToDoError("No store has levels, or they could not all be read.")
    for memory, name, cited in (found for contents in trees for found in stranded(contents.memories)):
        where = "below" if cited and Path(cited.scope).is_relative_to(memory.scope) else "beside"
        problem = f"that fact is {where} it, at {survey.level(cited.scope)}" if cited else "no fact has that slug"
        yield survey.issue("dead-link", [memory], f'It cites "{name}", and {problem}.', about=name)
