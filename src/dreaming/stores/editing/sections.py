"""Reading a Markdown file as an outline of sections."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from dreaming.records.signals import short_id
from dreaming.stores.editing import markdown
from dreaming.stores.editing.frontmatter import split_frontmatter
from dreaming.stores.editing.lines import split
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

# "## Testing ##". The groups are the opening marks and the words.
_HEADING = lazy_pattern(r" {0,3}(#{1,6})[ \t]+(.*)")
# The line under a heading of the other style: "=====" or "-----".
_UNDERLINE = lazy_pattern(r" {0,3}(?:=+|-+)")
# A line that only parts one section from the next: "---", or a comment.
_DIVIDER = lazy_pattern(r"[-*_ \t]*|\s*<!--.*-->")
# The comment that closes a block which some tool writes: "<!-- /toc -->" or "<!-- dreaming:end -->".
_CLOSING_MARKER = lazy_pattern(r"(?i)<!--\s*/|(?<![a-z])(?:end|stop)(?![a-z])")
_MARKER_WORD = lazy_pattern(r"[a-z]{2,}")


class Section(Struct, frozen=True):
    """A heading with all that is under it. Lines are counted from 0."""

    headings: tuple[str, ...]  # Its own heading, after each heading that it is under. They are redacted.
    occurrence: int  # How many earlier sections have the same headings.
    start: int  # The line of its heading.
    body: int  # The line after its heading.
    end: int  # The line after its last line of text.
    children: tuple["Section", ...]

    @property
    def title(self) -> str:
        """Its own heading."""
        return self.headings[-1]

    def overlaps(self, other: "Section") -> bool:
        """Return whether one of two sections of a file is, or is inside, the other."""
        return self.start < other.end and other.start < self.end


class _Heading(Struct, frozen=True):
    level: int
    title: str
    start: int
    body: int


@lru_cache(maxsize=8)
def outline(text: str) -> tuple[Section, ...]:
    """Return the outermost sections of a text.

    A block between two marker comments belongs to the tool that writes it, so no section reaches into such a block.
    """
    lines = split(text)
    code = markdown.parse(text).code
    marked = _marked_lines(lines, code)
    head, _ = split_frontmatter(text)
    headings = []
    for heading in _headings(text, lines, code):
        if heading.start >= head.count("\n") and heading.start not in marked:
            headings.append(heading)
    return _nest(headings, (), len(lines), lines, marked, seen=Counter())


def walk(sections: Sequence[Section]) -> Iterator[Section]:
    """Yield these sections and all that are inside them, in the order of the file."""
    for section in sections:
        yield section
        yield from walk(section.children)


def find(text: str, headings: tuple[str, ...], occurrence: int) -> Section | None:
    """Return the section that has these headings, or None."""
    for section in walk(outline(text)):
        if section.headings == headings and section.occurrence == occurrence:
            return section
    return None


def digest_of(text: str) -> str:
    """Return a digest of a section's words, whatever their line ends."""
    return short_id(*text.split())


def copied_lines(copy: str, original: str) -> range:
    """Return the lines at the start of one file that repeat the whole of another. The range is empty if none do.

    Blank lines do not count. Nor does a title on the first line, which often names the agent.
    """
    wanted = [line for _, line in _lines_after_title(original)]
    present = _lines_after_title(copy)[: len(wanted)]
    if not wanted or [line for _, line in present] != wanted:
        return range(0)
    return range(present[0][0], present[-1][0] + 1)


def _lines_after_title(text: str) -> list[tuple[int, str]]:
    lines = [(index, line.rstrip()) for index, line in enumerate(split(text)) if line.strip()]
    if lines and lines[0][1].startswith("# "):
        return lines[1:]
    return lines


def _headings(text: str, lines: Sequence[str], code: frozenset[int]) -> Iterator[_Heading]:
    """Yield each heading that is outside code, comments and lists."""
    not_headings = set(code)
    for passage in markdown.parse(text).rules:
        not_headings.update(range(passage.start, passage.end))

    is_in_comment = False
    for index, line in enumerate(lines):
        if index in not_headings:
            continue
        is_in_comment = is_in_comment or line.lstrip().startswith("<!--")
        if is_in_comment:
            is_in_comment = "-->" not in line
            continue
        match = _HEADING.fullmatch(line.rstrip())
        following = lines[index + 1].rstrip() if index + 1 < len(lines) else ""
        if match:
            yield _Heading(len(match[1]), match[2].rstrip("# \t") or match[2], index, index + 1)
        elif line.strip("-=*_ \t\r\n") and _UNDERLINE.fullmatch(following):
            yield _Heading(1 if "=" in following else 2, line.strip(), index, index + 2)


def _marked_lines(lines: Sequence[str], code: frozenset[int]) -> set[int]:
    """Return the lines of each block that stands between two comments which share a word."""
    marked: set[int] = set()
    opening_by_word: dict[str, int] = {}
    for index, line in enumerate(lines):
        if index in code or not line.lstrip().startswith("<!--"):
            continue
        words = _MARKER_WORD.findall(line.lower())
        openings = [opening_by_word[word] for word in words if word in opening_by_word]
        if openings and _CLOSING_MARKER.search(line):
            marked.update(range(min(openings), index + 1))
            opening_by_word = {}
        else:
            for word in words:
                opening_by_word.setdefault(word, index)
    return marked


def _nest(
    headings: Sequence[_Heading],
    above: tuple[str, ...],
    stop: int,
    lines: Sequence[str],
    marked: set[int],
    *,
    seen: Counter[tuple[str, ...]],
) -> tuple[Section, ...]:
    """Return the sections that these headings make, up to the line `stop`."""
    sections = []
    position = 0
    while position < len(headings):
        heading = headings[position]
        following = position + 1
        while following < len(headings) and headings[following].level > heading.level:
            following += 1
        limit = headings[following].start if following < len(headings) else stop
        trail = (*above, redact(heading.title))
        section = Section(
            headings=trail,
            occurrence=seen[trail],
            start=heading.start,
            body=heading.body,
            end=_end_of_text(heading.body, limit, lines, marked),
            children=_nest(headings[position + 1 : following], trail, limit, lines, marked, seen=seen),
        )
        seen[trail] += 1
        sections.append(section)
        position = following
    return tuple(sections)


def _end_of_text(start: int, limit: int, lines: Sequence[str], marked: set[int]) -> int:
    """Return where a section's text ends: before any marked block, and before the dividers that follow the text."""
    end = start
    for index in range(start, limit):
        if index in marked:
            break
        if not _DIVIDER.fullmatch(lines[index].rstrip()):
            end = index + 1
    return end
