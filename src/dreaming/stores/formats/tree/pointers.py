"""Reading the block in a level's CLAUDE.local.md: its descriptor, and a pointer to each fact there.

The descriptor says what belongs at the level. A pointer is one line, with a fact's title, a link
to its body, and its summary, which bitranox calls its hook.
"""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from dreaming.stores.editing.lines import split
from dreaming.text.patterns import lazy_pattern

# bitranox's engine finds the block, and the descriptor in it, by these lines.
BEGIN = "<!-- BITRANOX-MEMORY-INDEX:BEGIN managed by bitranox self-improve; do not hand-edit. -->"
END = "<!-- BITRANOX-MEMORY-INDEX:END -->"
DESCRIPTOR_BEGIN = "<!-- bitranox:self-learning -->"
DESCRIPTOR_END = "<!-- /bitranox:self-learning -->"

# The start of BEGIN or END, or of the older "<!-- BITRANOX-UUID-INDEX:BEGIN -->".
MARKER = lazy_pattern(r"<!-- BITRANOX-(?:MEMORY|UUID)-INDEX:(BEGIN|END)\b")
# "- [Paper](mem:paper) - When low, reorder. <!-- bx:pin -->". Older links start with "uuid:".
POINTER_LINE = lazy_pattern(
    r"\s*[-*]\s*\[(?P<title>[^\]]*)\]\((?P<scheme>mem|uuid):(?P<target>[^)]*)\)"
    r"\s*(?:[-—\u2013]\s*)?(?P<summary>.*?)(?P<comment><!--.*)?$"
)
# A name that is safe for a file on any system: "warm-the-cache", but not "../x" or "con".
_SAFE_NAME = lazy_pattern(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))[a-z0-9](?:[a-z0-9._-]{0,200}[a-z0-9])?")
# The "bx:slug=paper" in the comment of a pointer that links by uuid.
_SLUG_IN_COMMENT = lazy_pattern(r"bx:slug=([^\s>]+)")


class Pointer(Struct, frozen=True, kw_only=True):
    """The line that makes a fact apply at a level."""

    line: int  # Counted from 0.
    slug: str
    title: str
    summary: str
    pinned: bool
    body_file: str  # From the folder of facts. Empty if the link is no valid name.


class PointerFile(Struct, frozen=True, kw_only=True):
    """What bitranox keeps in one file. Lines are counted from 0."""

    blocks: tuple[range, ...]  # With their markers. There should be one.
    descriptor_lines: range | None  # Without their markers. In an older level, outside any block.
    descriptor: str
    pointers: tuple[Pointer, ...]
    fault: str  # How it departs from today's form, if it does.

    @property
    def managed_lines(self) -> set[int]:
        """The lines that are bitranox's, and not the user's."""
        lines = set(self.descriptor_lines or ())
        for block in self.blocks:
            lines.update(block)
        return lines


@lru_cache(maxsize=16)  # Every change looks for its pointers in the same few files.
def parse(text: str) -> PointerFile:
    """Return the blocks, descriptor and pointers in a file. It may have none of them."""
    lines = [line.strip() for line in split(text)]
    blocks, open_block = _find_blocks(lines)
    if open_block:
        blocks.append(open_block)

    pointers = []
    for block in blocks:
        for index in block:
            pointer = parse_pointer(lines[index], index)
            if pointer:
                pointers.append(pointer)

    descriptor_lines = _find_descriptor(lines)
    descriptor = ""
    if descriptor_lines:
        descriptor = "\n".join(lines[descriptor_lines.start : descriptor_lines.stop]).strip()
    return PointerFile(
        blocks=tuple(blocks),
        descriptor_lines=descriptor_lines,
        descriptor=descriptor,
        pointers=tuple(pointers),
        fault=_fault_of(lines, blocks, descriptor_lines, is_closed=open_block is None),
    )


def parse_pointer(line: str, index: int = 0) -> Pointer | None:
    """Return the pointer on a line, or None if it is no pointer. `index` is its place in the file."""
    pointer = _pointer_in(line)
    return replace(pointer, line=index) if pointer else None


@lru_cache(maxsize=8192)  # Each change to a file leaves nearly all of its lines as they were.
def _pointer_in(line: str) -> Pointer | None:
    match = POINTER_LINE.match(line.rstrip())
    if match is None:
        return None
    target = match["target"]
    comment = match["comment"] or ""
    is_valid = bool(_SAFE_NAME.fullmatch(target))
    slug = target
    body_file = f"{target}.md"
    if match["scheme"] == "uuid":
        is_valid = is_valid and "." not in target
        body_file = f"{target[:2]}/{target}.md"
        stated_slug = _SLUG_IN_COMMENT.search(comment)
        if stated_slug:
            slug = stated_slug[1]
    return Pointer(
        line=0,
        slug=slug,
        title=match["title"].strip(),
        summary=match["summary"].strip(),
        pinned="bx:pin" in comment,
        body_file=body_file if is_valid else "",
    )


def _find_blocks(lines: Sequence[str]) -> tuple[list[range], range | None]:
    """Return the blocks that are closed, and the one that runs to the end of the file, if any does."""
    blocks = []
    start = None
    for index, line in enumerate(lines):
        marker = MARKER.match(line)
        if not marker:
            continue
        if marker[1] == "BEGIN" and start is None:
            start = index
        elif marker[1] == "END" and start is not None:
            blocks.append(range(start, index + 1))
            start = None
    if start is None:
        return blocks, None
    return blocks, range(start, len(lines))


def _find_descriptor(lines: Sequence[str]) -> range | None:
    if DESCRIPTOR_BEGIN not in lines:
        return None
    start = lines.index(DESCRIPTOR_BEGIN) + 1
    if DESCRIPTOR_END not in lines[start:]:
        return None
    return range(start, lines.index(DESCRIPTOR_END, start))


def _fault_of(lines: Sequence[str], blocks: Sequence[range], descriptor_lines: range | None, *, is_closed: bool) -> str:
    """Return the first way in which a file's blocks depart from today's form, or ""."""
    if not blocks:
        return ""
    if len(blocks) > 1:
        return "It has several pointer blocks."
    if not is_closed:
        return "Its pointer block is never closed."
    if lines[blocks[0].start] != BEGIN:
        return "Its pointer block has an older form."
    if descriptor_lines is None or descriptor_lines.start not in blocks[0]:
        return "Its pointer block has no place for a descriptor."
    return ""
