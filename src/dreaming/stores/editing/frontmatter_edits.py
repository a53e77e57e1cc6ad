"""Setting one field of a note's frontmatter, so that the others stay as they were written."""

import json
import re
from collections.abc import Sequence

from dreaming.files import decode
from dreaming.stores.editing.frontmatter import split_frontmatter
from dreaming.stores.editing.lines import Lines, split
from dreaming.text.patterns import lazy_pattern

# A value that YAML cannot take for a number, a date or a truth value: "use-pnpm".
_PLAIN_VALUE = lazy_pattern(r"(?=.*-)(?=.*[a-z])[a-z0-9-]+")


def yaml_string(text: str) -> str:
    """Return a text as a YAML value, in quotes unless it is a slug."""
    if _PLAIN_VALUE.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=False)


def head_of(note: Lines) -> str:
    """Return the frontmatter of an open note, or "" if it has none."""
    head, _ = split_frontmatter(decode(note.text.encode()))
    return head


def head_length(note: Lines) -> int:
    """Return how many lines the frontmatter of an open note has, with its dashes."""
    return len(split(head_of(note)))


def set_field(note: Lines, key: str, value: str) -> None:
    """Replace a field where it stands, or add it. A new date goes beside the other dates."""
    length = head_length(note)
    if not length:
        note.insert(0, "---", f"{key}: {value}", "---", "")
        return
    head = note.lines[: length - 1]  # Without the closing dashes.

    start = _find_field(head, key)
    if start is not None:
        key_as_written = head[start].partition(":")[0]
        note.replace(start, _end_of_field(head, start), f"{key_as_written}: {value}")
        return

    neighbour = _find_field(head, "created", "updated", "type") or _find_field(head, "version")
    if neighbour is None or key == "description":
        note.insert(len(head), f"{key}: {value}")
    else:
        note.insert(neighbour, f"{_indent(head[neighbour])}{key}: {value}")


def remove_field(note: Lines, key: str) -> None:
    """Remove a field, if the note has it. Frontmatter that is then empty goes too."""
    head = note.lines[: max(0, head_length(note) - 1)]  # Without the closing dashes.
    start = _find_field(head, key)
    if start is None:
        return
    note.delete(start, _end_of_field(head, start))
    if note.without_ends(0, 3) == ["---", "---", ""]:
        note.delete(0, 3)


def _find_field(head: Sequence[str], *keys: str) -> int | None:
    """Return the index of the first line that sets one of these keys, or None."""
    any_key = "|".join(keys)
    field_start = re.compile(rf"(?i)\s*(?:{any_key}):(?:\s|$)")  # "  Created: 2026-03-01".
    for index, line in enumerate(head):
        if field_start.match(line):
            return index
    return None


def _end_of_field(head: Sequence[str], start: int) -> int:
    """Return the index after a field's last line. Lines that are indented further are part of it."""
    depth = len(_indent(head[start]))
    for index in range(start + 1, len(head)):
        if head[index].strip() and len(_indent(head[index])) <= depth:
            return index
    return len(head)


def _indent(line: str) -> str:
    return line.removesuffix(line.lstrip(" \t"))
