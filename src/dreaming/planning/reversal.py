"""The edits that take changes back.

Each file goes back to how it was before the earliest of them. The changes that came later and are to stay are
drafted again on top, and so are any edits made by hand. The result is the file that there would have been.
"""

import difflib
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.planning.drafting import render
from dreaming.records.changes import Edit, Step

Hunk = tuple[int, int, list[bytes]]


def _hunks(base: list[bytes], other: list[bytes]) -> list[Hunk]:
    matcher = difflib.SequenceMatcher(None, base, other, autojunk=False)
    return [(start, end, other[low:high]) for kind, start, end, low, high in matcher.get_opcodes() if kind != "equal"]


def _merge(ours: bytes | None, last: Edit, theirs: bytes | None) -> bytes | None:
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
    raise DreamingError(
        f"{last.path} was edited after the change, in the part that undo would restore. Nothing was written. "
        "Take the lesson out by hand, or put the file back as it was and undo again."
    )


def reverse(steps: Sequence[Step], undone: Collection[str], disk: Draft) -> tuple[list[Edit], list[Step]]:
    """`steps` are all the applied changes, oldest first. Returns the edits, and the later steps as they now stand."""
    wanted: dict[str, bytes | None] = {}
    last: dict[str, Edit] = {}
    redone = []
    for step in steps:
        touched = [edit for edit in step.edits if edit.path in last]
        for edit in touched:
            wanted[edit.path] = _merge(wanted[edit.path], last[edit.path], edit.before)
        if step.change.id in undone:
            for edit in step.edits:
                wanted.setdefault(edit.path, edit.before)
                last[edit.path] = edit
        elif touched:
            draft = Draft({edit.path: edit.before for edit in step.edits} | wanted)
            try:
                edits = render(step.change, draft)
            except DreamingError as error:
                raise DreamingError(
                    f"The later change {step.change.id} builds on this one. Nothing was written. "
                    f'Run "dreaming undo {step.change.id}" first.'
                ) from error
            redone.append(replace(step, edits=edits))
            for edit in step.edits:
                wanted.setdefault(edit.path, edit.before)
                last[edit.path] = edit
            for edit in edits:
                wanted[edit.path] = edit.after
                last.setdefault(edit.path, replace(edit, after=edit.before))
    now = {path: disk.read(Path(path)) for path in wanted}
    edits = tuple(Edit(path, now[path], _merge(wanted[path], last[path], now[path])) for path in wanted)
    return [edit for edit in edits if edit.before != edit.after], redone
