"""Holds what an agent left in its folder against a task's checks."""

import difflib
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from dreaming.evals.loading import MEMORY_FILES
from dreaming.files import Draft, decode
from dreaming.records.evals import TaskCheck
from dreaming.records.trigger_matching import compiled

_MAX_BYTES_READ = 2**20  # Of one file.

# A path in a folder that tools or agents fill by themselves, as in "shop/__pycache__/tax.pyc" or ".claude/todos".
_NOT_THE_AGENTS_WORK = re.compile(r"(?:^|/)(?:__pycache__|node_modules|\.venv|\.claude|\.codex|\.gemini)/")


def snapshot(folder: Path) -> dict[str, str]:
    """Return the text of each file in a folder, by its relative path.

    Memory is left out, because it would tell a judge which arm this is.
    """
    texts = {}
    for path in Draft().walk(folder):
        name = path.relative_to(folder).as_posix()
        if name in MEMORY_FILES or _NOT_THE_AGENTS_WORK.search(name):
            continue
        with open(path, "rb") as file:
            texts[name] = decode(file.read(_MAX_BYTES_READ))
    return texts


def passes(check: TaskCheck, files: Mapping[str, str]) -> bool:
    """Return whether a snapshot passes a check. A check with a pattern fails if no file is there to look at."""
    glob = check.path.removeprefix("./")
    texts = [text for name, text in files.items() if fnmatchcase(name, glob)]
    if check.kind == "file_exists":
        return bool(texts)
    if check.kind == "glob_empty":
        return not texts

    pattern = compiled(f"(?m-i){check.pattern}")  # "^" and "$" match at each line, and letter case counts.
    if not texts or pattern is None:
        return False
    is_found = any(pattern.search(text) for text in texts)
    if check.kind == "regex":
        return is_found
    return not is_found


def diff(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """Return the unified diff of two snapshots."""
    lines: list[str] = []
    for name in sorted({*before, *after}):
        old_lines = before.get(name, "").splitlines()
        new_lines = after.get(name, "").splitlines()
        lines += difflib.unified_diff(old_lines, new_lines, f"a/{name}", f"b/{name}", lineterm="")
    return "".join(f"{line}\n" for line in lines)
