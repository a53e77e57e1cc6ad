"""Which project a working directory belongs to.

This reads git's own files: it needs no git program, and it runs nothing that a repository configures.
"""

import os
import re
from pathlib import Path

from dreaming.records.events import Origin, Project

_WORKTREES = re.compile(r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\].*")
_REMOTE = re.compile(r'^[ \t]*\[remote "([^"]+)"\][^[]*?^[ \t]*url\s*=\s*"?([^"\r\n]+)', re.MULTILINE)
_URL = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([^/:@]{2,}+)(?::\d+(?=/))?[:/]+(.+)")
_COMMON_BRANCHES = {"", "HEAD", "main", "master", "trunk", "develop", "dev"}


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", errors="replace").replace("\0", "").strip() if path.is_file() else ""
    except OSError:
        return ""


def checkout(cwd: str, home: Path) -> Path | None:
    """The top of the checkout around a folder, which need not exist any more."""
    if not os.path.isabs(cwd):
        return None  # A path from another operating system.
    folder = Path(os.path.realpath(cwd))
    for top in (folder, *folder.parents):
        if top == home and folder != home:
            return None  # A repository of dotfiles does not make everything at home one project.
        if os.path.exists(top / ".git"):
            return top
    return None


def _git_folder(top: Path) -> Path:
    """The folder that all of a repository's worktrees share."""
    own = top / _text(top / ".git").removeprefix("gitdir:").strip() if (top / ".git").is_file() else top / ".git"
    if own.parent.name == "worktrees":  # True even after git has pruned its record of the worktree.
        own = own.parent.parent
    return Path(os.path.realpath(own))


def _remote(git: Path) -> str | None:
    """One spelling for a remote, whatever the protocol, and without credentials."""
    remotes = dict(_REMOTE.findall(_text(git / "config")))
    if not remotes:
        return None
    url: str = remotes.get("origin") or next(iter(remotes.values()))
    url = url.strip().rstrip("/").removeprefix("file://")
    if os.path.isabs(url) or url.startswith("."):
        return os.path.realpath(git.parent / url).removesuffix(".git").rstrip(os.sep)
    parts = _URL.fullmatch(url.removesuffix(".git"))
    return f"{parts[1]}/{parts[2]}".lower() if parts else url


def origin(root: Path) -> str:
    """The address of the remote of that name, if there is one."""
    return str(dict(_REMOTE.findall(_text(_git_folder(root) / "config"))).get("origin", "")).strip()


def identify(cwd: str, home: Path) -> Project:
    top = checkout(cwd, home)
    if top is None:
        root = _WORKTREES.sub("", os.path.realpath(cwd) if os.path.isabs(cwd) else cwd)
        return Project(root, root)
    git = _git_folder(top)
    main = git.parent if git.name == ".git" else top
    return Project(_remote(git) or str(git.parent if git.name == ".git" else git), str(main))


def once_held(project: Project, origin: Origin) -> bool:
    """Whether a deleted folder outside the project was one of its worktrees."""
    git = _git_folder(Path(project.root))
    folder = Path(os.path.realpath(origin.cwd))
    records = (record.parent / _text(record) for record in git.glob("worktrees/*/gitdir"))
    if any(folder.is_relative_to(Path(os.path.realpath(record)).parent) for record in records):
        return True
    # Once git has forgotten it, it takes two signs: the project's name in the path, and a branch of its own.
    name = re.escape(Path(project.root).name)
    if origin.branch in _COMMON_BRANCHES or not re.search(rf"[/\\]{name}(?:[-_./\\]|$)", origin.cwd):
        return False
    branch = re.escape(origin.branch)
    return os.path.isfile(git / "refs/heads" / origin.branch) or any(
        re.search(rf"(?:refs/heads/|moving from |\bto |merge ){branch}(?=[\s:]|$)", _text(git / file))
        for file in ("packed-refs", "logs/HEAD")
    )


def folders(cwd: str, project: Project, home: Path) -> tuple[str, ...]:
    """The checkouts that a session's paths may be under, innermost first."""
    top = checkout(cwd, home)
    if top is None or (_WORKTREES.search(cwd) and not _WORKTREES.search(str(top))):
        return (cwd, project.root)
    # The transcript may spell the path through a symbolic link.
    inside = len(Path(os.path.realpath(cwd)).relative_to(top).parts)
    spelled = (Path(cwd), *Path(cwd).parents)[inside : inside + 1]
    return tuple(dict.fromkeys(map(str, (*spelled, top, project.root))))
