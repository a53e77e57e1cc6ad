"""Turning a change into the edits that would carry it out. They are made on a draft, never on the disk."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, digest
from dreaming.planning.cuts import draft_cut
from dreaming.planning.diffs import diff
from dreaming.records.changes import AppliedChange, Change, FileEdit, Proposal
from dreaming.records.signals import short_id
from dreaming.stores.editing.reading import leads_out
from dreaming.stores.registry import open_store
from dreaming.stores.skill_files import draft_skill
from dreaming.stores.store import Store
from dreaming.text.tokens import estimate


def unused_change_id(parts: Sequence[str], past: Sequence[Proposal]) -> str:
    """Return an id that is made from these texts, and that none of the past proposals has."""
    taken = {proposal.change.id for proposal in past}
    change_id = short_id(*parts)[:8]
    while change_id in taken:
        change_id = short_id(change_id)[:8]
    return change_id


def with_targets(change: Change, taken: Collection[str]) -> Change:
    """Return the change with its targets: the memory that it writes, then those that it rests on.

    `taken` are the ids that other changes have claimed for their new memories.
    """
    if change.report or change.is_of_whole_files:
        return change
    store = open_store(change.store)
    if change.repair and not change.revises:
        return replace(change, targets=(change.repair.name or store.main_path.name,))

    targets = []
    if change.adds or store.needs_new_id(change):
        targets.append(store.new_id(change, Draft(), taken))
    for memory in change.rests_on:
        targets.append(memory.id)
    return replace(change, targets=tuple(targets))


def with_mirrors(change: Change, files: Sequence[str]) -> Change:
    """Return the change with its mirrors: the others of these instruction files, if it writes to one.

    What a person wrote in one file is that file's own, so a change to it has no mirrors.
    """
    if change.projects:
        return change  # Its mirrors are the files that other agents load in every project.
    touches_a_persons_text = any(memory.kind == "rule" for memory in change.touched)
    if change.store not in files or not change.edits_files or touches_a_persons_text:
        return replace(change, mirrors=())
    return replace(change, mirrors=tuple(file for file in files if file != change.store))


def with_diff(proposal: Proposal, draft: Draft) -> tuple[Proposal, str]:
    """Return the proposal with its diff against the files as they are, and why it cannot be written.

    The second is empty if it can be.
    """
    try:
        edits = render(proposal.change, draft)
    except DreamingError as error:
        change = replace(proposal.change, diff="", tokens=0)
        return replace(proposal, change=change, seen={}), str(error)

    stores = [open_store(name) for name in proposal.change.stores]
    added_tokens = 0
    digests = {}
    for edit in edits:
        added_tokens += _always_loaded_tokens(edit.path, edit.after, stores)
        added_tokens -= _always_loaded_tokens(edit.path, edit.before, stores)
        digests[edit.path] = digest(edit.before)
    cut = proposal.change.cut
    if proposal.change.skill or (cut and cut.original):
        added_tokens = 0  # A skill is loaded when it is started, and an import loads what the copy did.
    dropped_facts = "".join(f"Dropped: {fact}\n" for fact in cut.drops) if cut else ""
    change = replace(proposal.change, diff=dropped_facts + diff(edits), tokens=added_tokens)
    return replace(proposal, change=change, seen=digests), ""


def is_still_drafted(earlier: Proposal, change: Change) -> bool:
    """Return whether an earlier proposal's diff stands for this change: neither that nor its files have changed."""
    if not earlier.seen or replace(earlier.change, diff="", tokens=0) != replace(change, diff="", tokens=0):
        return False
    draft = Draft()
    try:
        return all(digest(draft.read(Path(path))) == seen for path, seen in earlier.seen.items())
    except DreamingError:
        return False


