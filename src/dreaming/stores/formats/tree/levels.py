"""Which folders make up a tree.

The top folder, or anchor, holds the body of every fact. Each folder under it can be a level, with
pointers to the facts that apply in it and below it.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from dreaming.files import Draft, real
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tree import pointers

# At the anchor.
STORE_FOLDER = ".claude-memory"
FACTS_FOLDER = f"{STORE_FOLDER}/facts"
# At each level.
RULES_FILE = "CLAUDE.md"
POINTER_FILE = "CLAUDE.local.md"

# The folders that are no levels, and have none under them.
_SKIPPED = (".git", ".claude", STORE_FOLDER, "node_modules", "__pycache__", "target", "site-packages", ".worktrees")
_SKIPPED_PREFIXES = (".venv", "venv-", "venv_")


def find_anchor(start: Path, home: Path) -> Path | None:
    """Return the anchor of the tree that a folder is in, or None if it is in none.

    That is the topmost folder with a store, unless a nearer one is a tree of its own.
    """
    never_anchors = (start.anchor, str(home), real(Path(tempfile.gettempdir())))
    candidates = []
    for folder in (start, *start.parents):
        if str(folder) not in never_anchors and _has_store(folder):
            candidates.append(folder)
    if not candidates:
        return None
    topmost = candidates.pop()
    for folder in candidates:
        if _is_separate_tree(folder, topmost):
            return folder
    return topmost


def chain(folder: Path, anchor: Path) -> list[Path]:
    """Return the levels from a folder up to the anchor, starting at the first that is a level."""
    levels = [anchor]
    real_folder = Path(real(folder))
    if real_folder.is_relative_to(real(anchor)):
        for name in real_folder.relative_to(real(anchor)).parts:
            if _is_skipped(name):
                break
            levels.append(levels[-1] / name)
    return levels[::-1]


def walk(anchor: Path, reader: FileReader) -> Iterator[Path]:
    """Yield each folder of a tree that has a pointer file. Git ignores those, so it cannot list them."""

    def report(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            message = f"Could not list {error.filename}: {error.strerror}. Check its permissions."
            reader.mark_unread(Path(error.filename), message)

    for folder, subfolders, files in os.walk(anchor, onerror=report):
        has_inner_store = folder != str(anchor) and STORE_FOLDER in subfolders
        if has_inner_store and _is_separate_tree(Path(folder), anchor):
            subfolders.clear()
            continue
        if POINTER_FILE in files or POINTER_FILE in subfolders:
            yield Path(folder)
        subfolders[:] = sorted(name for name in subfolders if not _is_skipped(name))


def _is_skipped(name: str) -> bool:
    return name in _SKIPPED or name.startswith(_SKIPPED_PREFIXES)


def _has_store(folder: Path) -> bool:
    return os.path.isdir(folder / STORE_FOLDER) and os.path.isfile(folder / RULES_FILE)


def _is_separate_tree(folder: Path, outer_anchor: Path) -> bool:
    """Return whether a folder's pointers lead into a store of its own, and none into the outer one.

    Any other store inside a tree is a leftover.
    """
    if not _has_store(folder):
        return False
    text = FileReader(Draft(), folder).text_or_empty(folder / POINTER_FILE)
    body_files = [pointer.body_file for pointer in pointers.parse(text).pointers if pointer.body_file]

    def has_any_body(anchor: Path) -> bool:
        return any((anchor / FACTS_FOLDER / name).exists() for name in body_files)

    return has_any_body(folder) and not has_any_body(outer_anchor)
