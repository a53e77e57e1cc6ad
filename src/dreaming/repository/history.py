"""Running git, and reading from its log what became of a file, a folder or a task."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.records.events import instant

_TIMEOUT_SECONDS = 20
_MAX_VERSIONS = 50  # Of one file.
_MAX_TASK_COMMITS = 20  # Searched for the removal of one task.

# Each commit in a log starts with the byte 01, its day and its short hash: "\x012026-03-01 1a2b3c4".
_LOG_FORMAT = "--format=%x01%as %h"
_COMMIT_START = "\x01"
_DAY_LENGTH = len("2026-03-01")

# The name of a task, such as "build:docs".
_TASK_NAME = r"([\w:.-]+)"


class Fate(Struct, frozen=True):
    """How a file, a folder or a task was removed or renamed."""

    path: str  # For a task, its name.
    day: str
    commit: str
    successor: str = ""  # The new name, if it was renamed.


def git(folder: str | Path, *words: str) -> bytes | None:
    """Run git in a folder, and return its output, or None if it fails."""
    # A clone's own settings can name a file monitor or a signature checker. Neither is ever started.
    overrides = ["-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]
    command = ["git", *overrides, "-C", str(folder), *words]
    try:
        result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_TIMEOUT_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    if result.returncode != 0:
        return None
    return result.stdout


def file_fates(root: Path) -> dict[str, Fate] | None:
    """Return the last removal or renaming of every file, by path and latest first, or None if git has no log."""
    log = git(root, "log", "-z", "-M", "--relative", "--diff-filter=DR", "--name-status", _LOG_FORMAT)
    if log is None:
        return None
    fates: dict[str, Fate] = {}
    for entry in _split_log(os.fsdecode(log)):
        for fate in _fates_in_commit(entry):
            fates.setdefault(fate.path, fate)
    return fates


def folder_fate(folder: str, fates_of_files: Sequence[Fate]) -> Fate:
    """Return what became of a folder, from the fates of its files, latest first.

    It was renamed if most of the files that left it last went to one place, under the same names.
    """
    latest = fates_of_files[0]
    last_to_leave = [fate for fate in fates_of_files if fate.commit == latest.commit]
    destinations: Counter[str] = Counter()
    for fate in last_to_leave:
        path_in_folder = fate.path.removeprefix(folder)
        if fate.successor.endswith(path_in_folder):
            destinations[fate.successor.removesuffix(path_in_folder)] += 1

    successor = ""
    for destination, file_count in destinations.items():
        if file_count > len(last_to_leave) / 2:
            successor = destination
    return Fate(path=folder, day=latest.day, commit=latest.commit, successor=successor)


def task_fate(root: Path, name: str, files: Sequence[str], declaration: str) -> Fate | None:
    """Return how a task left the files that list tasks, or None if no commit removed it.

    `declaration` is a pattern for the line that declares this task.
    """
    patch_options = ["-p", "-U0", "--no-textconv", "--no-ext-diff"]
    log = git(root, "log", f"-n{_MAX_TASK_COMMITS}", *patch_options, _LOG_FORMAT, f"-S{name}", "--", *files)
    if log is None:
        return None
    for entry in _split_log(log.decode(errors="replace")):
        header, *hunks = entry.split("\n@@")
        for hunk in hunks:
            removed_lines = _changed_lines(hunk, "-")
            if any(re.search(declaration, line) for line in removed_lines):
                day, commit = _day_and_commit(header)
                successor = _new_task_name(name, removed_lines, _changed_lines(hunk, "+"))
                return Fate(path=name, day=day, commit=commit, successor=successor)
    return None


def versions(folder: Path, name: str, since: str) -> list[tuple[str, bytes]]:
    """Return the time and the content of a file as each commit since a time left it, oldest first.

    Only the latest `_MAX_VERSIONS` are given.
    """
    log = git(folder, "log", f"-n{_MAX_VERSIONS}", "--diff-filter=AM", "--format=%H %ct", "--", name)
    if log is None:
        return []
    commits = []
    for line in log.decode().splitlines():
        commit, seconds = line.split()
        committed_at = instant(int(seconds))
        if committed_at >= since:
            commits.append((commit, committed_at))

    file_versions = []
    for commit, committed_at in reversed(commits):
        content = git(folder, "cat-file", "blob", f"{commit}:./{name}")
        file_versions.append((committed_at, content or b""))
    return file_versions


def _split_log(log: str) -> list[str]:
    """Return the entry of each commit in a log that was written in `_LOG_FORMAT`."""
    return log.split(_COMMIT_START)[1:]


def _day_and_commit(header: str) -> tuple[str, str]:
    first_line, _, _ = header.partition("\n")
    return first_line[:_DAY_LENGTH], first_line[_DAY_LENGTH:].strip()


def _fates_in_commit(entry: str) -> list[Fate]:
    """Parse one commit of `git log -z --name-status`.

    After the header come NUL-separated fields: "D" and a path, or "R" with a score, the old path and the new one.
    """
    header, *rest = entry.split("\0")
    day, commit = _day_and_commit(header)
    fates = []
    fields = iter(rest)
    for field in fields:
        status = field.strip()
        if not status:
            continue
        path = next(fields, "")
        successor = ""
        if status.startswith("R"):
            successor = next(fields, "")
        fates.append(Fate(path=path, day=day, commit=commit, successor=successor))
    return fates


def _changed_lines(hunk: str, sign: str) -> list[str]:
    """Return the lines of a diff's hunk that have this sign, without it."""
    return [line.removeprefix(sign) for line in hunk.split("\n") if line.startswith(sign)]


def _new_task_name(name: str, removed_lines: Sequence[str], added_lines: Sequence[str]) -> str:
    """Return a task's new name if a hunk changes nothing but that name, or else ""."""
    if len(removed_lines) != 1 or len(added_lines) != 1:
        return ""
    line_with_any_name = re.escape(removed_lines[0]).replace(re.escape(name), _TASK_NAME, 1)
    renamed = re.fullmatch(line_with_any_name, added_lines[0])
    if renamed is None:
        return ""
    return renamed[1]
