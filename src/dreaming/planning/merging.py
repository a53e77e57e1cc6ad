"""A three-way merge of a file's lines, by which an undo keeps what was edited by hand."""

import difflib
from itertools import pairwise

from msgspec import Struct


class _Hunk(Struct, frozen=True, order=True):
    """The lines that take the place of `base[start:end]`."""

    start: int
    end: int
    lines: list[bytes]


def merge_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Return `base` with the edits of both sides, or None if those overlap."""
    lines = base.splitlines(keepends=True)
    our_hunks = _hunks(lines, ours.splitlines(keepends=True))
    their_hunks = _hunks(lines, theirs.splitlines(keepends=True))
    only_theirs = [hunk for hunk in their_hunks if hunk not in our_hunks]
    hunks = sorted(our_hunks + only_theirs)
    for hunk, next_hunk in pairwise(hunks):
        if hunk.end > next_hunk.start:
            return None

    for hunk in reversed(hunks):  # From the end, so that the positions of the others still hold.
        lines[hunk.start : hunk.end] = hunk.lines

    # A line that was the last of one side may have no line end, and may now have others after it.
    line_end = b"\r\n" if b"\r\n" in theirs else b"\n"
    for position, line in enumerate(lines[:-1]):
        if not line.endswith((b"\n", b"\r")):
            lines[position] = line + line_end
    return b"".join(lines)


def _hunks(base: list[bytes], edited: list[bytes]) -> list[_Hunk]:
    """Return the hunks that turn `base` into `edited`."""
    matcher = difflib.SequenceMatcher(None, base, edited, autojunk=False)
    hunks = []
    for tag, base_start, base_end, edited_start, edited_end in matcher.get_opcodes():
        if tag != "equal":
            hunks.append(_Hunk(base_start, base_end, edited[edited_start:edited_end]))
    return hunks
