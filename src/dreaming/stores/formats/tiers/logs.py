"""Reading a log of entries. An entry is a heading with its slug, a block of YAML fields, and prose."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dreaming.stores.editing.lines import split
from dreaming.stores.editing.reading import FileReader
from dreaming.text.patterns import lazy_pattern

WHAT_WORKS = "what-works.md"
WHAT_DOESNT = "what-doesnt.md"
DECISIONS = "decisions.md"
_LOG_NAMES = (WHAT_WORKS, WHAT_DOESNT, DECISIONS, "failures.md")

PATTERNS_FOLDER = "_shared"  # Beside the logs. It holds a note for each pattern, and no log.

# A fence and what follows it: "```yaml". The template escapes its samples' backticks with
# backslashes, and agents copy that.
_FENCE = lazy_pattern(r"((?:\\?`){3,}+|~{3,}+)\s*+([^`]*)$")
# The end of a fence that opens an entry's fields: "yaml" or "yml".
_YAML_LABEL = lazy_pattern(r"(?i)ya?ml\s*$")
# "importance: 5", as key and value.
_FIELD = lazy_pattern(r"(\w[\w-]*)\s*:(.*)")
# The " # a guess" of "importance: 5 # a guess", or a line that is only a comment.
_YAML_COMMENT = lazy_pattern(r"(?:^|\s)#(?:\s.*|$)")
# The start of "## warm-the-cache".
_HEADING = lazy_pattern(r"##[ \t]+\S")
# "<!--" or "-->".
_COMMENT_MARK = lazy_pattern(r"<!--|-->")
# "`code`".
_CODE_SPAN = lazy_pattern(r"`[^`]*`")

LineKind = Literal["text", "comment", "opening fence", "code", "closing fence"]


class UnclosedBlockError(ValueError):
    """A code block or comment is never closed. The message goes on from the name of the file."""


class LogEntry(Struct, frozen=True, kw_only=True):
    """An entry and its place in its log. Lines are counted from 0."""

    slug: str
    start: int  # The line of its heading.
    field_lines: range  # Inside the block. Empty, and just under the heading, if there is no block.
    body_lines: range
    fields: dict[str, str]

    @property
    def has_block(self) -> bool:
        """Whether it has a block for fields, even an empty one."""
        return self.field_lines.start > self.start + 1


def paths(memory_folder: Path, reader: FileReader) -> Iterator[Path]:
    """Yield the logs in a folder, and in the folders directly under it."""
    folders = [memory_folder]
    for name in reader.names(memory_folder):
        if name != PATTERNS_FOLDER:
            folders.append(memory_folder / name)
    for folder in folders:
        for name in reader.names(folder):
            if name in _LOG_NAMES:
                yield folder / name


@lru_cache(maxsize=32)  # Each change that is applied measures all the logs, and alters few of them.
def parse(text: str) -> Sequence[LogEntry]:
    """Return a log's entries. Raises UnclosedBlockError if there is no telling where they end."""
    lines = split(text)
    kinds = classify(lines)
    starts = []
    for index, line in enumerate(lines):
        if kinds[index] == "text" and _HEADING.match(line):
            starts.append(index)

    entries = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        entry = _parse_entry(lines, kinds, start, stop)
        is_dated_remark = entry.slug.startswith("[20")  # "## [2026-01-01] A remark".
        if not is_dated_remark:
            entries.append(entry)
    return tuple(entries)


def classify(lines: Sequence[str]) -> list[LineKind]:
    """Return the kind of each line. Raises UnclosedBlockError if they end in code or a comment."""
    kinds: list[LineKind] = []
    open_fence = ""
    is_in_comment = False
    for line in lines:
        fence = _match_fence(line)
        if open_fence and fence and not fence[2] and fence[1].startswith(open_fence):
            kinds.append("closing fence")
            open_fence = ""
        elif open_fence:
            kinds.append("code")
        elif fence and not is_in_comment:
            kinds.append("opening fence")
            open_fence = fence[1]
        else:
            is_comment = is_in_comment or line.lstrip().startswith("<!--")
            kinds.append("comment" if is_comment else "text")
            is_in_comment = _ends_in_comment(line, starts_in_comment=is_in_comment)

    if open_fence:
        raise UnclosedBlockError("has a code fence that is never closed")
    if is_in_comment:
        raise UnclosedBlockError("has a comment that is never closed")
    return kinds


def _match_fence(line: str) -> re.Match[str] | None:
    if "`" not in line and "~" not in line:  # Quicker than the match.
        return None
    return _FENCE.match(line.strip())


def _ends_in_comment(line: str, *, starts_in_comment: bool) -> bool:
    if not starts_in_comment:
        line = _CODE_SPAN.sub("", line)  # A mark inside code opens nothing.
    marks = _COMMENT_MARK.findall(line)
    if not marks:
        return starts_in_comment
    return bool(marks[-1] == "<!--")


def _parse_entry(lines: Sequence[str], kinds: Sequence[LineKind], start: int, stop: int) -> LogEntry:
    """Return the entry whose heading is at `start`, where `stop` is the next heading or the end."""
    # Comments, blank lines and dashes after its last words only set it apart from the next.
    while stop > start + 1 and (kinds[stop - 1] == "comment" or lines[stop - 1].strip() in ("", "---")):
        stop -= 1

    field_lines = range(start + 1, start + 1)
    first = _skip_blank_lines(lines, start + 1, stop)
    if first < stop and kinds[first] == "opening fence" and _YAML_LABEL.search(lines[first]):
        closing = kinds.index("closing fence", first)
        field_lines = range(first + 1, closing)
        first = _skip_blank_lines(lines, closing + 1, stop)
    return LogEntry(
        slug=lines[start].removeprefix("##").strip(),
        start=start,
        field_lines=field_lines,
        body_lines=range(first, stop),
        fields=_parse_fields(lines[field_lines.start : field_lines.stop]),
    )


def _skip_blank_lines(lines: Sequence[str], start: int, stop: int) -> int:
    """Return the index of the first line from `start` that is not blank, or else `stop`."""
    for index in range(start, stop):
        if lines[index].strip():
            return index
    return stop


def _parse_fields(lines: Sequence[str]) -> dict[str, str]:
    """Return the fields, read line by line as mhlavac's own scripts do. A list may go on underneath."""
    fields = {}
    key = ""
    for line in lines:
        text = _YAML_COMMENT.sub("", line.strip())
        field = _FIELD.match(text)
        if field:
            key = field[1].lower()
            fields[key] = field[2].strip().strip("\"'")
        elif key and text.startswith("- "):
            fields[key] += "," + text.removeprefix("- ")
    return fields
