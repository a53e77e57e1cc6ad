"""What an agent left in its folder, held against a task's checks."""

import difflib
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from dreaming.evals.loading import MEMORY_FILES
from dreaming.files import Draft, decode
from dreaming.records.evals import TaskCheck
from dreaming.records.trigger_matching import compiled

_LARGEST = 2**20  # Bytes that are read of one file.
_NOT_WORK = re.compile(r"(?:^|/)(?:__pycache__|node_modules|\.venv|\.claude|\.codex|\.gemini)/")


def snapshot(folder: Path) -> dict[str, str]:
    """Without the memory, which would tell a judge the arm."""
    found = {}
    for path in Draft().walk(folder):
        if (name := path.relative_to(folder).as_posix()) not in MEMORY_FILES and not _NOT_WORK.search(name):
            with open(path, "rb") as file:
                found[name] = decode(file.read(_LARGEST))
    return found


def passes(check: TaskCheck, files: Mapping[str, str]) -> bool:
    """A check on a file that is not there fails."""
    texts = [text for name, text in files.items() if fnmatchcase(name, check.path.removeprefix("./"))]
    if check.kind in ("file_exists", "glob_empty"):
        return bool(texts) == (check.kind == "file_exists")
    pattern = compiled(f"(?m-i){check.pattern}")
    return bool(texts and pattern) and any(pattern and pattern.search(text) for text in texts) == (
        check.kind == "regex"
    )


def diff(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    lines: list[str] = []
    for name in sorted({*before, *after}):
        old, new = (each.get(name, "").splitlines() for each in (before, after))
        lines += difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", lineterm="")
    return "".join(f"{line}\n" for line in lines)
