"""Adding, revising and archiving the entries of a log."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.stores.editing.escaping import one_line
from dreaming.stores.editing.lines import Lines, split
from dreaming.stores.editing.note_edits import contested_line
from dreaming.stores.formats.tiers import logs
from dreaming.stores.formats.tiers.logs import LogEntry
from dreaming.stores.formats.tiers.memories import entry_text
from dreaming.text.patterns import lazy_pattern

# The start of a line that would be taken for an entry's heading: "## ".
_HEADING = lazy_pattern(r"##\s")
# The "  # a guess" of "importance: 5  # a guess".
_TRAILING_COMMENT = lazy_pattern(r"\s+#\s.*")
# What could break a list of tags, such as "," or "]".
_NOT_IN_A_TAG = lazy_pattern(r"[^\w .+/-]")


def importance_for(sessions: int) -> int:
    """Return the importance of a lesson from this many sessions, on mhlavac's scale from 1 to 10."""
    if sessions > 3:
        return 8  # Several sessions have leaned on it.
    if sessions > 1:
        return 6  # It has been seen again.
    return 5  # It has been seen once.


def append(path: Path, slug: str, memory: Memory, draft: Draft) -> None:
    """Draft a memory as a new entry at the end of a log."""
    fields = []
    if memory.importance:
        fields.append(f"importance: {memory.importance}")
    if memory.created:
        fields.append(f"captured: {memory.created}")
    fields.append(f"tags: {_tag_list(memory.tags)}")
    cause = one_line(memory.cause)
    if cause:
        fields.append(f"attribution: {cause}")
    if memory.pinned:
        fields.append("pinned: true")

    file = Lines(path, draft)
    _parse(file)  # Raises if the entry would land in a block that was left open.
    file.append_block(f"## {slug}", "```yaml", *fields, "```", "", *_body_lines(memory.text))
    file.save()


def revise(memory: Memory, change: Change, draft: Draft) -> None:
    """Draft an update, merge, verify or contest of an entry."""
    file = Lines(Path(memory.file), draft)
    entry = _find_unchanged(file, memory)
    body = entry.body_lines
    if change.op == "contest":
        file.insert(body.stop, "", contested_line(change))
    elif change.op != "verify" and change.text != memory.text:
        file.delete(body.start, body.stop)
        file.insert(body.start, *_body_lines(change.text))
    set_fields(file, entry, _revised_fields(memory, change))
    file.save()


def pin(memory: Memory, draft: Draft, *, is_pinned: bool) -> None:
    """Draft pinning or unpinning an entry."""
    file = Lines(Path(memory.file), draft)
    for key in ("pin", "pinned"):
        index = _find_field(file, _find_unchanged(file, memory), key)
        if index is not None:
            file.delete(index, index + 1)
    if is_pinned:
        set_fields(file, _find_unchanged(file, memory), {"pinned": "true"})
    file.save()


def _revised_fields(memory: Memory, change: Change) -> dict[str, str]:
    """Return the fields that a revision sets. An entry gains from those merged into it."""
    importance = memory.importance
    tags = list(memory.tags)
    for merged in change.retires:
        importance = max(importance, merged.importance)
        tags += merged.tags
    if change.op == "verify":
        importance = max(importance, importance_for(change.sessions))
    if change.repair and change.repair.action == "rescore":
        importance = change.repair.importance
    distinct_tags = tuple(dict.fromkeys(tags))

    fields = {"revised": change.day}
    if importance != memory.importance:
        fields["importance"] = str(importance)
    if distinct_tags != memory.tags:
        fields["tags"] = _tag_list(distinct_tags)
    return fields


def archive(memory: Memory, archive_path: Path, change: Change, draft: Draft) -> None:
    """Draft moving an entry to the end of another log. If it gives way to a memory, it says which."""
    file = Lines(Path(memory.file), draft)
    entry = _find_unchanged(file, memory)
    archive_log = Lines(archive_path, draft)
    archive_log.append_block(*file.without_ends(entry.start, entry.body_lines.stop))
    if change.op in ("merge", "supersede") and not memory.successor:
        copy = entries_named(archive_log, memory.id)[-1]
        set_fields(archive_log, copy, {"superseded_by": change.memory_id})
    archive_log.save()
    _remove(file, entry)
    file.save()


def _remove(file: Lines, entry: LogEntry) -> None:
    """Remove an entry with the blank line under it or, at the end of the log, the one above it."""
    start = entry.start
    stop = entry.body_lines.stop
    if stop < len(file.lines):
        if not file.lines[stop].strip():
            stop += 1
    elif start > 0 and not file.lines[start - 1].strip():
        start -= 1
    file.delete(start, stop)


def set_fields(file: Lines, entry: LogEntry, fields: Mapping[str, str]) -> None:
    """Set each field where it stands, keeping its comment, or else at the end of the entry's block."""
    new_lines = []
    for key, value in fields.items():
        line = f"{key}: {value}"
        index = _find_field(file, entry, key)
        if index is None:
            new_lines.append(line)
            continue
        comment = _TRAILING_COMMENT.search(file.lines[index].rstrip())
        if comment:
            line += comment[0]
        file.replace(index, index + 1, line)

    if not new_lines:
        return
    if not entry.has_block:
        new_lines = ["```yaml", *new_lines, "```"]
    file.insert(entry.field_lines.stop, *new_lines)


def _find_field(file: Lines, entry: LogEntry, key: str) -> int | None:
    field_start = re.compile(rf"(?i)\s*{key}\s*:")  # "Importance : 5".
    for index in entry.field_lines:
        if field_start.match(file.lines[index]):
            return index
    return None


def entries_named(file: Lines, slug: str) -> list[LogEntry]:
    """Return the entries of an open log that have this slug."""
    return [entry for entry in _parse(file) if entry.slug == slug]


def _parse(file: Lines) -> Sequence[LogEntry]:
    try:
        return logs.parse(decode(file.text.encode()))
    except logs.UnclosedBlockError as error:
        raise DreamingError(f"{file.path} {error}. Close it.") from error


def _find_unchanged(file: Lines, memory: Memory) -> LogEntry:
    """Return a memory's entry, or raise DreamingError if none has its slug and text now.

    Of two that are alike, it is the one on the memory's line, or else the later.
    """
    lines = split(decode(file.text.encode()))
    alike = []
    for entry in entries_named(file, memory.id):
        if entry_text(lines, entry) == memory.text:
            alike.append(entry)
    if not alike:
        raise DreamingError(f'"{memory.id}" in {memory.file} is no longer as it was when this was proposed.')
    return max(alike, key=lambda entry: (entry.start + 1 == memory.line, entry.start))


def _body_lines(text: str) -> list[str]:
    """Return a text as lines that cannot start another entry, or leave a fence or comment open."""
    lines = text.split("\n")
    try:
        kinds = logs.classify(lines)
    except logs.UnclosedBlockError:
        defused = text.replace("```", "'''").replace("~~~", "'''").replace("<!--", "< !--")
        lines = defused.split("\n")
        kinds = ["text"] * len(lines)

    body = []
    for line, kind in zip(lines, kinds, strict=True):
        if kind == "text" and _HEADING.match(line):
            body.append(f"#{line}")
        else:
            body.append(line)
    return body


def _tag_list(tags: Sequence[str]) -> str:
    safe_tags = [_NOT_IN_A_TAG.sub("", tag) for tag in tags]
    return f"[{', '.join(safe_tags)}]"