def render(change: Change, draft: Draft) -> tuple[FileEdit, ...]:
    """Draft a change in its store and its mirrors, and return the edits. Raise DreamingError if it cannot be."""
    if change.is_of_whole_files:
        return _render_whole_files(change, draft)
    _draft_in_store(change, draft)
    for mirror in change.mirrors:
        mirror_change = _change_for_mirror(change, mirror, draft)
        if mirror_change:
            _draft_in_store(mirror_change, draft)

    edits = draft.take_edits()
    store_folders = [open_store(name).boundary for name in change.stores]
    for edit in edits:
        if all(leads_out(edit.path, folder) for folder in store_folders):
            raise DreamingError(f"A link in {change.store} leads out of it, to {edit.path}. Put the file itself there.")
    return edits


def enact(step: AppliedChange, earlier: Sequence[Change], draft: Draft, *, redraft: bool = True) -> AppliedChange:
    """Return the step with all that applying it writes: each store's backup, the change, and each store's record.

    `earlier` are the changes of its dream that come before it. Without `redraft`, the step's own edits
    to memory are taken as they are, and only the backups and records are drafted.
    """
    change = step.change
    dream = step.dream
    if not change.edits_files or dream is None:
        return replace(step, edits=render(change, draft))

    changes_by_store = {}
    for name in sorted(change.stores):
        changes_by_store[open_store(name)] = _changes_writing_to(name, [*earlier, change])

    edits = []
    for store, changes in changes_by_store.items():
        is_first_change = len(changes) == 1
        if is_first_change:
            store.back_up(dream, draft)
    for edit in draft.take_edits():
        edits.append(replace(edit, role="backup"))

    if redraft:
        edits.extend(render(change, draft))
    else:
        edits.extend(_repeat_memory_edits(step, draft))

    for store, changes in changes_by_store.items():
        store.record(dream, changes, draft)
    for edit in draft.take_edits():
        edits.append(replace(edit, role="record"))
    return replace(step, edits=tuple(edits))


def _render_whole_files(change: Change, draft: Draft) -> tuple[FileEdit, ...]:
    root = Path(change.project)
    if change.cut:
        draft_cut(change.cut, open_store(change.store).path, root, draft)
    if change.skill:
        draft_skill(change.skill, change.summary, change.text, root, draft)
    edits = draft.take_edits()
    for edit in edits:
        if leads_out(edit.path, root):
            raise DreamingError(f"A link leads out of the project, to {edit.path}. Put a real folder in its place.")
    return edits


def _draft_in_store(change: Change, draft: Draft) -> None:
    store = open_store(change.store)
    for memory in change.retires:
        open_store(memory.store).archive(memory, change, draft)
    if change.repair and change.revises and change.repair.action in ("pin", "unpin"):
        store.pin(change.revises, draft, is_pinned=change.repair.action == "pin")
    elif change.repair:
        store.repair(change.repair, change, draft)
    elif change.revises:
        store.revise(change, draft)
    for memory in change.moves:
        store.move(memory, change, draft)
    if change.adds:
        store.add(change, draft)


def _change_for_mirror(change: Change, mirror: str, draft: Draft) -> Change | None:
    """Return the same change to a mirror's copies of the lessons, or None if there is nothing to do there."""
    copies = {}
    for memory in open_store(mirror).load(draft).memories:
        if memory.kind == "lesson":
            copies[memory.id] = memory

    revises = None
    if change.revises:
        revises = copies.get(change.revises.id)
        if revises is None:
            return None
    if change.adds and change.memory_id in copies:
        return None
    retires = tuple(copies[memory.id] for memory in change.retires if memory.id in copies)
    return replace(change, store=mirror, retires=retires, revises=revises)


def _changes_writing_to(store_name: str, changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if store_name in change.stores and change.edits_files]


def _repeat_memory_edits(step: AppliedChange, draft: Draft) -> list[FileEdit]:
    """Put the step's edits to memory into the draft as they are, and return them."""
    edits = [edit for edit in step.edits if edit.role == "memory"]
    for edit in edits:
        draft.write(Path(edit.path), edit.after)
    draft.take_edits()  # Or they would be taken for part of the record, which is drafted next.
    return edits


def _always_loaded_tokens(path: str, content: bytes | None, stores: Sequence[Store]) -> int:
    """Return how many tokens of a file with this content go into every session."""
    return max(estimate(store.always(path, content or b"")) for store in stores)
