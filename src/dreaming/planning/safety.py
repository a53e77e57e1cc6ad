"""Checks on an apply as a whole: that it takes away only what it says, and not too much at once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft, real
from dreaming.records.changes import Change, FileEdit
from dreaming.records.links import link_key
from dreaming.records.memories import Memory
from dreaming.records.tree_facts import broken_links
from dreaming.stores.registry import open_store

# A mass archive takes at least this many memories of one store, and more than this share of them.
_MASS_ARCHIVE_COUNT = 5
_MASS_ARCHIVE_SHARE = 1 / 3

_ADVICE = "Every file was put back. Apply the changes one at a time to find the cause, and reject that one."


def load_memories(changes: Sequence[Change], edits: Sequence[FileEdit], earlier: Sequence[Memory] = ()) -> list[Memory]:
    """Return every memory, as it is on disk, that the edits of these changes could harm, or that they rest on.

    The files of the `earlier` memories are read too.
    """
    files = {edit.path for edit in edits}
    earlier_files = {memory.file for memory in earlier}
    for file in earlier_files:
        files.add(real(Path(file)))
    store_names: set[str] = set()
    for change in changes:
        if not change.report:
            store_names.update(change.stores)
            files.update(real(Path(memory.file)) for memory in change.rests_on)
    memories: list[Memory] = []
    for name in sorted(store_names):
        memories += open_store(name).load_part(Draft(), files).memories
    return memories


def verify(before: Sequence[Memory], changes: Sequence[Change], edits: Sequence[FileEdit]) -> None:
    """Raise DreamingError if writing the changes has lost a memory or broken a link.

    `before` is what `load_memories` returned before the write. The caller must put the files back on an error.
    """
    after = load_memories(changes, edits, earlier=before)
    written = [change for change in changes if not change.report]
    lost = _first_lost_memory(before, after, written)
    if lost:
        raise DreamingError(
            f"After the write, {lost.place} was gone or altered, and no change explains that. {_ADVICE}"
        )

    working_links = _working_links(before)
    for memory, link, _ in broken_links(after):
        if (memory.id, link_key(link)) in working_links:
            raise DreamingError(f"After the write, {memory.id} could no longer reach {link}, which it cites. {_ADVICE}")


def mass_archive_warning(changes: Sequence[Change]) -> str:
    """Return a warning if these changes would empty much of a store, or else nothing.

    Folding copies into what stays does not count, unless it was a model that called them copies.
    """
    archived_by_store: Counter[str] = Counter()
    for change in changes:
        if change.op == "archive" or change.author:
            for memory in change.retires:
                archived_by_store[memory.store] += 1

    for store, archived in archived_by_store.items():
        if archived < _MASS_ARCHIVE_COUNT:
            continue
        total = len(open_store(store).load(Draft()).memories)
        if total > 0 and archived > _MASS_ARCHIVE_SHARE * total:
            return f"This plan would archive {archived} of the {total} memories in {store}."
    return ""


def _first_lost_memory(before: Sequence[Memory], after: Sequence[Memory], changes: Sequence[Change]) -> Memory | None:
    """Return a memory that is gone or altered though no change says so, or None.

    A note must still be there under its name, and a line with its words, from which its id is made.
    A pinned fact of a tree must have both.
    """
    expected_to_go = _expected_to_go(before, changes)
    remaining = _count_by_id(after)
    for change in changes:
        if change.keeps and (change.keeps.store, change.keeps.id) not in remaining:
            return change.keeps

    # They are counted, because a file can have the same line twice.
    unexplained = _count_by_id(before) - remaining - _count_by_id(expected_to_go)
    for memory in before:
        if (memory.store, memory.id) in unexplained:
            return memory

    still_pinned = {(memory.store, memory.id, memory.text) for memory in after if memory.pinned}
    unpinned = [change.revises for change in changes if change.repair and change.repair.action == "unpin"]
    unpinned_ids = {(memory.store, memory.id) for memory in unpinned if memory}
    for memory in before:
        if (memory.store, memory.id) in unpinned_ids:
            continue
        if memory.pinned and memory.is_tree_fact and (memory.store, memory.id, memory.text) not in still_pinned:
            return memory
    return None


def _expected_to_go(before: Sequence[Memory], changes: Sequence[Change]) -> list[Memory]:
    """Return the memories that the changes archive or give a new id, with their copies in mirrors."""
    expected: list[Memory] = []
    mirror_copies = set()
    for change in changes:
        expected += change.retires
        if change.cut:
            expected += [memory for memory in before if memory.store == change.store and memory.id in change.targets]

        edited = list(change.moves)
        if change.revises:
            edited.append(change.revises)
        is_renamed = open_store(change.store).needs_new_id(change)
        for memory in edited:
            if is_renamed or memory.kind != "note":  # A line's id changes with its words.
                expected.append(memory)

        for mirror in change.mirrors:
            for memory in change.touched:
                mirror_copies.add((mirror, memory.id))

    for memory in before:
        if (memory.store, memory.id) in mirror_copies:
            expected.append(memory)
    return expected


def _count_by_id(memories: Iterable[Memory]) -> Counter[tuple[str, str]]:
    return Counter((memory.store, memory.id) for memory in memories)


def _working_links(memories: Sequence[Memory]) -> set[tuple[str, str]]:
    """Return each link that an agent can follow, as the id of the memory that has it and the link's key."""
    links = set()
    for memory in memories:
        for link in memory.links:
            links.add((memory.id, link_key(link)))
    for memory, link, _ in broken_links(memories):
        links.discard((memory.id, link_key(link)))
    return links
