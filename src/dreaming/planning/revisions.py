"""The change that carries out an action on existing memories. What may not be done becomes a report."""

from collections.abc import Sequence
from typing import cast

from msgspec.structs import replace

from dreaming.records.actions import (
    Archive,
    Contest,
    GiveWay,
    Mend,
    Merge,
    Move,
    Revision,
    Rewrite,
    Summarize,
    Supersede,
    Update,
    Verify,
)
from dreaming.records.changes import Change, Op
from dreaming.records.memories import Memory
from dreaming.records.tree_facts import common_level
from dreaming.stores.editing.rules import swapped
from dreaming.stores.registry import open_store

_InPlace = Verify | Contest | Archive | Update | Merge | GiveWay | Move


def revision(addition: Change, action: Revision) -> Change:
    """Return the change for an action. `addition` is the change that would write the lesson as a new memory."""
    change = replace(addition, op=cast(Op, action.op))
    if isinstance(action, Rewrite):
        change = replace(change, text=action.text or addition.text, summary=action.summary)
    match action:
        case Mend():
            change = _mending(change, action)
        case Summarize():
            change = _summary(change, action)
        case Supersede():
            change = _replacement(addition, change, action)
        case _:
            change = _in_place(addition, change, action)
    touches_a_persons_text = any(memory.kind == "rule" for memory in change.touched)
    return replace(change, by_hand=action.needs_a_person or touches_a_persons_text)


def obstacle(action: Revision, *, by_a_model: bool) -> str | None:
    """Return why the action cannot be carried out, or None if it can."""
    for position, memory in enumerate(action.targets):
        is_only_added_to = isinstance(action, Merge) and position == 0
        if memory.resists("update" if is_only_added_to else action.op):
            return f"{memory.place} is {'pinned' if memory.pinned else 'of high importance'}"
        if memory.kind == "rule" and action.is_imprecise:
            return f"{memory.place} is written by hand"
        if memory.read_only:
            return f"its store does not allow us to change {memory.place}"
        if memory.is_tree_fact and memory.cited and isinstance(action, (Archive, Supersede, GiveWay)):
            return f"other facts cite {memory.place}"
        if by_a_model and isinstance(action, Update) and memory.kind == "rule":
            continue  # It has read the whole of it, so it may also reword a table or a code block.
        if not open_store(memory.store).supports(_op_on_the_store(action), memory):
            return f"its store has no way to {action.op} {memory.place}"
    return None


def _op_on_the_store(action: Revision) -> Op:
    """Return what the targets' own store has to do. All that it sees of a move to another store is an archive."""
    leaves_the_store = isinstance(action, Move) and action.store
    if leaves_the_store or isinstance(action, GiveWay):
        return "archive"
    return cast(Op, action.op)


def _places(memories: Sequence[Memory]) -> str:
    return " and ".join(memory.place for memory in memories)


def _mending(change: Change, action: Mend) -> Change:
    change = replace(change, store=action.repair.store, repair=action.repair)
    if not action.targets:
        return replace(change, text=change.reason)
    memory = action.targets[0]
    return replace(change, text=swapped(memory.text, action.repair.swaps), title=memory.title, revises=memory)


def _summary(change: Change, action: Summarize) -> Change:
    places = ", ".join(memory.place for memory in action.targets)
    return replace(
        change,
        store=action.targets[0].store,
        title=action.summary.rstrip("."),
        type="reference",
        reason=f"It sums up {places}.",
        scope=common_level(action.targets),
        sums=action.targets,
    )


def _replacement(addition: Change, change: Change, action: Supersede) -> Change:
    """Return the change that supersedes the targets, or that only adds to them if they cannot go."""
    places = _places(action.targets)
    reason = addition.reason or action.reason
    if obstacle(action, by_a_model=bool(addition.author)):
        return replace(change, op="add", reason=f"{reason} It disagrees with {places}: correct that too.".strip())
    title = addition.title if addition.text else action.summary.rstrip(".")
    return replace(change, retires=action.targets, title=title, reason=f"{reason} It replaces {places}.".strip())


def _in_place(addition: Change, change: Change, action: _InPlace) -> Change:
    """Return the change for an action that writes no new memory."""
    first = action.targets[0]
    places = _places(action.targets)
    # A doubt's reason is what gets written, and the lesson behind it is the reason for that.
    why = addition.text if isinstance(action, Contest) else action.reason
    reason = " ".join(part for part in (why, addition.reason) if part)
    change = replace(
        change, store=first.store, text=_text(action), title=first.title, reason=reason or f"A change to {places}."
    )

    problem = obstacle(action, by_a_model=bool(addition.author))
    if problem and addition.text and addition.author and isinstance(action, (Update, Merge)):
        return replace(addition, reason=f"{addition.reason} It belongs in {places}, but {problem}.".strip())
    if problem:
        reason = f"{reason} It asks to {action.op} {places}, but {problem}, so this is only a report.".strip()
        return replace(change, targets=tuple(memory.id for memory in action.targets), reason=reason, report=True)

    change = replace(change, scope=common_level(action.targets))
    match action:
        case Move() if action.store:
            return replace(change, store=action.store, retires=action.targets, scope="")
        case Move():
            return replace(change, moves=action.targets, scope=action.scope)
        case Archive():
            return replace(change, retires=action.targets)
        case GiveWay():
            return replace(change, retires=action.targets, keeps=action.keeps)
        case _:
            return replace(change, revises=first, retires=action.targets[1:])


def _text(action: _InPlace) -> str:
    """Return the text that the change shows."""
    if isinstance(action, Contest):
        return action.reason
    if isinstance(action, GiveWay):
        return action.keeps.text
    if isinstance(action, Rewrite) and action.text:
        return action.text
    return action.targets[0].text
