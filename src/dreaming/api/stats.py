"""What each store holds, whether it is due for a dream, and what the last one did to it."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import load
from dreaming.planning.undo import original_contents
from dreaming.records.changes import AppliedChange
from dreaming.records.contents import StoreContents
from dreaming.records.links import slug_words
from dreaming.records.memories import Memory
from dreaming.records.stats import (
    Difference,
    DuplicatePair,
    EntryPlace,
    FileStats,
    Rescore,
    Size,
    Statistics,
    StoreStats,
)
from dreaming.records.times import days_between
from dreaming.settings import Options
from dreaming.stores.store import Location, Store
from dreaming.text.terms import overlap

_ALIKE = 0.5  # The overlap of two names at which their entries may be duplicates.
_MOST_PER_WORD = 200  # Entries that are compared because their names share one word.


def stats(options: Options | None = None) -> Statistics:
    """Return the statistics of the stores that were named, or else of each that holds something."""
    with open_env(options, writing=False) as env:
        if env.project is None:
            raise DreamingError("stats counts one project's memory. Leave out --all-projects.")
        memory = load(env, env.project)
        steps = changes.steps(env.db)
        stores = []
        unread: list[str] = []
        for store, contents in zip(memory.stores, memory.contents, strict=True):
            holds_something = contents.memories or contents.unread
            if store.name in memory.named or (holds_something and not memory.named):
                stores.append(_store_stats(store, contents, memory.location, _last_dream_steps(store, steps)))
                unread += contents.unread
        return Statistics(tuple(stores), warnings=tuple(env.diagnostics.warnings), incomplete=tuple(unread))


def _last_dream_steps(store: Store, steps: Sequence[AppliedChange]) -> list[AppliedChange]:
    in_store = [step for step in steps if store.name in step.change.stores and step.change.edits_files]
    return [step for step in in_store if step.dream == in_store[-1].dream]


def _store_stats(
    store: Store, contents: StoreContents, location: Location, last_steps: Sequence[AppliedChange]
) -> StoreStats:
    last_dream = contents.dreamed
    for step in last_steps:
        if not (step.dream and step.dream.is_nap):
            last_dream = max(last_dream, step.change.decided_at)
    files = [_file_stats(name, memories, contents) for name, memories in _by_part(store, contents).items()]
    candidates = _duplicate_candidates(store, contents)
    differences = []
    if last_steps:
        before_the_dream = store.load(Draft(original_contents(last_steps)), location)
        differences = _differences(store, before_the_dream, contents)
    return StoreStats(
        store=store.name,
        agent=store.path.name,
        generated=location.now,
        last_dream=last_dream,
        due=_is_due(contents, last_dream, location.now),
        files=tuple(files),
        totals={
            "files": len(files),
            "entries": len(contents.memories),
            "scored": sum(file.scored for file in files),
            "duplicate_candidates": len(candidates),
        },
        duplicate_candidates=tuple(candidates),
        diffs=tuple(differences),
    )


def _is_due(contents: StoreContents, last_dream: str, now: str) -> bool:
    if not contents.memories or contents.store_settings.mode == "off":
        return False
    if not last_dream:
        return True
    return bool(contents.changed) and days_between(last_dream, now) >= contents.store_settings.due_days


def _part_of(memory: Memory, store: Store) -> str:
    """Return the file that an entry is counted under. A note that is a whole file is counted under its folder."""
    is_whole_file = memory.kind == "note" and (not memory.end or memory.scope)
    place = os.path.join(store.path, memory.scope) if is_whole_file else memory.file
    if place == str(store.path):
        return store.path.name
    return os.path.relpath(place, store.path)


def _by_part(store: Store, contents: StoreContents) -> dict[str, list[Memory]]:
    memories_by_part = defaultdict(list)
    for memory in contents.memories:
        memories_by_part[_part_of(memory, store)].append(memory)
    return dict(sorted(memories_by_part.items()))


def _importances(memories: Sequence[Memory]) -> list[int]:
    return sorted(memory.importance for memory in memories if memory.importance)


def _size(memories: Sequence[Memory], contents: StoreContents) -> Size:
    files = {memory.file for memory in memories}
    lines = 0
    words = 0
    for file in files:
        text = contents.texts.get(file, "")
        lines += text.count("\n")
        words += len(text.split())
    scores = _importances(memories)
    average = round(sum(scores) / len(scores), 2) if scores else None
    return Size(entries=len(memories), lines=lines, words=words, scored=len(scores), avg_importance=average)


def _file_stats(name: str, memories: Sequence[Memory], contents: StoreContents) -> FileStats:
    size = _size(memories, contents)
    files = {memory.file for memory in memories}
    return FileStats(
        file=name,
        entries=size.entries,
        scored=size.scored,
        unscored=size.entries - size.scored,
        importance_histogram=dict(Counter(_importances(memories))),
        lines=size.lines,
        words=size.words,
        mtime=max(map(os.path.getmtime, files)),
    )


def _duplicate_candidates(store: Store, contents: StoreContents) -> list[DuplicatePair]:
    """Return the pairs of entries whose names share most of their words."""
    named = [memory for memory in contents.memories if memory.name]
    positions_by_word = defaultdict(list)
    for position, memory in enumerate(named):
        for word in slug_words(memory.name):
            positions_by_word[word].append(position)
    pairs: set[tuple[int, int]] = set()
    for positions in positions_by_word.values():
        pairs.update(combinations(positions[:_MOST_PER_WORD], 2))

    candidates = []
    for first_position, second_position in sorted(pairs):
        first = named[first_position]
        second = named[second_position]
        score = overlap(slug_words(first.name), slug_words(second.name))
        if score >= _ALIKE:
            first_place = EntryPlace(_part_of(first, store), first.id)
            second_place = EntryPlace(_part_of(second, store), second.id)
            candidates.append(DuplicatePair(first_place, second_place, round(score, 2)))
    return candidates


def _differences(store: Store, old: StoreContents, new: StoreContents) -> list[Difference]:
    """Return what happened to each part of the store between these two states."""
    old_parts = _by_part(store, old)
    new_parts = _by_part(store, new)
    old_by_id = {memory.id: memory for memory in old.memories}
    new_ids = {memory.id for memory in new.memories}
    differences = []
    for part in sorted({*old_parts, *new_parts}):
        before = old_parts.get(part, [])
        after = new_parts.get(part, [])
        kept = [(old_by_id[memory.id], memory) for memory in after if memory.id in old_by_id]
        difference = Difference(
            file=part,
            before=_size(before, old),
            after=_size(after, new),
            dropped=tuple(memory.id for memory in before if memory.id not in new_ids),
            added=tuple(memory.id for memory in after if memory.id not in old_by_id),
            moved=tuple(earlier.id for earlier, _ in kept if _part_of(earlier, store) != part),
            changed=tuple(earlier.id for earlier, later in kept if _content(earlier) != _content(later)),
            rescored=_rescores(kept),
        )
        differences.append(difference)
    return differences


def _content(memory: Memory) -> tuple[str, str, str, bool]:
    return memory.text, memory.summary, memory.title, memory.pinned


def _rescores(kept: Sequence[tuple[Memory, Memory]]) -> tuple[Rescore, ...]:
    rescores = []
    for earlier, later in kept:
        delta = later.importance - earlier.importance
        if delta:
            rescores.append(Rescore(earlier.id, before=earlier.importance, after=later.importance, delta=delta))
    return tuple(rescores)
