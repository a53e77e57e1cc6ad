"""What became of a file, a folder or a task, and whether a line that names it was written before that."""

import os
from collections import Counter
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct

from dreaming.repository import history
from dreaming.repository.checkout import Repository
from dreaming.repository.history import Commit, Rename, git
from dreaming.repository.path_index import PathIndex
from dreaming.repository.task_runners import parse_task

# In percent. Below this, a file under another name may be one part of a file that was split.
_MIN_SIMILARITY_OF_A_RENAME = 80
_MAX_MOVES = 20  # That are followed. Renames can go round in a circle.


class Fate(Struct, frozen=True):
    """How a file, a folder or a task went."""

    path: str  # For a task, its name.
    left: Commit  # In which it stopped being at `path`.
    # "renamed" is certain. What has "moved" may also have been split up, or joined with something else.
    how: Literal["removed", "renamed", "moved"]
    ended: Commit  # In which it last moved, or was removed for good. With no further move, the same as `left`.
    successor: str = ""  # Where it is today, if it is in one place.


class _Step(Struct, frozen=True):
    """What one commit did to a path."""

    commit: Commit
    how: Literal["removed", "renamed", "moved"]
    new_path: str = ""


class Past:
    """One checkout's history. Git is asked only when an answer needs it, and the answer is kept."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._root = repository.root
        self._renames: dict[Commit, dict[str, Rename]] = {}
        self._task_fates: dict[str, Fate | None] = {}  # By command.
        self._blames: dict[str, dict[int, str]] = {}  # By file.
        self._later_commits: dict[str, bytes] = {}  # By the hash of a commit.
        self._existed: dict[str, bool] = {}  # By "COMMIT:./PATH".

    @cached_property
    def has_history(self) -> bool:
        """Whether there is more than one commit, so that a file that git never saw was probably never here."""
        commits = git(self._root, "rev-list", "-n2", "HEAD", "--", ".") or b""
        return len(commits.split()) > 1

    @cached_property
    def is_shallow(self) -> bool:
        """Whether the clone was made without its earlier commits, as is usual in CI."""
        answer = git(self._root, "rev-parse", "--is-shallow-repository") or b""
        return answer.strip() == b"true"

    # Files and folders

    @cached_property
    def _removals(self) -> dict[str, Commit] | None:
        if not self._repository.uses_git:
            return None
        return history.removals(self._root)

    @property
    def is_known(self) -> bool:
        """Whether git gave a log."""
        return self._removals is not None

    @cached_property
    def _former_paths(self) -> PathIndex:
        return PathIndex(self._removals or {})

    def former_paths(self, tail: str) -> list[str]:
        """Return the sorted files and folders that have gone, and whose paths end in `tail`."""
        paths = self._former_paths.ending_in(tail)
        return [path for path in paths if not self._repository.is_on_disk(path)]

    def has_gone(self, path: str) -> bool:
        """Return whether there was a file or a folder at this whole path, and there is none now."""
        return path in self.former_paths(path)

    def fate(self, path: str) -> Fate:
        """Return what became of one of the `former_paths`, through all its moves."""
        first_step = self._last_step(path)
        how = first_step.how
        step = first_step
        for _ in range(_MAX_MOVES):
            if step.new_path and self._repository.is_on_disk(step.new_path):
                return Fate(path, first_step.commit, how, ended=step.commit, successor=step.new_path)
            if not self.has_gone(step.new_path):
                break
            step = self._last_step(step.new_path)
            if step.how == "moved":
                how = "moved"
        if step.how == "removed":
            return Fate(path, first_step.commit, "removed", ended=step.commit)
        return Fate(path, first_step.commit, "moved", ended=first_step.commit)

    def _renames_in(self, commit: Commit) -> dict[str, Rename]:
        if commit not in self._renames:
            self._renames[commit] = history.renames(self._root, commit)
        return self._renames[commit]

    def _last_step(self, path: str) -> _Step:
        commit = (self._removals or {}).get(path)
        if commit is None:
            return self._last_step_of_folder(path)
        rename = self._renames_in(commit).get(path)
        if rename is None:
            return _Step(commit, "removed")
        keeps_its_name = PurePosixPath(rename.new_path).name == PurePosixPath(path).name
        if keeps_its_name or rename.similarity >= _MIN_SIMILARITY_OF_A_RENAME:
            return _Step(commit, "renamed", rename.new_path)
        return _Step(commit, "moved", rename.new_path)

    def _last_step_of_folder(self, folder: str) -> _Step:
        """Return what the commit that emptied a folder did.

        It renamed the folder if it moved files to just one new folder, under the same names, and those were most of the
        files that ever left.
        """
        removals = self._removals or {}
        files = [path for path in removals if path.startswith(f"{folder}/")]
        commit = removals[files[0]]
        last_files = [path for path in files if removals[path] == commit]
        renames = self._renames_in(commit)
        moved_files = [path for path in last_files if path in renames]
        if not moved_files:
            return _Step(commit, "removed")

        destinations: Counter[str] = Counter()
        for path in moved_files:
            path_in_folder = path.removeprefix(folder)
            if renames[path].new_path.endswith(path_in_folder):
                destinations[renames[path].new_path.removesuffix(path_in_folder)] += 1
        for destination, file_count in destinations.items():
            if file_count > len(last_files) / 2:
                commit_before = f"{commit.hash}^" if commit.hash else "HEAD"
                is_whole = file_count == len(moved_files) and file_count > len(files) / 2
                is_a_rename = is_whole and not self.existed_in(commit_before, destination)
                return _Step(commit, "renamed" if is_a_rename else "moved", destination)
        return _Step(commit, "moved")

    def existed_in(self, commit_hash: str, path: str) -> bool:
        """Return whether a commit has a file or a folder at this path."""
        name = f"{commit_hash}:./{path}"
        if name not in self._existed:
            self._existed[name] = git(self._root, "rev-parse", "--verify", "--quiet", name) is not None
        return self._existed[name]

    # Tasks

    def task_fate(self, command: str) -> Fate | None:
        """Return how the task that a command runs was removed or renamed, or None if git does not say."""
        if command not in self._task_fates:
            self._task_fates[command] = self._find_task_fate(command)
        return self._task_fates[command]

    def _find_task_fate(self, command: str) -> Fate | None:
        task = parse_task(command)
        if task is None or not self._repository.uses_git:
            return None
        removal = history.task_removal(self._root, task.name, self._repository.task_files(task), task.declaration)
        if removal is None:
            return None
        if removal.new_name and self._repository.has_command(command.replace(task.name, removal.new_name)):
            return Fate(task.name, removal.commit, "renamed", ended=removal.commit, successor=removal.new_name)
        return Fate(task.name, removal.commit, "removed", ended=removal.commit)

    # Lines

    def commit_of_line(self, file: str, line: int) -> str | None:
        """Return the hash of the commit that wrote a line as it stands.

        That is "" for a line that is not committed yet, and None if the file is in none of this repository's commits.
        """
        if file not in self._blames:
            self._blames[file] = self._blame(Path(os.path.realpath(file)))
        return self._blames[file].get(line)

    def _blame(self, path: Path) -> dict[int, str]:
        if not path.is_relative_to(os.path.realpath(self._root)):
            return {}
        origins = history.blame(self._root, str(path), follow_moves=True)
        return {line: origin.hash for line, origin in origins.items()}

    def includes(self, commit_hash: str, earlier: Commit) -> bool:
        """Return whether a commit is the earlier one, or was made on top of it."""
        return bool(earlier.hash) and earlier.hash.encode() not in self._commits_since(commit_hash)

    def _commits_since(self, commit_hash: str) -> bytes:
        """Return the hashes of the checkout's commits that another commit does not include, one to a line."""
        if commit_hash not in self._later_commits:
            self._later_commits[commit_hash] = git(self._root, "rev-list", f"{commit_hash}..HEAD") or b""
        return self._later_commits[commit_hash]
