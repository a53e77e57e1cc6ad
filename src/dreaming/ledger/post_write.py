"""What follows a write that has succeeded. Memory is right whether or not it can be done."""

import os
from contextlib import suppress
from pathlib import Path

from dreaming.records.changes import PostWriteAction
from dreaming.repository.history import git


def _commit(chore: PostWriteAction, message: str) -> str:
    """Only our files. Whatever else is staged or changed stays so."""
    known = os.fsdecode(git(chore.folder, "--literal-pathspecs", "ls-files", "-z", "--", *chore.files) or b"").split(
        "\0"
    )
    names = [os.path.relpath(each, chore.folder).replace(os.sep, "/") for each in chore.files]
    if not (names := [each for each in names if each in known or os.path.exists(Path(chore.folder, each))]):
        return ""
    nameless = git(chore.folder, "config", "user.email") is None
    identity = ("-c", "user.name=dreaming", "-c", "user.email=dreaming@localhost") * nameless
    staged = git(chore.folder, "--literal-pathspecs", "add", "--", *names) is not None
    if staged and git(chore.folder, "--literal-pathspecs", "diff", "--cached", "--quiet", "--", *names) is not None:
        return ""
    if (
        staged
        and git(chore.folder, *identity, "--literal-pathspecs", "commit", "-m", message, "--", *names) is not None
    ):
        return ""
    return f'Memory was written, but git would not commit it in {chore.folder}. "git commit" there says why.'


def _clear(chore: PostWriteAction) -> str:
    try:
        for name in chore.files:
            Path(chore.folder, name).unlink(missing_ok=True)
    except OSError as error:
        return f"Could not clear the cache in {chore.folder}: {error.strerror}. Remove that folder."
    with suppress(OSError):
        os.rmdir(chore.folder)
    return ""


def do(chore: PostWriteAction, message: str) -> str:
    """A warning, if it failed. `message` says what was written."""
    return _commit(chore, message) if chore.action == "commit" else _clear(chore)
