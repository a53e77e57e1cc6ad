"""The marked block in an instruction file that holds our lessons."""

from collections.abc import Sequence

from dreaming.records.changes import Change
from dreaming.stores.editing import typed_text
from dreaming.stores.editing.escaping import one_line

BEGIN = "<!-- dreaming:begin -->"
END = "<!-- dreaming:end -->"
HEADING = "## Lessons from earlier sessions"


def whole_file(lessons: Sequence[str]) -> str:
    """Return the text of a file that holds only these lessons."""
    bullets = [f"- {one_line(lesson)}" for lesson in lessons]
    return "\n".join([BEGIN, HEADING, "", *bullets, END, ""])


def lesson_text(change: Change) -> str:
    """Return the line that a change writes in the block, without its bullet. Of several, return the first rule."""
    if change.is_verbatim:
        return typed_text.first_rule(_as_a_rule(change.text))
    text = one_line(change.text)
    if change.copies and change.copies.pinned:
        return f"{text} <!-- pin -->"
    return text


def lesson_lines(change: Change) -> list[str]:
    """Return the lines that a change writes in the block."""
    if change.is_verbatim:
        return typed_text.with_marker("- ", _as_a_rule(change.text))
    return [f"- {lesson_text(change)}"]


def _as_a_rule(text: str) -> str:
    """Return a typed text whose first line cannot be read as a heading."""
    return f"\\{text}" if text.startswith("#") else text


def find_block(lines: Sequence[str]) -> range:
    """Return the lines of our block, with its markers. With no block, the range is empty."""
    start = None
    block = range(0)
    for index, line in enumerate(lines):
        if line.strip() == BEGIN:
            start = index
        elif line.strip() == END and start is not None:
            block = range(start, index + 1)
    return block


def empty_block(lines: Sequence[str]) -> range:
    """Return the lines of our block if it holds nothing but its heading, or else an empty range."""
    block = find_block(lines)
    for index in block:
        if lines[index].strip() not in (BEGIN, HEADING, END, ""):
            return range(0)
    return block
