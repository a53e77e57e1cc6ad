"""Whether the repository still has a path or a task that a memory names and, if not, whether that is a fault.

One fact settles this in any language: the line was written first, and the path went afterwards. A line that was written
later is probably about the removal. A path that git never had may be a function, an example, or made at run time.
"""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.repository.checkout import Repository
from dreaming.repository.past import Fate, Past
from dreaming.stores.editing.rules import whole_names
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.cues import cue
from dreaming.tidy.hedges import is_about_the_past, is_hedged, is_illustration, is_plain_claim
from dreaming.tidy.path_names import PathNames, tail_of
from dreaming.tidy.references import Reference

# A file's name with no folder: "`helpers.py`"
_FILE_NAME = lazy_pattern(r"`([\w-]+(?:\.\w+)+)`")

# A path under one of these is not the project's own, so a short name does not stand for it.
_FOREIGN_FOLDERS = frozenset({"node_modules", "vendor", "testdata", "fixtures"})

_WRITTEN_LATER = "The line may have been written afterwards, to say that it is gone."
_NEVER_THERE = "Git has no record of it, so it may be an example, no file at all, or made at run time."
_A_RECORD = "Its title has a date, so it may be a record of how things were."
_A_COMMON_NAME = "The line may describe a naming convention, and not that one path."
_A_SHORT_NAME = "The shortened path also fits the new place, so it may still be right."
_STILL_IN_CODE = "The code still names it, so it may be made at run time."
_NAMES_BOTH = "The line names the new place too, so it may mean both."
_MAY_BE_A_PROGRAM = "It may be a program that a dependency installs, or a task in a generated Makefile."


class DeadReference(Struct, frozen=True):
    """A reference to something that is not there."""

    reference: Reference
    message: str
    doubt: str = ""  # Why the line may be right all the same. It is "" if a fact shows that the line is wrong.
    fate: Fate | None = None
    may_be_newer: bool = False  # The line is not known to be older than the removal, so no fix is proved.
    successor: str = ""  # What to write in its place, when that is proved.
    failed_calls: tuple[Evidence, ...] = ()  # In which agents looked for it.

    @property
    def name(self) -> str:
        """What is dead. It is the same for two ways of writing one former path."""
        return self.fate.path if self.fate else self.reference.text


def was_written_before(past: Past, memory: Memory, line: int, fate: Fate) -> bool:
    """Return whether a line of a memory is known to be older than a removal.

    For a file that is not in git, that goes by the note's own date, or else by when the file was last saved.
    """
    commit_hash = past.commit_of_line(memory.file, line)
    if commit_hash is not None:
        return bool(commit_hash) and not past.includes(commit_hash, fate.left)
    if memory.written:
        end_of_day = datetime.fromisoformat(memory.written).replace(tzinfo=UTC) + timedelta(days=1)
        return end_of_day.timestamp() <= fate.left.seconds
    return os.path.getmtime(memory.file) < fate.left.seconds


def names_new_place(line: str, old_name: str, new_name: str) -> bool:
    """Return whether a line has the new name as well as the old. It then sets the two apart, as "old → new" does."""
    without_old_name = whole_names([old_name]).sub("", line)
    return bool(whole_names([tail_of(new_name)], anywhere_in_a_path=True).search(without_old_name))


def _describe(name: str, fate: Fate) -> str:
    first_move = "" if fate.left == fate.ended else "moved, and then "
    if fate.how == "removed":
        return f"`{name}` was {first_move}removed {fate.ended.when}."
    if fate.how == "renamed":
        return f"`{name}` was {first_move}renamed to `{fate.successor}` {fate.ended.when}."
    gone = f"`{name}` went {fate.left.when}."
    if fate.successor:
        return f"{gone} Most of what it held is in `{fate.successor}`."
    return f"{gone} Some of what it held may have moved."


