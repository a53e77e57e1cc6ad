"""Editing a level's pointer block: a pointer at a time, or the whole of a block that is broken."""

from collections.abc import Sequence

from dreaming.stores.editing.escaping import inert, squeeze, without_brackets
from dreaming.stores.editing.lines import Lines
from dreaming.stores.formats.tree.pointers import (
    BEGIN,
    DESCRIPTOR_BEGIN,
    DESCRIPTOR_END,
    END,
    MARKER,
    POINTER_LINE,
    Pointer,
    parse,
    parse_pointer,
)

_TITLE = "# Memory index"
_EXPLANATION = (
    "(Each line's detail is in .claude-memory/facts/<slug>.md, under the topmost folder that has .claude-memory/.)"
)
_PINNED_HEADING = "## Iron rules"
_UNPINNED_HEADING = "## Memory index"
_FRAME_LINES = ("", DESCRIPTOR_BEGIN, DESCRIPTOR_END, _TITLE, _PINNED_HEADING, _UNPINNED_HEADING)


def inline(text: str) -> str:
    """Return a title or summary as it can stand in a pointer: inert, and on one line."""
    return inert(squeeze(text))


def line_for(slug: str, title: str, summary: str, *, pinned: bool) -> str:
    """Return the line of a new pointer."""
    line = f"- [{without_brackets(inline(title))}](mem:{slug}) - {inline(summary)}"
    if pinned:
        return f"{line} <!-- bx:pin -->"
    return line


def with_pin(line: str, *, is_pinned: bool) -> str:
    """Return a pointer's line with or without its pin. Whatever else its comment says stays."""
    match = POINTER_LINE.match(line.rstrip())
    assert match
    comment = match["comment"] or ""
    words = [word for word in comment.removeprefix("<!--").removesuffix("-->").split() if word != "bx:pin"]
    if is_pinned:
        words.append("bx:pin")
    bare_line = line.rstrip().removesuffix(comment).rstrip()
    if not words:
        return bare_line
    return f"{bare_line} <!-- {' '.join(words)} -->"


def insert(file: Lines, line: str, *, pinned: bool) -> None:
    """Put a pointer's line after the last of its kind, pinned or not. A file with no block gets one."""
    if not parse(file.text).blocks:
        heal(file)
    parsed = parse(file.text)
    same_kind = [pointer for pointer in parsed.pointers if pointer.pinned == pinned]
    if same_kind:
        file.insert(same_kind[-1].line + 1, line)
        return

    block = parsed.blocks[0]
    index_of: dict[str, int] = {}
    for index in block:
        index_of.setdefault(file.lines[index].strip(), index)
    heading = _PINNED_HEADING if pinned else _UNPINNED_HEADING
    if heading in index_of:
        file.insert(index_of[heading] + 1, line)
    elif pinned and _UNPINNED_HEADING in index_of:
        file.insert(index_of[_UNPINNED_HEADING], heading, line, "")
    else:
        file.insert(index_of.get(END, block.stop), heading, line)


def remove(file: Lines, pointer: Pointer) -> str:
    """Remove a pointer and return its line. The heading over the pinned ones goes with the last."""
    index = pointer.line
    line = file.lines[index].rstrip("\r\n")
    above = file.lines[index - 1].strip()
    below = [text.strip() for text in file.lines[index + 1 : index + 3]]
    if above == _PINNED_HEADING and below == ["", _UNPINNED_HEADING]:
        file.delete(index - 1, index + 2)
    else:
        file.delete(index, index + 1)
    return line


def reword(file: Lines, pointer: Pointer, summary: str) -> None:
    """Give a pointer a new summary. Its link and its comment stay as they are."""
    old_line = file.lines[pointer.line].rstrip()
    match = POINTER_LINE.match(old_line)
    assert match
    link = old_line[: match.end("target") + len(")")]
    comment = match["comment"] or ""
    file.replace(pointer.line, pointer.line + 1, f"{link} - {inline(summary)} {comment}".rstrip())


def set_descriptor(file: Lines, descriptor: str) -> None:
    """Replace a level's descriptor, after healing its block if that is needed."""
    heal(file)
    lines = parse(file.text).descriptor_lines
    assert lines is not None
    file.replace(lines.start, lines.stop, *inert(descriptor).split("\n"))


def take_descriptor(file: Lines) -> list[str]:
    """Remove a file's descriptor with its markers, and return its lines, or none if it is blank."""
    lines = parse(file.text).descriptor_lines
    if lines is None:
        return []
    descriptor = file.without_ends(lines.start, lines.stop)
    file.delete(lines.start - 1, lines.stop + 1)
    if not "".join(descriptor).strip():
        return []
    return descriptor


def heal(file: Lines, more_descriptor: Sequence[str] = ()) -> None:
    """Leave the file with one block in today's form, which has all that its blocks had.

    `more_descriptor` are lines to go after the descriptor that the file has.
    """
    parsed = parse(file.text)
    if parsed.blocks and not parsed.fault and not more_descriptor:
        return
    descriptor = take_descriptor(file)
    descriptor += [line for line in more_descriptor if line not in descriptor]

    blocks = list(parse(file.text).blocks)
    if not blocks:
        file.append_block(*_new_block(descriptor, []))
        return
    blocks[-1] = _without_users_text(file, blocks[-1])
    old_lines = []
    for block in blocks:
        old_lines += file.without_ends(block.start, block.stop)
    for block in reversed(blocks[1:]):
        file.delete(block.start, block.stop)
    file.replace(blocks[0].start, blocks[0].stop, *_new_block(descriptor, old_lines))


def _without_users_text(file: Lines, block: range) -> range:
    """Return a block that is never closed up to its last pointer. What follows that is the user's."""
    if MARKER.match(file.lines[block[-1]].strip()):
        return block
    last = block.start
    for index in block:
        line = file.lines[index]
        if parse_pointer(line) or line.strip() == _UNPINNED_HEADING:
            last = index
    return range(block.start, last + 1)


def _new_block(descriptor: Sequence[str], old_lines: Sequence[str]) -> list[str]:
    """Return a whole block. Of the lines of old blocks, each pointer and each line of prose stays, once."""
    pinned = []
    unpinned = []
    prose = []
    for line in dict.fromkeys(old_lines):
        pointer = parse_pointer(line)
        if pointer and pointer.pinned:
            pinned.append(line)
        elif pointer:
            unpinned.append(line)
        elif line.strip() not in _FRAME_LINES and not MARKER.match(line.strip()):
            prose.append(line)

    block = [BEGIN, DESCRIPTOR_BEGIN, *(descriptor or [""]), DESCRIPTOR_END, ""]
    block += [_TITLE, *(prose or [_EXPLANATION]), ""]
    if pinned:
        block += [_PINNED_HEADING, *pinned, ""]
    block += [_UNPINNED_HEADING, *unpinned, END]
    return block
