"""The levels that a memory could be kept at, and the links that a move between them would break.

A level is a folder whose memory is loaded in it and below it. A tree has levels, and so do nested CLAUDE.md files.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.contents import Level
from dreaming.records.links import link_key
from dreaming.records.memories import Memory
from dreaming.records.tree_facts import broken_links
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.context import TidyContext

Levels = Mapping[Path, Level]  # By their folders.

# What parts the words of a folder's name: the "-" of "web-shop"
_WORD_SEPARATOR = lazy_pattern(r"[-_ ]+")


class Hierarchy(Struct, frozen=True):
    """Two or more levels, and the memories that may move between them."""

    levels: Levels
    memories: list[Memory]


class Obstacle(Struct, frozen=True):
    """Why some memories cannot be moved or merged."""

    reason: str  # It ends the sentence "It stays, because ...".


def hierarchies(context: TidyContext) -> list[Hierarchy]:
    """Return one for each tree, and one for each set of nested instruction files that have the same name."""
    candidates = []
    for tree in context.fully_read_trees():
        candidates.append((list(tree.levels), list(tree.memories)))

    levels_by_name: defaultdict[str, list[Level]] = defaultdict(list)
    rules_by_name: defaultdict[str, list[Memory]] = defaultdict(list)
    for store in context.stores:
        file = Path(store.main_path)
        if store.own and store.format.is_instruction_file and file.parent == store.folder:
            levels_by_name[file.name].append(Level(folder=str(store.folder), store=store.name, path=store.main_path))
            rules_by_name[file.name] += filter(_stands_alone, store.contents.memories)
    for name, levels in levels_by_name.items():
        candidates.append((levels, rules_by_name[name]))

    all_hierarchies = []
    for levels, memories in candidates:
        if len(levels) > 1:
            levels_by_folder = {Path(level.folder): level for level in levels}
            all_hierarchies.append(Hierarchy(levels_by_folder, list(filter(context.is_editable, memories))))
    return all_hierarchies


def _stands_alone(rule: Memory) -> bool:
    """Return whether a rule reads the same elsewhere. One under a label, or that leads into code or text, does not."""
    return not (rule.anchors or rule.lead or "\n`" in rule.text)


def level_name(folder: Path | str) -> str:
    """Return what a message calls a level: "shop/"."""
    return f"{os.path.basename(folder)}/"


def top_of(levels: Levels) -> str:
    """Return the folder that holds all the levels."""
    return os.path.commonpath(list(levels))


def levels_in_line(levels: Levels, here: Path) -> list[Level]:
    """Return the levels that a memory could move to: its own, and those above and below it. None is beside it."""
    return [level for folder, level in levels.items() if here.is_relative_to(folder) or folder.is_relative_to(here)]


def is_named_in(text: str, folder: Path) -> bool:
    """Return whether a text mentions a folder by its name: "web shop" and "webshop" will do for "web-shop"."""
    words = _WORD_SEPARATOR.split(folder.name)
    name = "[-_ ]?".join(map(re.escape, words))
    return bool(re.search(rf"(?<![\w-]){name}(?![\w-])", text, re.IGNORECASE))


# Links that would break


def link_broken_by_move(context: TidyContext, facts: Sequence[Memory], target: Path) -> Obstacle | None:
    """Return the first link that would break if these facts of one tree went to another level, or None."""
    moved = {fact.id: replace(fact, scope=str(target)) for fact in facts}
    return _first_broken_link(context, facts[0].store, moved)


def link_broken_by_merge(context: TidyContext, kept: Memory, copies: Sequence[Memory], scope: str) -> Obstacle | None:
    """Return the first link that would break if the copies were merged into `kept` at this level, or None.

    A link to a copy is turned to `kept`, but never in a summary or in a pinned fact.
    """
    if not kept.is_tree_fact:
        return None
    removed = [copy for copy in copies if copy.store == kept.store]
    changes: dict[str, Memory | None] = {}
    for memory in context.store_of(kept).contents.memories:
        if memory.pinned or not any(_names_any(link, removed) for link in memory.links):
            continue
        turned_links = [kept.id if _names_any(link, removed) else link for link in memory.links]
        changes[memory.id] = replace(memory, text="", mentions=tuple(turned_links))
    for copy in removed:
        changes[copy.id] = None

    merged_links = []
    for memory in (kept, *copies):
        merged_links += [link for link in memory.links if not _names_any(link, removed)]
    changes[kept.id] = replace(kept, scope=scope, mentions=tuple(merged_links))
    return _first_broken_link(context, kept.store, changes)


def _names_any(link: str, memories: Iterable[Memory]) -> bool:
    return any(memory.answers_to(link) for memory in memories)


def _first_broken_link(context: TidyContext, store: str, changes: Mapping[str, Memory | None]) -> Obstacle | None:
    """Return the first link that the changes would break. They give memories by id, with None for one that is gone."""
    memories = context.stores_by_name[store].contents.memories
    is_cited = any(memory.cited for memory in memories if memory.id in changes)
    if not is_cited and not any(changed and changed.links for changed in changes.values()):
        return None  # No link leads to them or from them.
    broken_already = {link_key(link) + memory.id for memory, link, _ in broken_links(memories)}
    # The other fixes of this run may be accepted or not.
    for before in (memories, _after_planned_moves(context, memories)):
        for memory, link, _ in broken_links(_with_changes(before, changes)):
            if link_key(link) + memory.id not in broken_already:
                return Obstacle(f"{memory.id} could no longer reach {link}, which it cites")
    return None


def _after_planned_moves(context: TidyContext, memories: Sequence[Memory]) -> list[Memory]:
    moved = []
    for memory in memories:
        if memory in context.planned_scopes:
            moved.append(replace(memory, scope=context.planned_scopes[memory]))
        else:
            moved.append(memory)
    return moved


def _with_changes(memories: Sequence[Memory], changes: Mapping[str, Memory | None]) -> list[Memory]:
    remaining = []
    for memory in memories:
        changed = changes.get(memory.id, memory)
        if changed is not None:
            remaining.append(changed)
    return remaining
