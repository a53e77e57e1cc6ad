"""A three-way merge of a Markdown file that goes by what lines say, and not by where they stand or how they look.

With it, an undo takes out our lines after a formatter has run, or after a person has moved our block or added to it.
The names are those of `merging.py`: `base` is the file as we left it, `ours` is what the undo would make of `base`,
and `theirs` is the file as it is now. A content of None is a file that does not exist.
"""

import difflib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.files import Draft, decode
from dreaming.planning.merging import merge_lines
from dreaming.stores.editing import line_matching
from dreaming.stores.editing.lesson_block import BEGIN, END, HEADING, empty_block, find_block
from dreaming.stores.editing.line_matching import wording
from dreaming.stores.editing.lines import Lines


class ConflictError(Exception):
    """A line that the merge has to replace is neither in its old form nor in its new form."""


class _Item(Struct, frozen=True):
    """A line that is not blank, or a list item with the lines that it is wrapped onto."""

    wording: str
    lines: tuple[str, ...]
    has_blank_above: bool
    has_blank_below: bool


def merge(path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """Return `theirs` with the difference from `base` to `ours` made in it. A line that is gone already is no fault.

    Raise ConflictError if the difference cannot be made, and DreamingError if the file cannot be edited safely.
    """
    if theirs == base:
        return ours
    if theirs is None:
        return None
    draft = Draft({path: theirs})
    file = Lines(Path(path), draft)
    original_lines = list(file.lines)
    _Merge(file, _items(base), _items(ours)).run()
    if file.lines == original_lines:
        return theirs

    our_lines = _lines(ours)
    if not empty_block(our_lines):
        _remove_empty_block(file)
    is_file_of_our_making = ours is None or len(find_block(our_lines)) == len(our_lines)
    if is_file_of_our_making and not file.text.strip():
        return None
    file.save()
    merged = draft.read(Path(path))

    # Where a merge by position gives the same lines, it is the better at restoring blank lines.
    by_position = merge_lines(base or b"", ours or b"", theirs)
    has_same_line_ends = (b"\r" in theirs) == (b"\r" in (base or b""))
    if by_position is not None and has_same_line_ends and _wordings(by_position) == _wordings(merged):
        return by_position
    return merged


def has_lines_to_remove(base: bytes | None, ours: bytes | None, theirs: bytes) -> bool:
    """Return whether `theirs` still has every line that the merge is to take out."""
    their_wordings = line_matching.wordings(decode(theirs))
    to_remove = Counter(_wordings(base)) - Counter(_wordings(ours))
    return all(line_matching.find(wanted, their_wordings) for wanted in to_remove)


class _Merge:
    """Makes the difference between two lists of items in a file."""

    def __init__(self, file: Lines, base: Sequence[_Item], ours: Sequence[_Item]) -> None:
        self._file = file
        self._base = base
        self._ours = ours
        self._wanted_copies = Counter(item.wording for item in ours)

    def run(self) -> None:
        base_wordings = [item.wording for item in self._base]
        our_wordings = [item.wording for item in self._ours]
        matcher = difflib.SequenceMatcher(None, base_wordings, our_wordings, autojunk=False)
        for tag, base_start, base_end, our_start, our_end in matcher.get_opcodes():
            if tag != "equal":
                self._replace(self._base[base_start:base_end], self._ours[our_start:our_end], self._ours[:our_start])

    def _replace(self, old: Sequence[_Item], new: Sequence[_Item], above: Sequence[_Item]) -> None:
        """Put the `new` items in the place of the `old`, or else under the nearest of the items `above` them."""
        old = [item for item in old if item.lines[0].strip() not in (BEGIN, HEADING, END)]
        position = None
        for item in old:
            copies = self._find(item)
            if len(copies) > self._wanted_copies[item.wording]:
                position = self._remove(copies)

        for item in new:
            if len(self._find(item)) >= self._wanted_copies[item.wording]:
                continue
            if position is None and old:
                raise ConflictError
            if position is None:
                position = self._position_under(above)
            position = self._insert(position, item)

    def _find(self, item: _Item) -> list[range]:
        return line_matching.find(item.wording, [wording(line) for line in self._file.lines])

    def _remove(self, copies: Sequence[range]) -> int:
        """Remove the last of the copies in our block, or else the last of all. Return where that copy stood."""
        block = find_block(self._file.lines)
        in_the_block = [copy for copy in copies if copy.start in block]
        copy = (in_the_block or copies)[-1]
        self._file.delete(copy.start, copy.stop)
        return copy.start

    def _position_under(self, above: Sequence[_Item]) -> int:
        for item in reversed(above):
            copies = self._find(item)
            if copies:
                return copies[-1].stop
        return 0

    def _insert(self, position: int, item: _Item) -> int:
        """Insert an item with the blank lines that it had around it, and return the position after it."""
        lines = list(item.lines)
        if item.has_blank_above and position > 0 and self._file.lines[position - 1].strip():
            lines.insert(0, "")
        self._file.insert(position, *lines)
        position += len(lines)
        if item.has_blank_below and position < len(self._file.lines) and self._file.lines[position].strip():
            self._file.insert(position, "")
        return position


def _lines(content: bytes | None) -> list[str]:
    return decode(content or b"").removesuffix("\n").split("\n")


def _items(content: bytes | None) -> list[_Item]:
    lines = _lines(content)
    items = []
    for run in line_matching.items(lines):
        own_lines = lines[run.start : run.stop]
        item = _Item(
            wording="".join(map(wording, own_lines)),
            lines=tuple(own_lines),
            has_blank_above=run.start > 0 and not lines[run.start - 1].strip(),
            has_blank_below=run.stop < len(lines) and not lines[run.stop].strip(),
        )
        if item.wording:
            items.append(item)
    return items


def _wordings(content: bytes | None) -> list[str]:
    return [item.wording for item in _items(content)]


def _remove_empty_block(file: Lines) -> None:
    """Remove our block if it is empty, with a blank line that only set it apart."""
    block = empty_block(file.lines)
    if not block:
        return
    file.delete(block.start, block.stop)
    is_at_the_end = block.start == len(file.lines)
    is_blank_below = not is_at_the_end and not file.lines[block.start].strip()
    is_blank_above = block.start > 0 and not file.lines[block.start - 1].strip()
    if is_blank_above and (is_at_the_end or is_blank_below):
        file.delete(block.start - 1, block.start)
    elif is_blank_below and block.start == 0:
        file.delete(0, 1)
