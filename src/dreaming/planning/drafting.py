"""From a change to the edits that would carry it out."""

import difflib
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, digest, real
from dreaming.language.redaction import redact
from dreaming.language.tokens import estimate
from dreaming.records.changes import Change, Edit, Proposal
from dreaming.stores.formats import open_store


def named(change: Change, taken: Collection[str]) -> Change:
    """The change with its targets: the memory that it writes, then those that it retires."""
    if change.report:
        return change
    if change.repair and not change.revises:
        return replace(change, targets=(change.repair.name or open_store(change.store).loaded.name,))
    # A lesson in a shared file is known by its words, so new words give it a new id.
    renamed = change.revises and change.revises.kind == "lesson" and change.op in ("update", "merge")
    written = [open_store(change.store).new_id(change, Draft(), taken)] if change.adds or renamed else []
    return replace(change, targets=(*written, *(memory.id for memory in change.rests_on)))


def render(change: Change, draft: Draft) -> tuple[Edit, ...]:
    for memory in change.retires:
        open_store(memory.store).archive(memory, draft)
    if change.repair:
        open_store(change.store).repair(change.repair, change.revises, draft)
    elif change.revises:
        open_store(change.store).revise(change, draft)
    if change.adds:
        open_store(change.store).add(change, draft)
    return draft.take_edits()


def _diff(edits: Sequence[Edit]) -> str:
    lines: list[str] = []
    for edit in edits:
        # Redacted whole, because a secret can span more lines than the diff shows.
        before, after = (redact(decode(data or b"")).splitlines() for data in (edit.before, edit.after))
        names = ("/dev/null" if data is None else edit.path for data in (edit.before, edit.after))
        lines += difflib.unified_diff(before, after, next(names), next(names), n=2, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def drafted(proposal: Proposal, draft: Draft) -> tuple[Proposal, str]:
    """The proposal with its diff against the files as they are, and why it cannot be written, if it cannot."""
    change = proposal.change
    try:
        edits = render(change, draft)
    except DreamingError as error:
        return replace(proposal, change=replace(change, diff="", tokens=0), seen={}), str(error)
    loaded = {real(open_store(store).loaded) for store in change.stores}
    tokens = sum(estimate(edit.after or b"") - estimate(edit.before or b"") for edit in edits if edit.path in loaded)
    seen = {edit.path: digest(edit.before) for edit in edits}
    return replace(proposal, change=replace(change, diff=_diff(edits), tokens=tokens), seen=seen), ""
