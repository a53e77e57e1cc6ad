"""Asking git where else a file has versions: in the last commit, in later commits, on other branches, in the stash.

Each function takes the top of a checkout, and the path of a file inside the checkout.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from dreaming.repository.history import git

_MAX_BRANCHES = 200  # The most recently changed are searched.
_MAX_STASHES = 50


def is_repository(root: Path) -> bool:
    """Return whether git manages this folder, without running git."""
    return os.path.isfile(root / ".git") or os.path.isfile(root / ".git/HEAD")


def head_commit(root: Path) -> str:
    """Return the hash of the commit that is checked out, or "" if there is none."""
    if not is_repository(root):
        return ""
    output = git(root, "rev-parse", "--verify", "--quiet", "HEAD")
    return (output or b"").decode().strip()


def has_commit(root: Path, commit: str) -> bool:
    """Return whether the repository has the commit with this hash."""
    return is_repository(root) and git(root, "cat-file", "-e", commit) is not None


def can_be_committed(root: Path, file: Path) -> bool:
    """Return whether a file, which need not exist, is inside the repository and is not ignored by git."""
    if not is_repository(root) or not file.is_relative_to(root):
        return False
    return git(root, "check-ignore", "--quiet", "--", _name(root, file)) is None


def committed(root: Path, file: Path) -> bytes:
    """Return a file's content in the commit that is checked out. It is empty if that commit has no such file."""
    return git(root, "cat-file", "blob", f"HEAD:{_name(root, file)}") or b""


def changed_lines(root: Path, file: Path, after_commit: str, *, on_any_branch: bool = False) -> bytes:
    """Return the lines that commits have added to a file or removed from it, with a blank line between hunks.

    These are the commits that lead to HEAD, or else to any branch, and that came after `after_commit`.
    If git does not know that commit, all of them count.
    """
    words = ["log", "--format=", "--patch", "--unified=0", "--no-color", "--no-textconv", "--no-ext-diff", "HEAD"]
    if on_any_branch:
        words.append("--branches")
    if after_commit:
        words += ["--ignore-missing", f"^{after_commit}"]
    log = git(root, "--literal-pathspecs", *words, "--", _name(root, file)) or b""
    lines = []
    for line in log.split(b"\n"):
        lines.append(line[1:] if line.startswith((b"+", b"-")) else b"")
    return b"\n".join(lines)


def on_other_branches(root: Path, file: Path) -> dict[str, bytes]:
    """Return a file's content on each branch that is not merged into HEAD, by the branch's name, local ones first."""
    options = ["--no-merged=HEAD", "--sort=-committerdate", f"--count={_MAX_BRANCHES}"]
    name_by_commit: dict[str, str] = {}
    for kind in ("refs/heads", "refs/remotes"):
        listing = git(root, "for-each-ref", *options, "--format=%(objectname) %(refname:short)", kind) or b""
        for line in listing.decode(errors="replace").splitlines():
            commit, _, name = line.partition(" ")
            name_by_commit.setdefault(commit, name)
    return _contents(root, file, name_by_commit)


def in_stashes(root: Path, file: Path) -> dict[str, bytes]:
    """Return a file's content in each stash that has the file, by a name such as "stash@{0}"."""
    listing = git(root, "stash", "list", f"-n{_MAX_STASHES}", "--format=%H %P") or b""
    name_by_commit = {}
    for position, line in enumerate(listing.decode().splitlines()):
        # A stash's parents are the commit that it was made on, the index, and any files that git did not track.
        stash, *parents = line.split()
        for commit in (stash, *parents[2:]):
            name_by_commit[commit] = f"stash@{{{position}}}"
    return _contents(root, file, name_by_commit)


def _contents(root: Path, file: Path, name_by_commit: Mapping[str, str]) -> dict[str, bytes]:
    """Return a file's content in each of these commits that has the file, by the commit's name. Git runs once."""
    if not name_by_commit:
        return {}
    options = ["--null", "--text", "--no-color", "--no-line-number", "--no-column", "--no-textconv"]
    output = git(root, "--literal-pathspecs", "grep", *options, "-e", "", *name_by_commit, "--", _name(root, file))
    lines_by_commit = defaultdict(list)
    for line in (output or b"").split(b"\n"):
        label, _, text = line.partition(b"\0")  # The label is COMMIT:PATH.
        lines_by_commit[label.partition(b":")[0].decode(errors="replace")].append(text + b"\n")

    contents = {}
    for commit, name in name_by_commit.items():
        if commit in lines_by_commit:
            contents[name] = b"".join(lines_by_commit[commit])
    return contents


def _name(root: Path, file: Path) -> str:
    return file.relative_to(root).as_posix()
