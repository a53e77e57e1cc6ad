"""What a store needs after a write that has succeeded: a git commit, or a cache cleared.

Memory is right whether or not that can be done, so a failure is only a warning.
"""

import os
from contextlib import suppress
from pathlib import Path

from dreaming.records.changes import PostWriteAction
from dreaming.repository.history import git

_LITERAL_PATHS = "--literal-pathspecs"  # Or git would take a "*" in a file's name for a glob.
_FALLBACK_IDENTITY = ("-c", "user.name=dreaming", "-c", "user.email=dreaming@localhost")


def carry_out(action: PostWriteAction, message: str) -> str:
    """Carry out an action, and return a warning if it failed, or else "". `message` says what was written."""
    if action.action == "commit":
        return _commit(action, message)
    return _clear_cache(action)


def _commit(action: PostWriteAction, message: str) -> str:
    """Commit our files only. Whatever else is staged or changed stays so."""
    folder = action.folder
    names = _names_to_commit(action)
    if not names:
        return ""
    warning = f'Memory was written, but git would not commit it in {folder}. "git commit" there says why.'

    if not _git_succeeds(folder, _LITERAL_PATHS, "add", "--", *names):
        return warning
    is_unchanged = _git_succeeds(folder, _LITERAL_PATHS, "diff", "--cached", "--quiet", "--", *names)
    if is_unchanged:
        return ""
    has_identity = _git_succeeds(folder, "config", "user.email")
    identity = () if has_identity else _FALLBACK_IDENTITY
    if not _git_succeeds(folder, *identity, _LITERAL_PATHS, "commit", "-m", message, "--", *names):
        return warning
    return ""


def _names_to_commit(action: PostWriteAction) -> list[str]:
    """Return the action's files as git names them, less any that neither exist nor are tracked."""
    listing = git(action.folder, _LITERAL_PATHS, "ls-files", "-z", "--", *action.files) or b""
    tracked_names = os.fsdecode(listing).split("\0")
    names = []
    for path in action.files:
        name = os.path.relpath(path, action.folder).replace(os.sep, "/")
        if name in tracked_names or os.path.exists(Path(action.folder, name)):
            names.append(name)
    return names


def _git_succeeds(folder: str, *arguments: str) -> bool:
    return git(folder, *arguments) is not None


def _clear_cache(action: PostWriteAction) -> str:
    """Remove a cache's files, and its folder if nothing else is in it."""
    try:
        for name in action.files:
            Path(action.folder, name).unlink(missing_ok=True)
    except OSError as error:
        return f"Could not clear the cache in {action.folder}: {error.strerror}. Remove that folder."
    with suppress(OSError):
        os.rmdir(action.folder)
    return ""
