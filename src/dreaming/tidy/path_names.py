"""The paths that a name in a memory may stand for, and how that memory would write another path in its place."""

import os
from functools import lru_cache
from pathlib import Path

from dreaming.records.memories import Memory
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.references import Reference

# A path in a heading: "`src/api`"
_PATH_IN_HEADING = lazy_pattern(r"`([\w./-]+)`")
# A path with no space, quotation mark or the like: "src/app.py"
_PLAIN_PATH = lazy_pattern(r"[\w./+-]+")


def tail_of(name: str) -> str:
    """Return a path as it is written, without "./" or a slash at either end."""
    return os.path.normpath(name).lstrip("/")


class PathNames:
    """How one memory names the paths of one checkout."""

    def __init__(self, memory: Memory, root: Path) -> None:
        self._heading = memory.title
        self._root = root
        # The folder of the memory's file, from the root. A tree fact's file is elsewhere, and its level is the root.
        self.own_folder = "." if memory.is_tree_fact else _folder_in(root, memory.file)

    def readings(self, name: str) -> list[str]:
        """Return each whole path that a name may stand for."""
        if name.startswith("/"):
            return [tail_of(name)]
        paths = [os.path.normpath(os.path.join(base, name)) for base in self._base_folders()]
        return [path for path in dict.fromkeys(paths) if not path.startswith("..")]

    def _base_folders(self) -> list[str]:
        """Return the folders that the memory's paths may start at: any in its heading, its file's, and the root."""
        folders = []
        for name in _PATH_IN_HEADING.findall(self._heading):
            if os.path.isdir(self._root / name.lstrip("/")):
                folders.append(name.strip("/"))
        return [*folders, self.own_folder, "."]

    def new_name(self, reference: Reference, old_path: str, new_path: str) -> str:
        """Return a renamed path, written in the way that the old one is, or "" if it is not safe to write."""
        old_name = reference.text
        if not _PLAIN_PATH.fullmatch(new_path):  # A file's name comes with a clone, and could be any text.
            return ""
        if reference.form == "guess" and old_path not in self.readings(old_name):
            return ""  # A word with a slash that is only the end of the old path proves too little.
        name = self._from_the_same_folder(reference, old_path, new_path)
        if not name or (reference.form == "guess" and "/" in name and "/" not in tail_of(old_name)):
            return ""  # In a drawing of a folder, the name would have to go to another line.

        for start in ("./", "/"):
            if old_name.startswith(start) and not name.startswith("../"):
                name = start + name
        if old_name.endswith("/"):
            name = f"{name}/"
        return name

    def _from_the_same_folder(self, reference: Reference, old_path: str, new_path: str) -> str:
        old_name = reference.text
        is_from_its_file = os.path.normpath(os.path.join(self.own_folder, old_name)) == old_path
        if is_from_its_file and (reference.form == "link" or old_name.startswith(("./", "../"))):
            return os.path.relpath(new_path, self.own_folder)
        unwritten_start = old_path.removesuffix(tail_of(old_name))
        if new_path.startswith(unwritten_start):
            return new_path.removeprefix(unwritten_start)
        if reference.is_run or not reference.line.is_prose or old_name.startswith(("./", "../")):
            return ""  # A command runs in some folder, where a path from the root would not do.
        return new_path


@lru_cache(maxsize=1024)
def _folder_in(root: Path, file: str) -> str:
    """Return the folder of a file, from the root. For a file outside the project, that is the root itself."""
    folder = Path(file).parent
    if not folder.is_relative_to(root):
        return "."
    return folder.relative_to(root).as_posix()
