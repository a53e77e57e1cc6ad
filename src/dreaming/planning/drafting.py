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
    """The change with its targets: the id that its store gives it, then the memory that it retires."""
    if change.report:
        return change
    name = open_store(change.store).new_id(change, Draft(), taken)
    return replace(change, targets=(name, change.retires.id) if change.retires else (name,))


def render(change: Change, draft: Draft) -> tuple[Edit, ...]:
    if change.retires:
        open_store(change.retires.store).archive(change.retires.id, draft)
    if not change.report:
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
    stores = [change.store, *([change.retires.store] if change.retires else [])]
    loaded = {real(open_store(store).loaded) for store in stores}
    tokens = sum(estimate(edit.after or b"") - estimate(edit.before or b"") for edit in edits if edit.path in loaded)
    seen = {edit.path: digest(edit.before) for edit in edits}
    return replace(proposal, change=replace(change, diff=_diff(edits), tokens=tokens), seen=seen), ""
