"""Checking and archiving a file that holds a single memory."""

from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.stores.editing.names import free_name


def require_absent(path: Path, draft: Draft) -> None:
    """Raise DreamingError if a file is where a new memory was to go."""
    if draft.read(path) is not None:
        raise DreamingError(f"{path} has appeared since this plan was made.")


def read_existing(path: Path, draft: Draft) -> bytes:
    """Return the content of a memory's file, or raise DreamingError if the file has gone."""
    data = draft.read(path)
    if data is None:
        raise DreamingError(f"{path} is no longer there.")
    return data


def move_to_archive(path: Path, target: Path, draft: Draft) -> None:
    """Move a file unchanged to `target`, with a number added to its name if that is taken."""
    data = read_existing(path, draft)
    if path.is_symlink():
        raise DreamingError(f"{path} is a link, and archiving it would take away the file that it leads to.")

    def is_taken(stem: str) -> bool:
        return draft.read(target.with_stem(stem)) is not None

    draft.write(target.with_stem(free_name(target.stem, is_taken)), data)
    draft.write(path, None)
