"""The edits that take changes back.

Each file goes back to how it was before the earliest of them. The changes that came later and are to stay are
drafted again on top, and so are any edits made by hand. The result is the file that there would have been.
A log that others append to only loses our lines.
"""

import difflib
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.planning.drafting import enact
from dreaming.records.changes import AppliedChange, Change, Dream, FileEdit

Hunk = tuple[int, int, list[bytes]]


def _hunks(base: list[bytes], other: list[bytes]) -> list[Hunk]:
    matcher = difflib.SequenceMatcher(None, base, other, autojunk=False)
    return [(start, end, other[low:high]) for kind, start, end, low, high in matcher.get_opcodes() if kind != "equal"]


def _merge(ours: bytes | None, last: FileEdit, theirs: bytes | None) -> bytes | None:
    """`ours`, with whatever was done by hand between our last edit and `theirs`."""
    if theirs in (last.after, ours):
        return ours
    if ours == last.after:
        return theirs
    if last.shared and theirs is not None:
        base, mine, hand = ((data or b"").splitlines(keepends=True) for data in (last.after, ours, theirs))
        hunks = _hunks(base, mine)
        hunks = sorted(hunks + [hunk for hunk in _hunks(base, hand) if hunk not in hunks])
        if all(first[1] <= second[0] for first, second in pairwise(hunks)):
            end = b"\r\n" if b"\r\n" in theirs else b"\n"
            for start, stop, lines in reversed(hunks):
                base[start:stop] = lines
            return b"".join(
                [*(line if line.endswith((b"\n", b"\r")) else line + end for line in base[:-1]), *base[-1:]]
            )
    if last.role != "memory":  # Another tool has built on it, and it holds no memory.
        return theirs
    raise DreamingError(
        f"{last.path} was edited after the change, in the part that undo would restore. Nothing was written. "
        "Take the lesson out by hand, or put the file back as it was and undo again."
    )


def _builds_on(change: Change) -> DreamingError:
    return DreamingError(
        f'The later change {change.id} builds on this one. Nothing was written. Run "dreaming undo {change.id}" first.'
    )


def _unlogged(steps: Sequence[AppliedChange], undone: Collection[str], disk: Draft) -> tuple[FileEdit, ...]:
    gone: set[tuple[str, str]] = set()
    for step in (step for step in steps if any(edit.guard == "log" for edit in step.edits)):
        if step.change.id in undone:
            gone |= {(step.change.store, name) for name in step.change.targets[:1]} - {
                (each.store, each.id) for each in step.change.rests_on
            }
        elif any((each.store, each.id) in gone for each in step.change.rests_on):
            raise _builds_on(step.change)
    for step in (step for step in reversed(steps) if step.change.id in undone):
        for edit in (edit for edit in step.edits if edit.guard == "log"):
            now = disk.read(Path(edit.path))
            ours = {*(edit.after or b"").splitlines()} - {*(edit.before or b"").splitlines()}
            left = b"".join(line for line in (now or b"").splitlines(keepends=True) if line.rstrip(b"\r\n") not in ours)
            disk.write(
                Path(edit.path),
                edit.before if now == edit.after and left else left or (b"" if edit.before == b"" else None),
                guard="log",
            )
    return disk.take_edits()


def _redone(step: AppliedChange, earlier: Sequence[Change], draft: Draft, *, again: bool) -> AppliedChange:
    try:
        fresh = enact(step, earlier, draft, again=again)
    except DreamingError as error:
        raise _builds_on(step.change) from error
    logged = (edit for edit in step.edits if edit.guard == "log")
    return replace(step, edits=(*(edit for edit in fresh.edits if edit.guard != "log"), *logged))


def befores(steps: Sequence[AppliedChange]) -> dict[str, bytes | None]:
    """Each file that these steps write, as the first of them found it."""
    return {edit.path: edit.before for step in reversed(steps) for edit in step.edits}


def reverse(
    steps: Sequence[AppliedChange], undone: Collection[str], disk: Draft
) -> tuple[list[FileEdit], list[AppliedChange]]:
    """`steps` are all the applied changes, oldest first. Returns the edits, and the later steps as they now stand."""
    wanted: dict[str, bytes | None] = {}
    last: dict[str, FileEdit] = {}
    staying: dict[Dream | None, list[Change]] = {}
    redone = []
    for position, step in enumerate(steps):
        own = [edit for edit in step.edits if edit.guard != "log"]
        touched = [edit for edit in own if edit.path in last]
        for edit in touched:
            wanted[edit.path] = _merge(wanted[edit.path], last[edit.path], edit.before)
        fresh: Sequence[FileEdit] = ()
        if step.change.id not in undone:
            earlier = staying.setdefault(step.dream, [])
            if touched:
                again = any(edit.role == "memory" for edit in touched)
                redone.append(_redone(step, earlier, Draft(befores(steps[position:]) | wanted), again=again))
                fresh = [edit for edit in redone[-1].edits if edit.guard != "log"]
            earlier.append(step.change)
        for edit in own if touched or step.change.id in undone else ():
            wanted.setdefault(edit.path, edit.before)
            last[edit.path] = edit
        for edit in fresh:
            wanted[edit.path] = edit.after
            last.setdefault(edit.path, replace(edit, after=edit.before))
    now = {path: disk.read(Path(path)) for path in wanted}
    edits = [
        replace(last[path], before=now[path], after=_merge(wanted[path], last[path], now[path])) for path in wanted
    ]
    return [edit for edit in (*edits, *_unlogged(steps, undone, disk)) if edit.before != edit.after], redone