class ReferenceChecker:
    """Checks the paths and tasks of one memory against one checkout."""

    def __init__(self, memory: Memory, repository: Repository, past: Past, *, is_a_record: bool) -> None:
        """`is_a_record` says that the memory is part of a dated report."""
        self._memory = memory
        self._root = repository.root
        self._repository = repository
        self._past = past
        self._names = PathNames(memory, repository.root)
        self._is_a_record = is_a_record

    def check(self, reference: Reference) -> DeadReference | None:
        """Return what is known of a missing path or task, or None if it is there or is plainly not meant to be."""
        if reference.form == "task":
            return self._check_task(reference)
        if self._memory.kind == "note" and reference.form == "link" and "/" not in reference.text:
            return None  # It names another note, which the pass on the index checks.
        return self._check_path(reference)

    def gone(self, reference: Reference, fate: Fate, message: str, successor: str = "") -> DeadReference | None:
        """Return the dead reference to something that git saw go, or None if the line plainly knows that it went."""
        if is_about_the_past(reference):
            return None
        if self._is_a_record:
            return DeadReference(reference, message, doubt=_A_RECORD, fate=fate)
        if was_written_before(self._past, self._memory, reference.line.number, fate):
            return DeadReference(reference, message, fate=fate, successor=successor)
        if reference.form == "link":  # Nobody links to a file in order to say that it is gone.
            return DeadReference(reference, message, fate=fate, may_be_newer=True)
        if reference.form == "guess" or is_hedged(reference, self._memory):
            return None
        is_undated = self._commit_of(reference) is None and not self._memory.written
        if is_undated and is_plain_claim(reference, self._memory):  # Its file was saved later, maybe for another line.
            return DeadReference(reference, message, fate=fate, may_be_newer=True)
        return DeadReference(reference, message, doubt=_WRITTEN_LATER, fate=fate)

    # Tasks

    def _check_task(self, reference: Reference) -> DeadReference | None:
        command = reference.text
        if self._repository.has_command(command) is not False:
            return None
        fate = self._past.task_fate(command)
        if fate and fate.successor:
            runner, _, _ = command.rpartition(" ")
            new_command = f"{runner} {fate.successor}"
            return self.gone(reference, fate, f"`{command}` became `{new_command}` {fate.ended.when}.", new_command)
        message = f"`{command}` is no task of this repository."
        if fate:
            return self.gone(reference, fate, f"{message} It went {fate.ended.when}.")
        if is_hedged(reference, self._memory):
            return None
        return DeadReference(reference, message, doubt=_MAY_BE_A_PROGRAM if self._may_run_anyway(command) else "")

    def _may_run_anyway(self, command: str) -> bool:
        """Return whether a command may work, although no file in the repository lists its task."""
        if command.startswith("make "):  # With no Makefile here, the build may write one, as CMake does.
            return not any(map(self._repository.is_on_disk, self._names.readings("Makefile")))
        return command.startswith(("bun ", "yarn ")) and ":" not in command

    # Paths

    def _check_path(self, reference: Reference) -> DeadReference | None:
        readings = self._names.readings(reference.text)
        if not readings or self._is_there(reference, readings):
            return None
        tail = tail_of(reference.text)
        if self._repository.is_branch(tail):
            return None
        # A link is never the end of a longer path.
        longer_paths = [] if reference.form == "link" else self._repository.ending_in(tail)
        fate = self._fate(reference, readings)
        if fate and fate.path == os.path.join(self._names.own_folder, tail):
            # It was in the nested file's own folder, so a namesake outside that folder was not meant.
            longer_paths = [path for path in longer_paths if path.startswith(f"{self._names.own_folder}/")]
        if longer_paths and not self._has_only_moved_deeper(reference, fate, longer_paths):
            return None
        if fate:
            return self._path_that_went(reference, fate)
        return self._path_that_git_never_had(reference, readings)

    def _is_there(self, reference: Reference, readings: list[str]) -> bool:
        if any(map(self._repository.is_on_disk, readings)):
            return True
        if os.path.lexists(os.path.join(os.path.dirname(self._memory.file), reference.text)):
            return True
        return any(map(self._repository.is_out_of_sight, readings))

    def _fate(self, reference: Reference, readings: list[str]) -> Fate | None:
        """Return the fate of the former path that a name stood for, or None if git had none."""
        for path in readings:
            if self._past.has_gone(path):
                return self._past.fate(path)
        if reference.form == "link" or reference.text.startswith(("/", "../")):
            return None

        paths = self._longer_former_paths(reference)
        if not paths:
            return None
        fate = self._past.fate(paths[0])
        if len(paths) > 1 and fate.how == "renamed":  # Nothing says which of them was meant.
            return replace(fate, how="moved", successor="")
        return fate

    def _longer_former_paths(self, reference: Reference) -> list[str]:
        """Return the former paths that end in a name, and that its writer may have had in mind."""
        tail = tail_of(reference.text)
        paths = [path for path in self._past.former_paths(tail) if _FOREIGN_FOLDERS.isdisjoint(path.split("/"))]
        if reference.form == "guess" and "/" not in tail:  # A drawing of a folder shows the folder above too.
            paths = [path for path in paths if f"{Path(path).parent.name}/" in self._memory.text]
        commit_hash = self._commit_of(reference) if paths else None
        if not commit_hash:
            return paths
        there_at_the_time = [path for path in paths if self._past.existed_in(commit_hash, path)]
        if there_at_the_time:
            return there_at_the_time
        return [path for path in paths if self._past.includes(commit_hash, self._past.fate(path).left)]

    def _commit_of(self, reference: Reference) -> str | None:
        return self._past.commit_of_line(self._memory.file, reference.line.number)

    def _has_only_moved_deeper(self, reference: Reference, fate: Fate | None, longer_paths: list[str]) -> bool:
        """Return whether a path that was written in full is now only the end of paths that are newer than its line."""
        if fate is None or fate.path not in self._names.readings(reference.text):
            return False
        commit_hash = self._commit_of(reference)
        if not commit_hash or not self._past.existed_in(commit_hash, fate.path):
            return False
        return not any(self._past.existed_in(commit_hash, path) for path in longer_paths)

    def _path_that_went(self, reference: Reference, fate: Fate) -> DeadReference | None:
        if fate.how == "removed" and self._repository.ignores(fate.path):
            return None  # It only left git.
        message = _describe(reference.text, fate)
        successor = ""
        if fate.how == "renamed" and not is_illustration(reference, self._memory):
            successor = self._names.new_name(reference, fate.path, fate.successor)

        dead = self.gone(reference, fate, message, successor)
        if dead is None:
            return None
        doubt = ""
        if not dead.doubt:
            doubt = self._doubt_that_it_was_meant(reference, fate)
        if not doubt:
            doubt = self._doubt_from_new_place(reference, fate, successor)
        if doubt:
            return DeadReference(reference, message, doubt=doubt, fate=fate)
        return dead

    def _doubt_that_it_was_meant(self, reference: Reference, fate: Fate) -> str:
        """Return why the line may mean something other than the path that went, or ""."""
        if self._may_be_a_common_name(reference, fate):
            return _A_COMMON_NAME
        if fate.how == "removed" and self._is_named_in_code(reference):
            return _STILL_IN_CODE
        return ""

    def _doubt_from_new_place(self, reference: Reference, fate: Fate, new_name: str) -> str:
        """Return why the line may be right about where the path is now, or ""."""
        if not fate.successor:
            return ""
        if self._still_leads_there(reference, fate):
            return _A_SHORT_NAME
        if fate.path.startswith(f"{fate.successor}/"):
            return ""  # Its files only moved up a folder, and any path nearby names that folder.
        if names_new_place(reference.line.text, reference.text, new_name or fate.successor):
            return _NAMES_BOTH
        return ""

    def _is_named_in_code(self, reference: Reference) -> bool:
        """Return whether a string in the code ends in this file's name, as where a program makes or reads it."""
        name = tail_of(reference.text)
        if reference.form != "path" or reference.is_run or not Path(name).suffix:
            return False
        return self._repository.code_mentions(f'{name}"', f"{name}'")

    def _still_leads_there(self, reference: Reference, fate: Fate) -> bool:
        """Return whether a shortened path fits the new place too, as "game/map.ts" does "packages/game/src/map.ts"."""
        if fate.path in self._names.readings(reference.text):
            return False
        *folders, last_name = tail_of(reference.text).split("/")
        *new_folders, new_last_name = fate.successor.split("/")
        return last_name == new_last_name and set(folders) <= set(new_folders)

    def _may_be_a_common_name(self, reference: Reference, fate: Fate) -> bool:
        """Return whether a name with no folder may stand for any file of its kind, as in "name it `helpers.py`".

        It may if it is a folder's whose parent is not named, if files in several folders had it, or if the line has
        another such name that git never had.
        """
        name = reference.text
        if "/" in tail_of(name) or fate.path in self._names.readings(name):
            return False
        if name.endswith("/") and f"{Path(fate.path).parent.name}/" not in self._memory.text:
            return True
        fates = [self._past.fate(path) for path in self._past.former_paths(name)]
        if len({fate.ended for fate in fates}) > 1 or len(self._longer_former_paths(reference)) > 1:
            return True
        for other_name in _FILE_NAME.findall(reference.line.text):
            is_alike = Path(other_name).suffix == Path(name).suffix
            if is_alike and not self._repository.ending_in(other_name) and not self._past.former_paths(other_name):
                return True
        return False

    def _path_that_git_never_had(self, reference: Reference, readings: list[str]) -> DeadReference | None:
        name = reference.text
        tail = tail_of(name)
        if reference.form == "guess" or cue("generated").search(tail):
            return None
        twin = self._repository.twin(tail)
        likely_paths = self._paths_in_existing_folders(tail)
        is_link = reference.form == "link"
        if not (is_link or twin or likely_paths or self._would_be_in_project(name)):
            return None
        if not is_link and not twin and any(map(self._is_in_a_module, likely_paths)):
            return None
        if is_hedged(reference, self._memory):
            return None
        if any(map(self._repository.is_shared, readings)):
            return None  # Git tracks the file, so a sparse checkout has only left it out.
        if any(map(self._repository.ignores, likely_paths or readings)):
            return None

        message = f"`{name}` is not in the repository."
        if twin:
            message += f" There is `{twin}`."
        if is_link or self._is_missed_without_history(reference, likely_paths):
            return DeadReference(reference, message)
        return DeadReference(reference, message, doubt=_NEVER_THERE)

    def _is_missed_without_history(self, reference: Reference, likely_paths: list[str]) -> bool:
        """Return whether a file is plainly missing from a project that has no earlier commits to ask.

        Its folder has other files of its type, and no code names it, as code that makes it would.
        """
        if self._past.has_history or self._past.is_shallow or not is_plain_claim(reference, self._memory):
            return False
        for path in map(Path, likely_paths):
            if path.suffix and any((self._root / path.parent).glob(f"*{path.suffix}")):
                return not self._repository.code_mentions(path.name)
        return False

    def _paths_in_existing_folders(self, tail: str) -> list[str]:
        """Return where a path would be, in each folder that has the name of its parent."""
        parent, _, file_name = tail.rpartition("/")
        if not parent:
            return []
        return [f"{folder}/{file_name}" for folder in self._repository.ending_in(parent)]

    def _is_in_a_module(self, path: str) -> bool:
        """Return whether a path names a source file without its extension, or something in one: "app/db.probe"."""
        folder, _, name = path.rpartition("/")
        module, _, _ = name.partition(".")
        return bool(module) and any((self._root / folder).glob(f"{module}.*"))

    def _would_be_in_project(self, name: str) -> bool:
        """Return whether a path starts as this project's own paths do."""
        tail = tail_of(name)
        top_folder, slash, _ = tail.partition("/")
        if not slash:
            return False
        return bool(cue("usual").match(tail)) or name.startswith("./") or os.path.isdir(self._root / top_folder)
