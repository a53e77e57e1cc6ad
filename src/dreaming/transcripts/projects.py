"""Finding which project a working directory belongs to.

This reads git's own files: it needs no git program, and runs nothing that a repository configures.
"""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from dreaming.records.events import Origin, Project

# The end of a path that is in a worktree inside its repository: "/.claude/worktrees/coupons/src".
_NESTED_WORKTREE = re.compile(r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\].*")
# A remote's name and address in git's config: '[remote "origin"]', and below it "url = ADDRESS".
_REMOTE = re.compile(r'^[ \t]*\[remote "([^"]+)"\][^[]*?^[ \t]*url\s*=\s*"?([^"\r\n]+)', re.MULTILINE)
# The host and the path of "https://user@example.com:8443/acme/shop" or "git@example.com:acme/shop".
_HOST_AND_PATH = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([^/:@]{2,}+)(?::\d+(?=/))?[:/]+(.+)")

# The start of a path on Windows: "C:\" or "\\server".
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")

# Any repository may have these, so they say nothing about which one a session was in.
_COMMON_BRANCHES = {"", "HEAD", "main", "master", "trunk", "develop", "dev"}


def identify(cwd: str, home: Path) -> Project:
    """Return the project that a folder belongs to. The folder need not exist any more."""
    checkout = _checkout_around(cwd, home)
    if checkout is None:
        if os.path.isabs(cwd):
            cwd = os.path.realpath(cwd)
        root = _NESTED_WORKTREE.sub("", cwd)
        return Project(key=root, root=root)

    git_folder = _shared_git_folder(checkout)
    remote = _canonical_remote(git_folder)
    if git_folder.name == ".git":
        main_checkout = str(git_folder.parent)
        return Project(key=remote or main_checkout, root=main_checkout)
    # Git's files are kept apart from any checkout, as for a submodule or a bare repository.
    return Project(key=remote or str(git_folder), root=str(checkout))


def follow_aliases(folder: str, aliases: Mapping[str, str]) -> str:
    """Return where a folder is now, by the `folders` setting. A folder that it does not cover stays as it is."""
    unused = dict(aliases)  # A project may have moved twice. Using each alias once keeps a circle from looping.
    while True:
        old_folder = alias_around(folder, unused)
        if not old_folder:
            return folder
        below = _pure_path(folder).relative_to(old_folder).parts
        folder = os.path.join(unused.pop(old_folder), *below)


def alias_around(folder: str, aliases: Mapping[str, str]) -> str:
    """Return the innermost of the old folders in the `folders` setting that holds this folder, or ""."""
    for old_folder in sorted(aliases, key=len, reverse=True):
        if _pure_path(folder).is_relative_to(old_folder):
            return old_folder
    return ""


def is_absolute_anywhere(path: str) -> bool:
    """Return whether a path is absolute on the system that it comes from."""
    return _pure_path(path).is_absolute()


def alias_line(old_folder: str, new_folder: str) -> str:
    """Return the line of TOML, for the `folders` setting, that gives an old folder's sessions to a new folder."""
    return f"{json.dumps(old_folder, ensure_ascii=False)} = {json.dumps(new_folder, ensure_ascii=False)}"


def origin_url(root: Path) -> str:
    """Return the address of a checkout's remote "origin", or "" if it has none."""
    remotes = _remotes(_shared_git_folder(root))
    return remotes.get("origin", "").strip()


def was_worktree_of(project: Project, origin: Origin) -> bool:
    """Return whether a deleted folder outside the project was one of its worktrees."""
    root = Path(project.root)
    git_folder = _shared_git_folder(root)
    if _is_in_listed_worktree(origin.cwd, git_folder):
        return True

    # Once git has forgotten a worktree, it takes two signs: the project's name in the path, and a
    # branch that is the project's own.
    if origin.branch in _COMMON_BRANCHES:
        return False
    return _path_has_name(origin.cwd, root.name) and _has_had_branch(git_folder, origin.branch)


