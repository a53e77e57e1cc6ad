"""Running git, and reading its log. `past.py` works out from that what became of a file, a folder or a task."""

import math
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.records.events import instant

_TIMEOUT_SECONDS = 20
_MAX_VERSIONS = 50  # Of one file.
_MAX_EDITS = 500  # Commits that are searched for the first wording of a line.
_MAX_TASK_COMMITS = 20  # Searched for the removal of one task.

# Each commit in a log starts with the byte 01, its day, its short hash, its time and its whole hash.
_LOG_FORMAT = "--format=%x01%as %h %ct %H"
# That byte may also be in a file's name or contents, but hardly with all the rest.
_COMMIT_START = re.compile(r"\x01(?=\d{4,}-\d\d-\d\d [0-9a-f]+ \d+ [0-9a-f]{40})")

# One line's part of `git blame --porcelain`: "COMMIT OLD_LINE LINE", then a tab. A commit's headers come between the
# two, but only for the first of its lines.
_BLAMED_LINE = re.compile(rb"(?m)^([0-9a-f]{40,}) \d+ (\d+).*\n((?:[^\t\n].*\n)*)\t")
# One of those headers: "author-time 1767268800".
_AUTHOR_TIME = re.compile(rb"(?m)^author-time (\d+)$")

# The name of a task, such as "build:docs".
_TASK_NAME = r"([\w:.-]+)"


class Commit(Struct, frozen=True):
    """A commit, as a message names it."""

    day: str
    short_hash: str
    seconds: float  # When it was committed, since 1970.
    hash: str

    @property
    def when(self) -> str:
        """Words such as "on 2026-03-01 (1a2b3c4)"."""
        if not self.hash:
            return "since the last commit"
        return f"on {self.day} ({self.short_hash})"


# Stands for the edits in the checkout that are not committed yet.
UNCOMMITTED = Commit(day="", short_hash="", seconds=math.inf, hash="")


class Rename(Struct, frozen=True):
    """Where git takes a file to have gone."""

    new_path: str
    similarity: int  # In percent.


class TaskRemoval(Struct, frozen=True):
    """The commit in which a task left the files that list tasks."""

    commit: Commit
    new_name: str  # "" unless the commit only renamed it.


class LineOrigin(Struct, frozen=True):
    """The commit that wrote a line as it stands."""

    hash: str  # "" if the line is not committed yet.
    time: str  # When the commit was written.
    is_first_commit: bool  # The line may then be older than the history.


class LineEdit(Struct, frozen=True):
    """The lines that one commit added to some files, and removed from them."""

    time: str  # When the commit was written.
    is_first_commit: bool
    added: dict[str, list[str]]  # By the file's path from the top of the repository, as is the next.
    removed: dict[str, list[str]]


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


def removals(root: Path) -> dict[str, Commit] | None:
    """Return the commit in which each former path last went, the latest first, or None if git has no log.

    A renamed file counts as removed. To tell the two apart takes file contents, so `renames` does it for one commit.
    """
    removed = ["-z", "--relative", "--no-renames", "--diff-filter=D", "--name-only"]
    log = git(root, "log", *removed, _LOG_FORMAT)
    if log is None:
        return None
    commits = {}
    for listing in (git(root, "diff", "--cached", *removed), git(root, "ls-files", "-z", "--deleted")):
        for path in split_listing(listing):
            commits[path] = UNCOMMITTED
    for entry in _split_log(os.fsdecode(log)):
        header, _, listing_text = entry.partition("\0")
        commit = _parse_header(header)
        for path in listing_text.removeprefix("\n").split("\0"):
            if path:
                commits.setdefault(path, commit)
    return commits


