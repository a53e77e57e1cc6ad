"""The change that carries out a model's ruling on existing memories."""

from typing import cast

from msgspec.structs import replace

from dreaming.records.changes import Change, Op
from dreaming.records.lessons import Ruling
from dreaming.stores.formats import open_store


def revision(add: Change, ruling: Ruling) -> Change:
    """`add` would write the lesson as a new memory. What a store has no way to do becomes a report."""
    op, first = cast(Op, ruling.op), ruling.targets[0]
    places = " and ".join(each.place for each in ruling.targets)
    barred = next((each for each in ruling.targets if not open_store(each.store).can(op, each)), None)
    change = replace(add, op=op, text=ruling.text or add.text, summary=ruling.summary)
    if op == "supersede":
        reason = add.reason or ruling.reason
        if barred:
            return replace(change, op="add", reason=f"{reason} It disagrees with {places}: correct that too.".strip())
        title = add.title if add.text else ruling.summary.rstrip(".")
        return replace(change, retires=ruling.targets, title=title, reason=f"{reason} It replaces {places}.".strip())

    text = ruling.reason if op == "contest" else ruling.text or first.text
    reason = " ".join(filter(None, [add.text if op == "contest" else ruling.reason, add.reason]))
    change = replace(change, store=first.store, text=text, title=first.title, reason=reason or f"A change to {places}.")
    if barred:
        why = "is written by hand" if barred.kind == "rule" else f"is in a store that has no way to {op}"
        reason = f"{reason} It asks to {op} {places}, but {barred.place} {why}, so this is only a report.".strip()
        return replace(change, targets=tuple(each.id for each in ruling.targets), reason=reason, report=True)
    if op == "archive":
        return replace(change, retires=ruling.targets)
    return replace(change, revises=first, retires=ruling.targets[1:])
