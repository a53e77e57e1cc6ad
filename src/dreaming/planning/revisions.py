"""The change that carries out a ruling on existing memories."""

from typing import cast

from msgspec.structs import replace

from dreaming.records.changes import Change, Op
from dreaming.records.lessons import Repair, Ruling
from dreaming.records.memories import Memory, home_of
from dreaming.stores.editing.rules import swapped
from dreaming.stores.registry import open_store


def _obstacle(op: Op, ruling: Ruling, *, by_a_model: bool) -> str:
    for position, memory in enumerate(ruling.targets):
        # The first of a merge is only added to.
        if memory.resists("update" if op == "merge" and position == 0 and not ruling.keeps else op):
            return f"{memory.place} is {'pinned' if memory.pinned else 'of high importance'}"
        if memory.kind == "rule" and ruling.report:
            return f"{memory.place} is written by hand"
        if memory.read_only:
            return f"its store does not allow us to change {memory.place}"
        if memory.hooked and memory.cited and (op in ("archive", "supersede") or ruling.keeps):
            return f"other facts cite {memory.place}"
        if by_a_model and op == "update" and memory.kind == "rule":
            continue  # It has read the whole of it, so it may also reword a table or a code block.
        if not open_store(memory.store).can("archive" if ruling.keeps or ruling.store else op, memory):
            return f"its store has no way to {op} {memory.place}"
    return ""


def _repair(change: Change, repair: Repair, memory: Memory | None) -> Change:
    if memory is None:
        return replace(change, store=repair.store, text=change.reason, repair=repair)
    return replace(
        change,
        store=repair.store,
        text=swapped(memory.text, repair.swaps),
        title=memory.title,
        revises=memory,
        repair=repair,
    )


def _replacement(add: Change, change: Change, ruling: Ruling, obstacle: str) -> Change:
    places = " and ".join(each.place for each in ruling.targets)
    reason = add.reason or ruling.reason
    if obstacle:
        return replace(change, op="add", reason=f"{reason} It disagrees with {places}: correct that too.".strip())
    title = add.title if add.text else ruling.summary.rstrip(".")
    return replace(change, retires=ruling.targets, title=title, reason=f"{reason} It replaces {places}.".strip())


def _move(change: Change, ruling: Ruling) -> Change:
    if ruling.store:
        return replace(change, store=ruling.store, retires=ruling.targets, scope="")
    return replace(change, moves=ruling.targets, scope=ruling.scope)


def _revision(add: Change, ruling: Ruling) -> Change:
    op = cast(Op, ruling.op)
    change = replace(add, op=op, text=ruling.text or add.text, summary=ruling.summary)
    if ruling.repair:
        return _repair(change, ruling.repair, next(iter(ruling.targets), None))
    first, places = ruling.targets[0], " and ".join(each.place for each in ruling.targets)
    if op == "summarize":
        return replace(
            change,
            store=first.store,
            title=ruling.summary.rstrip("."),
            type="reference",
            reason=f"It sums up {', '.join(each.place for each in ruling.targets)}.",
            scope=home_of(ruling.targets),
            sums=ruling.targets,
        )
    obstacle = _obstacle(op, ruling, by_a_model=bool(add.author))
    if op == "supersede" and not ruling.keeps:
        return _replacement(add, change, ruling, obstacle)

    text = ruling.reason if op == "contest" else ruling.text or (ruling.keeps or first).text
    reason = " ".join(filter(None, [add.text if op == "contest" else ruling.reason, add.reason]))
    change = replace(change, store=first.store, text=text, title=first.title, reason=reason or f"A change to {places}.")
    if obstacle and add.text and add.author and op in ("update", "merge"):
        return replace(add, reason=f"{add.reason} It belongs in {places}, but {obstacle}.".strip())
    if obstacle:
        reason = f"{reason} It asks to {op} {places}, but {obstacle}, so this is only a report.".strip()
        return replace(change, targets=tuple(each.id for each in ruling.targets), reason=reason, report=True)
    change = replace(change, scope=home_of(ruling.targets))
    if op == "move":
        return _move(change, ruling)
    if op == "archive" or ruling.keeps:
        return replace(change, retires=ruling.targets, keeps=ruling.keeps)
    return replace(change, revises=first, retires=ruling.targets[1:])


def revision(add: Change, ruling: Ruling) -> Change:
    """`add` would write the lesson as a new memory. What may not or cannot be done becomes a report."""
    change = _revision(add, ruling)
    return replace(change, by_hand=ruling.judged or any(each.kind == "rule" for each in change.touched))
