"""What each store holds, whether it is due for a dream, and what the last one did to it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import load
from dreaming.planning.undo import befores
from dreaming.records.changes import AppliedChange
from dreaming.records.contents import StoreContents
from dreaming.records.memories import Memory, slug_words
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

_ALIKE, _MOST = 0.5, 200


def _part(memory: Memory, store: Store) -> str:
    whole_file = memory.kind == "note" and (not memory.end or memory.scope)
    place = os.path.join(store.path, memory.scope) if whole_file else memory.file
    return os.path.basename(place) if place == str(store.path) else os.path.relpath(place, store.path)


def _parts(store: Store, contents: StoreContents) -> dict[str, list[Memory]]:
    found = defaultdict(list)
    for memory in contents.memories:
        found[_part(memory, store)].append(memory)
    return dict(sorted(found.items()))


def _size(memories: Sequence[Memory], contents: StoreContents) -> Size:
    texts = [contents.texts.get(file, "") for file in {each.file for each in memories}]
    scores = [each.importance for each in memories if each.importance]
    average = round(sum(scores) / len(scores), 2) if scores else None
    return Size(
        len(memories),
        sum(each.count("\n") for each in texts),
        sum(len(each.split()) for each in texts),
        len(scores),
        average,
    )


def _described(name: str, memories: Sequence[Memory], contents: StoreContents) -> FileStats:
    size, scores = _size(memories, contents), Counter(sorted(each.importance for each in memories if each.importance))
    modified = max(map(os.path.getmtime, {each.file for each in memories}))
    return FileStats(
        name, size.entries, size.scored, size.entries - size.scored, dict(scores), size.lines, size.words, modified
    )


def _candidates(store: Store, contents: StoreContents) -> Iterator[DuplicatePair]:
    holders = defaultdict(list)
    named = [each for each in contents.memories if each.name]
    for position, memory in enumerate(named):
        for word in slug_words(memory.name):
            holders[word].append(position)
    for pair in sorted({pair for group in holders.values() for pair in combinations(group[:_MOST], 2)}):
        if (score := overlap(*(slug_words(named[at].name) for at in pair))) >= _ALIKE:
            first, second = (EntryPlace(_part(named[at], store), named[at].id) for at in pair)
            yield DuplicatePair(first, second, round(score, 2))


def _differences(store: Store, old: StoreContents, new: StoreContents) -> Iterator[Difference]:
    was, now = _parts(store, old), _parts(store, new)
    earlier, later = ({each.id: each for each in contents.memories} for contents in (old, new))
    for name in sorted({*was, *now}):
        before, after = was.get(name, []), now.get(name, [])
        kept = [(earlier[each.id], each) for each in after if each.id in earlier]
        yield Difference(
            name,
            _size(before, old),
            _size(after, new),
            tuple(each.id for each in before if each.id not in later),
            tuple(each.id for each in after if each.id not in earlier),
            tuple(one.id for one, _ in kept if _part(one, store) != name),
            tuple(
                one.id
                for one, other in kept
                if (one.text, one.summary, one.title, one.pinned)
                != (other.text, other.summary, other.title, other.pinned)
            ),
            tuple(
                Rescore(one.id, one.importance, other.importance, other.importance - one.importance)
                for one, other in kept
                if one.importance != other.importance
            ),
        )


def _inventory(store: Store, contents: StoreContents, location: Location, steps: Sequence[AppliedChange]) -> StoreStats:
    own = [each for each in steps if store.name in each.change.stores and each.change.edits_files]
    last = [each for each in own if each.dream == own[-1].dream]
    dreamed = max([contents.dreamed, *(each.change.decided_at for each in last)])
    rested = not dreamed or (
        contents.changed and days_between(dreamed, location.now) >= contents.store_settings.due_days
    )
    files = tuple(_described(name, memories, contents) for name, memories in _parts(store, contents).items())
    candidates = tuple(_candidates(store, contents))
    totals = {"files": len(files), "entries": len(contents.memories), "scored": sum(each.scored for each in files)}
    return StoreStats(
        store.name,
        store.path.name,
        location.now,
        dreamed,
        bool(rested and contents.memories and contents.store_settings.mode != "off"),
        files,
        totals | {"duplicate_candidates": len(candidates)},
        candidates,
        tuple(_differences(store, store.load(Draft(befores(last)), location), contents)) if last else (),
    )


def stats(options: Options | None = None) -> Statistics:
    """For the stores that were named, or else for each that holds something."""
    with open_env(options, writing=False) as env:
        if env.project is None:
            raise DreamingError("stats counts one project's memory. Leave out --all-projects.")
        context, steps = load(env, env.project), changes.steps(env.db)
        shown = [
            (store, contents)
            for store, contents in zip(context.stores, context.contents, strict=True)
            if (store.name in context.named if context.named else contents.memories or contents.unread)
        ]
        found = tuple(_inventory(store, contents, context.location, steps) for store, contents in shown)
        return Statistics(
            found, tuple(env.diagnostics.warnings), tuple(path for _, each in shown for path in each.unread)
        )
