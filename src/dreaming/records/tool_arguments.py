"""What an editing tool was asked to write, however the agent spells its arguments.

The readers of transcripts and the hooks both use this, so it imports next to nothing.
"""

import re

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_WHOLE_FILE_ARGUMENTS = ("content", "file_text")
_NEW_TEXT_ARGUMENTS = ("new_string", "newString", "new_str", "new_source")
_OLD_TEXT_ARGUMENTS = ("old_string", "oldString", "old_str")
_PATCH_ARGUMENTS = ("input", "patchText", "command")

# A line of a patch that names a file, as in "*** Update File: src/app.ts" or "*** Move to: src/main.ts".
_PATCHED_FILE = r"(?m)^\*\*\* (\w+) (?:File|to): (.+)"


class RequestedEdit:
    """One file that a tool call would change."""

    def __init__(self, path: str, added: str | None, removed: str = "", *, is_whole_file: bool = False) -> None:
        self.path = path
        self.added = added  # The lines that it adds, or None if the arguments do not show them.
        self.removed = removed  # A line that is changed is in both.
        self.is_whole_file = is_whole_file


def path_in(arguments: "Mapping[str, Any]") -> str:
    """Return the file that a tool's arguments name, or ""."""
    return _first_text(arguments, _PATH_ARGUMENTS) or ""


def edits_in(arguments: "Mapping[str, Any]") -> list[RequestedEdit]:
    """Return each file that an editing tool's arguments change, with the text that they add."""
    path = path_in(arguments)
    if not path:
        return _edits_in_patch(_first_text(arguments, _PATCH_ARGUMENTS) or "")

    content = _first_text(arguments, _WHOLE_FILE_ARGUMENTS)
    if content is not None:
        return [RequestedEdit(path, content, is_whole_file=True)]
    diff = _first_text(arguments, ("unified_diff",))
    if diff is not None:
        return [_edit_in_diff(path, diff)]

    replacements = arguments.get("edits")
    if not isinstance(replacements, list):
        replacements = [arguments]
    added: list[str] = []
    removed: list[str] = []
    for replacement in replacements:
        new_text = _first_text(replacement, _NEW_TEXT_ARGUMENTS) if isinstance(replacement, dict) else None
        if new_text is None:
            return [RequestedEdit(path, None)]
        old_text = _first_text(replacement, _OLD_TEXT_ARGUMENTS) or ""
        added += _lines_only_in(new_text, old_text)
        removed += _lines_only_in(old_text, new_text)
    return [RequestedEdit(path, "\n".join(added), "\n".join(removed))]


def _first_text(arguments: "Mapping[str, Any]", names: tuple[str, ...]) -> str | None:
    for name in names:
        value = arguments.get(name)
        if isinstance(value, str):
            return value
    return None


def _lines_only_in(text: str, other_text: str) -> list[str]:
    """Return the lines of a text, less those that the other text has too, however they are indented there."""
    unmatched: dict[str, int] = {}  # How often each of the other text's lines has yet to be met.
    for line in map(str.strip, other_text.split("\n")):
        unmatched[line] = unmatched.get(line, 0) + 1

    lines = []
    for line in text.split("\n"):
        if unmatched.get(line.strip()):
            unmatched[line.strip()] -= 1
        else:
            lines.append(line)
    return lines


def _edits_in_patch(patch: str) -> list[RequestedEdit]:
    _, *fields = re.split(_PATCHED_FILE, patch)
    edits = []
    for start in range(0, len(fields), 3):
        verb, path, diff = fields[start : start + 3]
        edits.append(_edit_in_diff(path.strip(), diff, is_whole_file=verb == "Add"))
    return edits


def _edit_in_diff(path: str, diff: str, *, is_whole_file: bool = False) -> RequestedEdit:
    added = []
    removed = []
    for line in diff.split("\n"):
        if line.startswith("+") and not line.startswith("+++ "):
            added.append(line[1:])
        elif line.startswith("-") and not line.startswith("--- "):
            removed.append(line[1:])
    return RequestedEdit(path, "\n".join(added), "\n".join(removed), is_whole_file=is_whole_file)
