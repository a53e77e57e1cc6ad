"""Sessions that ran in a folder outside any repository which has since been deleted, such as another tool's worktree.

Git forgets such a worktree, and its path can be anything. What shows whose it was is the files that were opened in it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from dreaming.ledger.transcripts import TranscriptHead
from dreaming.records.events import Call, Project, Trace

_SAMPLE = 30  # Files that are kept for one transcript.
_FEWEST = 6  # Files that the project must have. Two projects on one framework share a few.
_FEWEST_IF_NAMED = 3  # The same, when the folder's path has the project's name.
# The folder of one repository's worktrees, such as "/worktrees/shop" in "/home/me/.tool/worktrees/shop/fix".
_WORKTREES = re.compile(r"[/\\][._]?(?:worktrees|workspaces)[/\\][^/\\]+(?=[/\\])")


class DeletedFolders(Struct, frozen=True):
    """The transcripts of one deleted folder, or of all that a tool kept for one repository."""

    folder: str
    paths: list[str]
    is_certain: bool


def is_stray(head: TranscriptHead) -> bool:
    """Return whether the session's folder is gone, and no project has been found for it."""
    return bool(head.origin.cwd) and head.project.key == head.origin.cwd and not os.path.isdir(head.origin.cwd)


def opened_files(trace: Trace, cwd: str) -> tuple[str, ...]:
    """Return a sample of the files opened, relative to `cwd`. None is at the top: every project has a README.md."""
    files: dict[str, None] = {}
    for event in trace.events:
        if not (isinstance(event, Call) and event.outcome == "ok" and event.action in ("read", "edit")):
            continue
        path = event.target.removeprefix(cwd).replace("\\", "/")
        if event.target.startswith(cwd) and path.startswith("/") and path.count("/") > 1:
            files[path[1:]] = None
    return tuple(files)[:_SAMPLE]


def _folder_of(cwd: str) -> str:
    """Return the folder that holds this worktree and its repository's others, or else `cwd` itself."""
    match = _WORKTREES.search(cwd)
    return cwd[: match.end()] if match else cwd


def _is_named_after(folder: str, project: Project) -> bool:
    name = re.escape(os.path.basename(project.root))
    return bool(re.search(rf"[/\\]{name}(?:[-_./\\]|$)", folder, re.IGNORECASE))


def strays_of(project: Project, heads: Mapping[str, TranscriptHead]) -> list[DeletedFolders]:
    """Return the deleted folders that were this project's, and those that may have been."""
    paths: defaultdict[str, list[str]] = defaultdict(list)
    opened: defaultdict[str, set[str]] = defaultdict(set)
    for path, head in heads.items():
        if head.opened or is_stray(head):
            opened[_folder_of(head.origin.cwd)].update(head.opened)
        if is_stray(head):
            paths[_folder_of(head.origin.cwd)].append(path)
    strays = []
    for folder, files in opened.items():
        present = len([file for file in files if os.path.exists(os.path.join(project.root, file))])
        is_named = _is_named_after(folder, project)
        is_enough = present >= (_FEWEST_IF_NAMED if is_named else _FEWEST)
        is_most = 2 * present > len(files)
        if paths[folder] and (is_named or is_enough or is_most):
            strays.append(DeletedFolders(folder, paths[folder], is_certain=is_enough and is_most))
    return strays
