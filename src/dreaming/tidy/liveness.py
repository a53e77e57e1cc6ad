"""Whether the repository still has a path or a command that a memory names and, if not, what became of it."""

import os
from pathlib import Path

from msgspec import Struct

from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.repository.checkout import Repository
from dreaming.repository.history import Fate
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.cues import cue
from dreaming.tidy.references import Reference

# A path in a heading: "`src/api`"
_PATH_IN_HEADING = lazy_pattern(r"`([\w./-]+)`")
# A path with no space, quotation mark or the like: "src/app.py"
_PLAIN_PATH = lazy_pattern(r"[\w./+-]+")


class DeadReference(Struct, frozen=True):
    """A reference to something that is not there."""

    reference: Reference
    message: str
    successor: str = ""  # What to write in its place, when that is certain.
    failed_calls: tuple[Evidence, ...] = ()  # In which agents looked for it.
    is_sure: bool = False  # Git saw it go, or an agent looked for it.


class ReferenceChecker:
    """Checks the references of one memory against the checkout at `root`."""

    def __init__(self, memory: Memory, root: Path, repository: Repository) -> None:
        self._memory = memory
        self._root = root
        self._repository = repository

    def check(self, reference: Reference) -> DeadReference | None:
        """Return what is known of a dead reference, or None if it is alive or nobody can tell."""
        if reference.kind == "path":
            if self._memory.kind == "note" and reference.is_link and "/" not in reference.text:
                return None  # It names another note, which the pass on the index checks.
            return self._check_path(reference, reference.text)
        last_word = reference.text.split()[-1]
        runs_a_script = "/" in last_word and not reference.text.startswith(("make ", "just "))
        if runs_a_script:
            return self._check_path(reference, last_word)
        return self._check_task(reference)

    def _check_task(self, reference: Reference) -> DeadReference | None:
        command = reference.text
        if self._repository.has_command(command) is not False:
            return None
        fate = self._repository.task_fate(command)
        if fate and fate.successor:
            runner, _, _ = command.rpartition(" ")
            message = f"`{command}` became `{runner} {fate.successor}` on {fate.day} ({fate.commit})."
            return DeadReference(reference, message, successor=fate.successor)
        message = f"`{command}` is no task of this repository."
        if fate:
            message += f" It went on {fate.day} ({fate.commit})."
        return DeadReference(reference, message)

    def _check_path(self, reference: Reference, name: str) -> DeadReference | None:
        """Check `name`, which is the reference's text, or the script that it runs."""
        # Each way to read the name, as a path from the root.
        readings = [os.path.normpath(os.path.join(base, name)) for base in self._base_folders()]
        if self._is_on_disk(name, readings):
            return None
        readings = [path for path in dict.fromkeys(readings) if not path.startswith("..")]
        tail = os.path.normpath(name)
        # A link is never the end of a longer path.
        ends_a_longer_path = not reference.is_link and self._repository.ending_in(tail)
        if not readings or ends_a_longer_path or cue("generated").search(tail) or self._repository.is_branch(tail):
            return None

        fate = self._first_fate([*readings, tail])
        twin = self._repository.twin(tail)
        likely_paths = self._paths_in_existing_folders(tail)
        has_a_home = bool(likely_paths) or self._would_be_in_project(name)
        # Without a history, a name is only known for a path if it has a home here.
        if not (fate or twin or has_a_home or reference.is_link):
            return None
        if any(map(self._repository.ignores, likely_paths or readings)):
            return None

        if fate and fate.successor:
            message = f"`{name}` was renamed to `{fate.successor}` on {fate.day} ({fate.commit})."
            return DeadReference(reference, message, successor=self._new_name(fate, name, is_link=reference.is_link))
        if fate:
            return DeadReference(reference, f"`{name}` was removed on {fate.day} ({fate.commit}).", is_sure=True)
        message = f"`{name}` is not in the repository."
        if twin:
            message += f" There is `{twin}`."
        return DeadReference(reference, message)

    def _base_folders(self) -> list[str]:
        """Return the folders that the memory's paths may start at: any in its heading, its file's, and the root."""
        folders = []
        for name in _PATH_IN_HEADING.findall(self._memory.title):
            if os.path.isdir(self._root / name.lstrip("/")):
                folders.append(name.strip("/"))
        return [*folders, self._folder_of_file(), "."]

    def _folder_of_file(self) -> str:
        """Return the folder of the memory's file, from the root. For a tree fact or an outside file it is the root."""
        folder = Path(self._memory.file).parent
        if self._memory.is_tree_fact or not folder.is_relative_to(self._root):
            return "."
        return os.path.relpath(folder, self._root)

    def _is_on_disk(self, name: str, readings: list[str]) -> bool:
        if any(os.path.lexists(self._root / path) for path in readings):
            return True
        return os.path.lexists(Path(self._memory.file).parent / name)

    def _first_fate(self, paths: list[str]) -> Fate | None:
        for path in paths:
            fate = self._repository.fate(path)
            if fate:
                return fate
        return None

    def _paths_in_existing_folders(self, tail: str) -> list[str]:
        """Return where a path would be, in each folder that has the name of its parent."""
        parent, _, file_name = tail.rpartition("/")
        if not parent:
            return []
        return [f"{folder}/{file_name}" for folder in self._repository.ending_in(parent)]

    def _would_be_in_project(self, name: str) -> bool:
        """Return whether a path is surely missing, and starts as this project's own paths do."""
        tail = os.path.normpath(name)
        parent, _, _ = tail.rpartition("/")
        if not parent:
            return False
        top_folder, _, _ = tail.partition("/")
        is_ours = cue("usual").match(tail) or name.startswith("./") or os.path.isdir(self._root / top_folder)
        return bool(is_ours) and self._repository.has_path(tail) is False

    def _new_name(self, fate: Fate, old_name: str, *, is_link: bool) -> str:
        """Return a renamed path, written from the same folder as its old name, or "" if it is not safe to write."""
        if not _PLAIN_PATH.fullmatch(fate.successor):  # A file's name comes with a clone, and could be any text.
            return ""
        if is_link or old_name.startswith("../"):
            new_name = os.path.relpath(fate.successor, self._folder_of_file())
        else:
            unwritten_start = fate.path.removesuffix(os.path.normpath(old_name))
            new_name = fate.successor.removeprefix(unwritten_start)
        if old_name.startswith("./"):
            new_name = f"./{new_name}"
        if old_name.endswith("/"):
            new_name = f"{new_name}/"
        return new_name
