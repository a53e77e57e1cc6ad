"""From a change to the edits that would carry it out."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, digest
from dreaming.records.changes import AppliedChange, Change, FileEdit, Proposal
from dreaming.stores.editing.reading import leads_out
from dreaming.stores.registry import open_store
from dreaming.text.redaction import redact
from dreaming.text.tokens import estimate

_NEAR = 16_000  # Bytes: more than any private key.


def named(change: Change, taken: Collection[str]) -> Change:
    """The change with its targets: the memory that it writes, then those that it retires."""
    if change.report:
        return change
    store = open_store(change.store)
    if change.repair and not change.revises:
        return replace(change, targets=(change.repair.name or store.loaded.name,))
    written = [store.new_id(change, Draft(), taken)] if change.adds or store.renames(change) else []
    return replace(change, targets=(*written, *(memory.id for memory in change.rests_on)))


def mirrored(change: Change, files: Sequence[str]) -> Change:
    """What a person wrote in one file is that file's own."""
    is_ours = change.store in files and change.edits_files and all(each.kind != "rule" for each in change.touched)
    return replace(change, mirrors=tuple(each for each in files if is_ours and each != change.store))


def _in_mirror(change: Change, name: str, draft: Draft) -> Change | None:
    twins = {each.id: each for each in open_store(name).load(draft).memories if each.kind == "lesson"}
    retires = tuple(twins[each.id] for each in change.retires if each.id in twins)
    revises = twins.get(change.revises.id) if change.revises else None
    is_missing = (change.revises and not revises) or (change.adds and change.targets[0] in twins)
    return None if is_missing else replace(change, store=name, retires=retires, revises=revises)


def _carry_out(change: Change, draft: Draft) -> None:
    store = open_store(change.store)
    for memory in change.retires:
        open_store(memory.store).archive(memory, change, draft)
    if change.repair:
        store.repair(change.repair, change, draft)
    elif change.revises:
        store.revise(change, draft)
    for memory in change.moves:
        store.move(memory, change, draft)
    if change.adds:
        store.add(change, draft)


def render(change: Change, draft: Draft) -> tuple[FileEdit, ...]:
    _carry_out(change, draft)
    for twin in filter(None, (_in_mirror(change, name, draft) for name in change.mirrors)):
        _carry_out(twin, draft)
    edits, bounds = draft.take_edits(), [open_store(name).bounds for name in change.stores]
    for edit in (edit for edit in edits if all(leads_out(edit.path, each) for each in bounds)):
        raise DreamingError(f"A link in {change.store} leads out of it, to {edit.path}. Put the file itself there.")
    return edits


def enact(step: AppliedChange, earlier: Sequence[Change], draft: Draft, *, again: bool = True) -> AppliedChange:
    """The step with all that applying it writes: each store's backup, the change, and each store's record.

    `earlier` are the changes of its dream before it. Without `again`, its edits to memory are taken as they are.
    """
    change, dream = step.change, step.dream
    if not (change.edits_files and dream):
        return replace(step, edits=render(change, draft))
    stores = {
        open_store(name): [each for each in (*earlier, change) if name in each.stores and each.edits_files]
        for name in sorted(change.stores)
    }
    for store in (store for store, own in stores.items() if len(own) == 1):
        store.back_up(dream, draft)
    edits = [replace(edit, role="backup") for edit in draft.take_edits()]
    if again:
        edits += render(change, draft)
    for edit in (edit for edit in step.edits if edit.role == "memory" and not again):
        draft.write(Path(edit.path), edit.after)
        edits.append(edit)
    draft.take_edits()
    for store, own in stores.items():
        store.record(dream, own, draft)
    edits += (replace(edit, role="record") for edit in draft.take_edits())
    return replace(step, edits=tuple(edits))


def _same(first: bytes, second: bytes, *, end: bool = False) -> int:
    """How many bytes they share at the start, or the end."""
    size = min(len(first), len(second))
    differs = (lambda at: first[-at:] != second[-at:]) if end else (lambda at: first[:at] != second[:at])
    return bisect_left(range(1, size + 1), True, key=differs)


def _around(before: bytes, after: bytes) -> tuple[int, bytes, bytes]:
    """The lines that are left out at the start, and the part of each that is near a difference."""
    if len(before) < 4 * _NEAR or b"\0" in before[:4]:
        return 0, before, after
    start = before.rfind(b"\n", 0, max(0, _same(before, after) - _NEAR)) + 1
    tail = max(0, _same(before[start:], after[start:], end=True) - _NEAR)
    return before.count(b"\n", 0, start), before[start : len(before) - tail], after[start : len(after) - tail]


@lru_cache(maxsize=8)
def _lines(data: bytes) -> list[str]:
    return redact(decode(data)).splitlines()


def _shifted(line: str, lines: int) -> str:
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + lines), line) if line[:3] == "@@ " else line


def diff(edits: Sequence[FileEdit]) -> str:
    lines: list[str] = []
    for edit in edits:
        # Redacted well beyond the change, because a secret can span more lines than the diff shows.
        skipped, *parts = _around(edit.before or b"", edit.after or b"")
        before, after = map(_lines, parts)
        names = ("/dev/null" if data is None else edit.path for data in (edit.before, edit.after))
        found = difflib.unified_diff(before, after, next(names), next(names), n=2, lineterm="")
        lines += (_shifted(line, skipped) for line in found)
    return "".join(f"{line}\n" for line in lines)


def drafted(proposal: Proposal, draft: Draft) -> tuple[Proposal, str]:
    """The proposal with its diff against the files as they are, and why it cannot be written, if it cannot."""
    change = proposal.change
    try:
        edits = render(change, draft)
    except DreamingError as error:
        return replace(proposal, change=replace(change, diff="", tokens=0), seen={}), str(error)
    stores = [open_store(name) for name in change.stores]

    def loaded(path: str, data: bytes | None) -> int:
        return max(estimate(store.always(path, data or b"")) for store in stores)

    tokens = sum(loaded(edit.path, edit.after) - loaded(edit.path, edit.before) for edit in edits)
    seen = {edit.path: digest(edit.before) for edit in edits}
    return replace(proposal, change=replace(change, diff=diff(edits), tokens=tokens), seen=seen), ""
