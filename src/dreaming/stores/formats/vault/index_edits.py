"""Editing a vault's index, so that every note stays within the agent's reach."""

from collections.abc import Callable
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.stores.editing import rules
from dreaming.stores.editing.escaping import one_line, without_brackets
from dreaming.stores.editing.lines import Lines
from dreaming.stores.formats.vault.index import (
    INDEX,
    INDEX_FILES,
    LINK,
    MAX_BYTES,
    MAX_LINES,
    OVERFLOW,
    Entry,
    parse_entry,
)

_POINTER = f"- [More lessons]({OVERFLOW}) — this index is full; read the rest before starting work"


def add(vault: Path, entry: Entry, note_type: str, draft: Draft) -> None:
    """Draft a new entry: in the index, under any heading that names its type, or else in the overflow.

    The last place in the index is kept for the pointer to the overflow.
    """
    line = f"- {_link(entry.file, entry.title, entry.summary)}"
    index = Lines(vault / INDEX, draft)
    has_pointer = f"]({OVERFLOW})" in index.text
    needed = [line] if has_pointer else [line, _POINTER]
    if _fits(index, *needed):
        _add_line(index, line, _end_of_section(index, note_type))
        return
    if not has_pointer:
        spill(vault, draft)
    overflow = Lines(vault / OVERFLOW, draft)
    _add_line(overflow, line, len(overflow.lines))


def make_room(vault: Path, entry: Entry, least_needed_first: Callable[[], list[str]], draft: Draft) -> None:
    """Draft moving older entries to the overflow, so that `add` can put this one where the agent loads it.

    `least_needed_first` gives the files whose entries may move. If moving them all would not be enough, none moves.
    """
    line = f"- {_link(entry.file, entry.title, entry.summary)}"
    index = Lines(vault / INDEX, draft)
    has_pointer = f"]({OVERFLOW})" in index.text
    needed = [line] if has_pointer else [line, _POINTER]
    if _fits(index, *needed):
        return
    if not has_pointer or not _fits(index):
        spill(vault, draft)
        index = Lines(vault / INDEX, draft)

    moved = []
    for file in least_needed_first():
        if _fits(index, line):
            break
        moved += [old.rstrip("\r\n") for old in index.lines if _links_to(old, file)]
        index.lines = [old for old in index.lines if not _links_to(old, file)]
    if moved and _fits(index, line):
        index.save()
        overflow = Lines(vault / OVERFLOW, draft)
        overflow.append(*moved)
        overflow.save()


def spill(vault: Path, draft: Draft) -> None:
    """Draft moving the last entries to the overflow, until the agent reads all that is left."""
    index = Lines(vault / INDEX, draft)
    index.lines = [line for line in index.lines if not _links_to(line, OVERFLOW)]
    entry_positions = [position for position, line in enumerate(index.lines) if parse_entry(line)]
    moved = []
    while entry_positions and not _fits(index, _POINTER):
        last_entry = index.lines.pop(entry_positions.pop())
        moved.append(last_entry.rstrip("\r\n"))
    if not _fits(index, _POINTER):
        raise DreamingError(
            f"{index.path} is at its load limit ({MAX_LINES} lines or {MAX_BYTES // 1000} KB) even without its "
            "entries, so the agent would never see another. Shorten it, or choose another --store."
        )
    _add_line(index, _POINTER, len(index.lines))

    overflow = Lines(vault / OVERFLOW, draft)
    if moved:
        overflow.append(*reversed(moved))
        overflow.save()


def reword(vault: Path, file: str, reworded: Callable[[Entry], Entry], draft: Draft) -> None:
    """Draft each entry for a note with the title and summary that `reworded` gives it."""
    for name in INDEX_FILES:
        index = Lines(vault / name, draft)
        for position, line in enumerate(index.lines):
            old = parse_entry(line)
            if old is None or old.file != file:
                continue
            new = reworded(old)
            link = LINK.search(line)
            if new == old or link is None:
                continue
            did_fit = _fits(index)
            bullet = line[: link.start()]
            index.replace(position, position + 1, bullet + _link(link["file"], new.title, new.summary))
            if name == INDEX and did_fit and not _fits(index):
                raise DreamingError(f"A longer line would take {index.path} past its load limit. Shorten it.")
            index.save()


def remove(vault: Path, file: str, draft: Draft, *, keep_first: bool = False) -> None:
    """Draft removing the entries for a note, or all but the first of them."""
    keeps_next = keep_first
    for name in INDEX_FILES:
        index = Lines(vault / name, draft)
        remaining = []
        for line in index.lines:
            if not _links_to(line, file):
                remaining.append(line)
            elif keeps_next:
                remaining.append(line)
                keeps_next = False
        if remaining != index.lines:
            index.lines = remaining
            index.save()


def _link(target: str, title: str, summary: str) -> str:
    """Return an entry without its bullet. It is never cut: half a path or condition would mislead."""
    return f"[{without_brackets(one_line(title))}]({target}) — {one_line(summary)}"


def _links_to(line: str, file: str) -> bool:
    entry = parse_entry(line)
    return entry is not None and entry.file == file


def _fits(index: Lines, *new_lines: str) -> bool:
    """Return whether the agent would load all of the index, with these lines added."""
    if len(index.lines) + len(new_lines) > MAX_LINES:
        return False
    # With one more line end, which the last line may lack.
    text = index.newline.join([index.text, *new_lines, ""])
    return len(text.encode()) <= MAX_BYTES


def _end_of_section(index: Lines, note_type: str) -> int:
    """Return where the section for a type of note ends, or where the file does if it has none."""
    is_in_section = False
    for position, line in enumerate(index.lines):
        if not line.startswith("#"):
            continue
        if is_in_section:
            return position
        heading = line.strip("# \r\n").lower().removesuffix("s")
        is_in_section = bool(note_type) and heading == note_type
    return len(index.lines)


def _add_line(index: Lines, line: str, end: int) -> None:
    """Insert a line under the last one before `end` that is not blank, and save the file."""
    position = end
    while position > 0 and not index.lines[position - 1].strip(" \t\r\n"):
        position -= 1
    rules.insert(index, position, line)
    index.save()
