"""A log of entries: each a heading, a block of YAML, and prose."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.stores.editing.lines import Lines, split
from dreaming.stores.editing.reading import FileReader

NAMES = ("what-works.md", "what-doesnt.md", "decisions.md", "failures.md")
SHARED = "_shared"

# The scaffold's samples escape theirs, and agents copy them.
_FENCE = re.compile(r"((?:\\?`){3,}+|~{3,}+)\s*+([^`]*)$")
_FIELD = re.compile(r"(\w[\w-]*)\s*:(.*)")


class LogEntry(Struct, frozen=True):
    slug: str
    start: int  # Lines, from 0.
    fields: range  # Inside the block. Empty, and just under the heading, if there is none.
    body: range
    meta: dict[str, str]


def paths(memory: Path, reading: FileReader) -> Iterator[Path]:
    for folder in (memory, *(memory / name for name in reading.names(memory) if name != SHARED)):
        yield from (folder / name for name in reading.names(folder) if name in NAMES)


def _kinds(lines: Sequence[str]) -> list[str]:
    """For each line "open", "code" or "close" in a fence, "comment", or else nothing."""
    kinds, fence, comment = [], "", False
    for line in lines:
        mark = _FENCE.match(line.strip()) if "`" in line or "~" in line else None
        if fence:
            closes = mark and not mark[2] and mark[1].startswith(fence)
            kinds.append("close" if closes else "code")
            fence = "" if closes else fence
        elif mark and not comment:
            kinds.append("open")
            fence = mark[1]
        else:
            kinds.append("comment" if comment or line.lstrip().startswith("<!--") else "")
            marks = re.findall(r"<!--|-->", line if comment else re.sub(r"`[^`]*`", "", line))
            comment = marks[-1] == "<!--" if marks else comment
    if fence or comment:
        raise ValueError(f"has a {'code fence' if fence else 'comment'} that is never closed")
    return kinds


def _meta(lines: Sequence[str]) -> dict[str, str]:
    """Line by line, as mhlavac's own scripts read it. A list may go on underneath."""
    found: dict[str, str] = {}
    key = ""
    for line in (re.sub(r"(?:^|\s)#(?:\s.*|$)", "", line.strip()) for line in lines):
        if field := _FIELD.match(line):
            found[key := field[1].lower()] = field[2].strip().strip("\"'")
        elif key and line.startswith("- "):
            found[key] += f",{line[2:]}"
    return found


def _entry(lines: Sequence[str], kinds: Sequence[str], start: int, stop: int) -> LogEntry:
    while stop > start + 1 and (kinds[stop - 1] == "comment" or lines[stop - 1].strip() in ("", "---")):
        stop -= 1
    first = next((at for at in range(start + 1, stop) if lines[at].strip()), stop)
    fields = range(start + 1, start + 1)
    if first < stop and kinds[first] == "open" and re.search(r"(?i)ya?ml\s*$", lines[first]):
        fields = range(first + 1, kinds.index("close", first))
        first = next((at for at in range(fields.stop + 1, stop) if lines[at].strip()), stop)
    return LogEntry(lines[start][2:].strip(), start, fields, range(first, stop), _meta([lines[at] for at in fields]))


def entries(text: str) -> list[LogEntry]:
    """Raises ValueError if where they end cannot be told."""
    lines = split(text)
    kinds = _kinds(lines)
    heads = [at for at, line in enumerate(lines) if not kinds[at] and re.match(r"##[ \t]+\S", line)]
    found = (_entry(lines, kinds, *span) for span in zip(heads, [*heads[1:], len(lines)], strict=False))
    return [each for each in found if not each.slug.startswith("[20")]


def prose(text: str) -> list[str]:
    """Lines that cannot start another entry, or leave a fence open."""
    lines = text.split("\n")
    try:
        kinds = _kinds(lines)
    except ValueError:
        lines = [line.replace("```", "'''").replace("~~~", "'''").replace("<!--", "< !--") for line in lines]
        kinds = [""] * len(lines)
    return [
        f"#{line}" if re.match(r"##\s", line) and not kind else line for line, kind in zip(lines, kinds, strict=True)
    ]


def set_fields(file: Lines, entry: LogEntry, fields: dict[str, str]) -> None:
    """Where each stands, with its comment, or at the end of the block."""
    new = []
    for key, value in fields.items():
        at = next((at for at in entry.fields if re.match(rf"(?i)\s*{key}\s*:", file.lines[at])), None)
        if at is None:
            new.append(f"{key}: {value}")
        else:
            comment = re.search(r"\s+#\s.*", file.lines[at].rstrip())
            file.replace(at, at + 1, f"{key}: {value}{comment[0] if comment else ''}")
    if new:
        file.insert(entry.fields.stop, *(new if entry.fields.start > entry.start + 1 else ["```yaml", *new, "```"]))


def remove(file: Lines, entry: LogEntry) -> None:
    start, stop = entry.start, entry.body.stop
    if stop < len(file.lines) and not file.lines[stop].strip():
        stop += 1
    elif stop == len(file.lines) and start and not file.lines[start - 1].strip():
        start -= 1
    file.replace(start, stop)