def checkouts_for(cwd: str, project: Project, home: Path) -> tuple[str, ...]:
    """Return the checkouts that a session's paths may be under, innermost first."""
    checkout = _checkout_around(cwd, home)
    if checkout is None:
        return (cwd, project.root)
    if _NESTED_WORKTREE.search(cwd) and not _NESTED_WORKTREE.search(str(checkout)):
        return (cwd, project.root)  # The worktree is gone, and this is the checkout that held it.

    checkouts = [str(checkout), project.root]
    # The transcript may spell the checkout's path through a symbolic link.
    depth = len(Path(os.path.realpath(cwd)).relative_to(checkout).parts)
    spelled_ancestors = (Path(cwd), *Path(cwd).parents)
    if depth < len(spelled_ancestors):
        checkouts.insert(0, str(spelled_ancestors[depth]))
    return tuple(dict.fromkeys(checkouts))


def _pure_path(path: str) -> PurePath:
    """Return a path by the rules of the system that it comes from. Windows ignores case, and takes either slash."""
    return PureWindowsPath(path) if _WINDOWS_PATH.match(path) else PurePosixPath(path)


def _read_text(path: Path) -> str:
    """Return the text of one of git's files, or "" if it cannot be read."""
    try:
        if not path.is_file():
            return ""
        return path.read_text("utf-8", errors="replace").replace("\0", "").strip()
    except OSError:
        return ""


def _checkout_around(cwd: str, home: Path) -> Path | None:
    """Return the top of the checkout around a folder, or None. The folder need not exist."""
    if not os.path.isabs(cwd):
        return None  # A path from another operating system.
    folder = Path(os.path.realpath(cwd))
    for ancestor in (folder, *folder.parents):
        if ancestor == home and folder != home:
            return None  # A repository of dotfiles does not make everything at home one project.
        if os.path.exists(ancestor / ".git"):
            return ancestor
    return None


def _shared_git_folder(checkout: Path) -> Path:
    """Return the git folder that all of a repository's worktrees share."""
    git_folder = checkout / ".git"
    if git_folder.is_file():
        git_folder = checkout / _read_text(git_folder).removeprefix("gitdir:").strip()
    # This holds even after git has pruned its record of the worktree.
    if git_folder.parent.name == "worktrees":
        git_folder = git_folder.parent.parent
    return Path(os.path.realpath(git_folder))


def _remotes(git_folder: Path) -> dict[str, str]:
    """Return the address of each remote, by its name."""
    return dict(_REMOTE.findall(_read_text(git_folder / "config")))


def _canonical_remote(git_folder: Path) -> str | None:
    """Return the address of "origin" or else of the first remote, or None if there is no remote.

    It has one spelling whatever the protocol, and holds no credentials.
    """
    remotes = _remotes(git_folder)
    if not remotes:
        return None
    url = remotes.get("origin") or next(iter(remotes.values()))
    url = url.strip().rstrip("/").removeprefix("file://")
    if os.path.isabs(url) or url.startswith("."):
        return os.path.realpath(git_folder.parent / url).removesuffix(".git").rstrip(os.sep)

    match = _HOST_AND_PATH.fullmatch(url.removesuffix(".git"))
    if not match:
        return url
    host, path = match.groups()
    return f"{host}/{path}".lower()


def _is_in_listed_worktree(cwd: str, git_folder: Path) -> bool:
    folder = Path(os.path.realpath(cwd))
    for record in git_folder.glob("worktrees/*/gitdir"):
        # The record holds the path of the worktree's `.git` file.
        git_file = Path(os.path.realpath(record.parent / _read_text(record)))
        if folder.is_relative_to(git_file.parent):
            return True
    return False


def _path_has_name(path: str, name: str) -> bool:
    # For the name "shop": "/src/shop", or "/src/shop-coupons/web".
    folder_with_name = rf"[/\\]{re.escape(name)}(?:[-_./\\]|$)"
    return bool(re.search(folder_with_name, path))


def _has_had_branch(git_folder: Path, branch: str) -> bool:
    """Return whether a repository has this branch, or its log of HEAD remembers it."""
    if os.path.isfile(git_folder / "refs/heads" / branch):
        return True
    # For the branch "coupons": "refs/heads/coupons", or "checkout: moving from coupons to main".
    mention = rf"(?:refs/heads/|moving from |\bto |merge ){re.escape(branch)}(?=[\s:]|$)"
    files = (git_folder / "packed-refs", git_folder / "logs/HEAD")
    return any(re.search(mention, _read_text(file)) for file in files)
