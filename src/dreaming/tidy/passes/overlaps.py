"""The pass that finds one lesson that was learned twice: in folders side by side, or in two entries of one log.

Only the same words count here. A lesson in other words is a question for a model, in `review.py`.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.actions import Move
from dreaming.records.findings import Diagnosis
from dreaming.records.links import slug_words
from dreaming.records.memories import Memory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.clauses import parse
from dreaming.text.compare import conflicts, identical
from dreaming.text.terms import overlap
from dreaming.tidy import merging
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose
from dreaming.tidy.levels import (
    Hierarchy,
    Obstacle,
    hierarchies,
    level_name,
)
from dreaming.tidy.pairs import first_claim, nearest_pairs
from dreaming.tidy.relations import are_linked, qualifiers

_MIN_SCORE = 0.15  # From which two memories are compared.
_MAX_ENTRIES_SHOWN = 4

# These two figures are those of mhlavac's memory system, which the `tiers` format comes from.
_MIDDLING_IMPORTANCE = range(4, 7)
_MIN_SLUG_OVERLAP = 0.5  # The share of their words that two slugs have in common.


def overlaps(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each group of tree facts, of rules or of log entries that teach one thing."""
    all_hierarchies = hierarchies(context)
    entries_by_store = [_middling_entries(context, store) for store in context.stores]
    if not all_hierarchies and not any(entries_by_store):
        raise NothingToDoError("Memory has only one level, and no entry has an importance of 4 to 6.")

    for hierarchy in all_hierarchies:
        if all(memory.is_tree_fact for memory in hierarchy.memories):
            yield from _overlapping_facts(context, hierarchy)
        else:
            yield from _repeated_rules(context, hierarchy)
    for entries in entries_by_store:
        yield from _overlapping_entries(context, entries)
        yield from _entries_with_alike_names(context, entries)


def _group(
    memories: Sequence[Memory], texts: Sequence[str], belong_together: Callable[[Memory, Memory], bool]
) -> list[list[Memory]]:
    """Return groups in which each member belongs with every other. `texts` say which memories are worth trying."""
    groups: dict[Memory, list[Memory]] = {}
    for pair in nearest_pairs(texts):
        first_group = groups.get(memories[pair.first], [memories[pair.first]])
        second_group = groups.get(memories[pair.second], [memories[pair.second]])
        if pair.score < _MIN_SCORE or first_group is second_group:
            continue
        if all(belong_together(first, second) for first, second in product(first_group, second_group)):
            joined = first_group + second_group
            for member in joined:
                groups[member] = joined
    return [group for member, group in groups.items() if member is group[0]]


# The facts of a tree


def _overlapping_facts(context: TidyContext, tree: Hierarchy) -> Iterator[Diagnosis]:
    for group in _group(tree.memories, [fact.summary for fact in tree.memories], _have_one_summary):
        home = os.path.commonpath([fact.scope for fact in group])
        names = " and ".join(fact.id for fact in group)
        message = f"{names} say the same. One fact at {level_name(home)} covers them."
        kept = merging.survivor(group)
        outcome = merging.merge_notes(context, kept, [fact for fact in group if fact != kept])
        if isinstance(outcome, Obstacle):
            yield diagnose(context, "duplicate", group, f"{message} They stay, because {outcome.reason}.")
        else:
            yield diagnose(context, "duplicate", group, message, action=outcome)


def _have_one_summary(first: Memory, second: Memory) -> bool:
    return identical(first.summary, second.summary) and not are_linked(first, second)


# The rules of nested instruction files


def _repeated_rules(context: TidyContext, files: Hierarchy) -> Iterator[Diagnosis]:
    """Yield a move for each rule that every file under one parent has, word for word. No other rule goes up."""
    orders = [rule for rule in files.memories if _is_movable_order(rule)]
    for group in _group(orders, [rule.text for rule in orders], _are_copies_in_two_files):
        folders = {Path(rule.file).parent for rule in group}
        home = Path(os.path.commonpath(folders))
        folders_under_home = {folder for folder in files.levels if home in folder.parents}
        if home in files.levels and folders == folders_under_home:
            places = ", ".join(map(context.label, group))
            message = f"Every file under {level_name(home)} has this rule ({places}). It belongs there, once."
            move = Move(targets=tuple(group), store=files.levels[home].store)
            yield diagnose(context, "misplaced", group, message, action=move)


def _is_movable_order(rule: Memory) -> bool:
    if rule.pinned or qualifiers(rule) or "/" in rule.text:
        return False
    return parse(rule.text).mood == "order"


def _are_copies_in_two_files(first: Memory, second: Memory) -> bool:
    return first.file != second.file and identical(first.text, second.text)


# The entries of a log


def _middling_entries(context: TidyContext, store: LoadedStore) -> list[Memory]:
    entries = []
    for memory in store.contents.memories:
        if memory.importance in _MIDDLING_IMPORTANCE and not memory.pinned and context.is_editable(memory):
            entries.append(memory)
    return entries


def _overlapping_entries(context: TidyContext, entries: Sequence[Memory]) -> Iterator[Diagnosis]:
    texts = [f"{entry.link} {entry.text}" for entry in entries]
    for group in _group(entries, texts, _entries_say_the_same):
        kept = merging.survivor(group)
        copies = [entry for entry in group if entry != kept]
        merge = merging.merge_into(kept, copies)
        if merge:
            message = f"It overlaps with {kept.id}, which is older."
            yield diagnose(context, "duplicate", [*copies, kept], message, action=replace(merge, needs_a_person=True))


def _entries_with_alike_names(context: TidyContext, entries: Sequence[Memory]) -> Iterator[Diagnosis]:
    """Yield, for a model to look at, the groups of entries that no fix has merged and whose slugs overlap."""
    unmerged = [entry for entry in entries if context.is_editable(entry)]
    for group in _group(unmerged, [entry.link for entry in unmerged], _may_be_one_entry):
        diagnosis = diagnose(context, "duplicate", group[:_MAX_ENTRIES_SHOWN], "Their names overlap.", judgement=True)
        yield replace(diagnosis, low_confidence=True)


def _may_be_one_entry(first: Memory, second: Memory) -> bool:
    """Return whether two entries are in one log, have alike slugs, and do not conflict."""
    if first.file != second.file:
        return False
    if overlap(slug_words(first.link), slug_words(second.link)) < _MIN_SLUG_OVERLAP:
        return False
    return not conflicts(first_claim(first), first_claim(second))


def _entries_say_the_same(first: Memory, second: Memory) -> bool:
    return _may_be_one_entry(first, second) and identical(first_claim(first), first_claim(second))
