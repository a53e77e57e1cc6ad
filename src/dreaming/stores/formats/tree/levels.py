"""Which folders make up a tree."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from dreaming.files import Draft, decode, real
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tree import pointers

STORE = ".claude-memory"
RULES, POINTERS = "CLAUDE.md", "CLAUDE.local.md"

_SKIPPED = (".git", ".claude", STORE, "node_modules", "__pycache__", "target", "site-packages", ".worktrees")
_SKIPPED_STARTS = (".venv", "venv-", "venv_")


def _has_store(folder: Path) -> bool:
    return os.path.isdir(folder / STORE) and os.path.isfile(folder / RULES)


def _stands_alone(folder: Path, above: Path) -> bool:
    """Whether it is a tree of its own, and no leftover: its pointers lead into its own store, and none further up."""
    if not _has_store(folder):
        return False
    text = decode(FileReader(Draft(), folder).data(folder / POINTERS) or b"")
    bodies = [Path(STORE, "facts", each.body) for each in pointers.parse(text).pointers if each.body]
    return any((folder / each).exists() for each in bodies) and not any((above / each).exists() for each in bodies)


def anchor(start: Path, home: Path) -> Path | None:
    """The topmost folder with a store."""
    barred = (start.anchor, str(home), real(Path(tempfile.gettempdir())))
    found = [each for each in (start, *start.parents) if str(each) not in barred and _has_store(each)]
    return next((each for each in found if each == found[-1] or _stands_alone(each, found[-1])), None)


def chain(folder: Path, top: Path) -> list[Path]:
    """From a folder up to the anchor. A folder that is no level starts at the first that is."""
    parts = Path(real(folder)).relative_to(real(top)).parts if Path(real(folder)).is_relative_to(real(top)) else ()
    depth = next((at for at, name in enumerate(parts) if _is_skipped(name)), len(parts))
    return [top.joinpath(*parts[:at]) for at in range(depth, -1, -1)]


def _is_skipped(name: str) -> bool:
    return name in _SKIPPED or name.startswith(_SKIPPED_STARTS)


def walk(top: Path, reading: FileReader) -> Iterator[Path]:
    """The folders that may have a pointer block. Such files are ignored by git, so it cannot list them."""

    def complain(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            message = f"Could not list {error.filename}: {error.strerror}. Check its permissions."
            reading.failed(Path(error.filename), message)

    for name, folders, files in os.walk(top, onerror=complain):
        if name != str(top) and STORE in folders and _stands_alone(Path(name), top):
            folders.clear()
            continue
        if POINTERS in files or POINTERS in folders:
            yield Path(name)
        folders[:] = sorted(each for each in folders if not _is_skipped(each))