def renames(root: Path, commit: Commit) -> dict[str, Rename]:
    """Return the files that a commit renamed, by their old paths."""
    command = ["diff-tree", "-r", "--no-commit-id", commit.hash] if commit.hash else ["diff", "--cached"]
    listing = git(root, *command, "-z", "--relative", "-M", "--diff-filter=R", "--name-status")
    # Each file has three fields: "R" with the similarity, the old path and the new one.
    fields = split_listing(listing)
    by_old_path = {}
    for start in range(0, len(fields), 3):
        status, old_path, new_path = fields[start : start + 3]
        by_old_path[old_path] = Rename(new_path, similarity=int(status.removeprefix("R")))
    return by_old_path


def split_listing(listing: bytes | None) -> list[str]:
    """Return the fields of what git printed with `-z`."""
    fields = os.fsdecode(listing or b"").split("\0")
    return [field for field in fields if field]


def task_removal(root: Path, name: str, files: Sequence[str], declaration: str) -> TaskRemoval | None:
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
                new_name = _new_task_name(name, removed_lines, _changed_lines(hunk, "+"))
                return TaskRemoval(_parse_header(header), new_name)
    return None


def blame(folder: str | Path, file: str, *, follow_moves: bool = False) -> dict[int, LineOrigin]:
    """Return the origin of each line of a file, by the line's number. For a file that is in no commit, it is empty.

    A line keeps its origin when it is indented. With `follow_moves`, it also does when it is moved within the file or
    from another file.
    """
    options = ["--porcelain", "--no-textconv", "-w"]
    if follow_moves:
        options.append("-C")
    output = git(folder, "blame", *options, "--", file) or b""
    origins_by_commit = {}
    origins = {}
    for commit, line, headers in _BLAMED_LINE.findall(output):
        if commit not in origins_by_commit:
            origins_by_commit[commit] = _parse_origin(commit, headers)
        origins[int(line)] = origins_by_commit[commit]
    return origins


def _parse_origin(commit: bytes, headers: bytes) -> LineOrigin:
    is_committed = bool(commit.strip(b"0"))
    author_time = _AUTHOR_TIME.search(headers)
    return LineOrigin(
        hash=commit.decode() if is_committed else "",
        time=instant(int(author_time[1])) if author_time else "",
        is_first_commit=b"\nboundary\n" in headers,
    )


def line_edits(folder: str | Path, files: Sequence[str]) -> list[LineEdit]:
    """Return what each commit did to these files, the latest first. Only the latest `_MAX_EDITS` are given."""
    patch_options = ["-p", "-U0", "--no-renames", "--no-textconv", "--no-ext-diff", "--no-color", "--root"]
    path_options = ["--no-relative", "--src-prefix=a/", "--dst-prefix=b/"]
    log = (
        git(
            folder,
            "-c",
            "core.quotePath=false",
            "log",
            *patch_options,
            *path_options,
            f"-n{_MAX_EDITS}",
            "--format=%x00%at %P",
            "--",
            *files,
        )
        or b""
    )
    edits = []
    for entry in log.decode(errors="replace").split("\0")[1:]:
        header, _, patch = entry.partition("\n")
        seconds, *parents = header.split()
        edit = LineEdit(instant(int(seconds)), is_first_commit=not parents, added={}, removed={})
        for file_patch in f"\n{patch}".split("\ndiff --git a/")[1:]:
            paths, _, hunks = file_patch.partition("\n")
            path = paths.rpartition(" b/")[2]
            edit.added[path] = _changed_lines(hunks, "+")
            edit.removed[path] = _changed_lines(hunks, "-")
        edits.append(edit)
    return edits


def path_from_top(folder: str | Path, name: str) -> str:
    """Return the path of a file in a folder, from the top of the repository."""
    prefix = git(folder, "rev-parse", "--show-prefix") or b""
    return prefix.decode(errors="replace").removesuffix("\n") + name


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
    return _COMMIT_START.split(log)[1:]


def _parse_header(header: str) -> Commit:
    day, short_hash, seconds, whole_hash = header.split()[:4]
    return Commit(day, short_hash, int(seconds), whole_hash)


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
