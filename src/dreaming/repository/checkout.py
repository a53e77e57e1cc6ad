"""Whether a project's checkout has a path or a command today and, if not, what became of it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes
from dreaming.repository import history
from dreaming.repository.history import Fate, git
from dreaming.repository.task_runners import Task, parse_task

_MAX_FOLDERS = 5000  # Walked where there is no git.

# Each group holds the extensions that one format goes by.
_EQUIVALENT_EXTENSIONS = (
    {"yml", "yaml"},
    {"js", "mjs", "cjs", "ts", "mts"},
    {"jsx", "tsx"},
    {"json", "jsonc"},
    {"htm", "html"},
)

# A character of a glob, a template or a package's name, as in "src/*.py", "{name}.md" or "@scope/tool".
_NOT_A_LITERAL_PATH = r"[*{}@]"
# An extension at the end of a name, such as ".py".
_FILE_EXTENSION = r"\.[a-z]{1,5}$"


class _PathIndex:
    """Some files, and the folders that hold them, looked up by how their paths end."""

    def __init__(self, files: Iterable[str]) -> None:
        self._paths_by_name: defaultdict[str, set[str]] = defaultdict(set)
        for file in files:
            self._add_with_folders(file)

    def _add_with_folders(self, path: str) -> None:
        while path:
            folder, _, name = path.rpartition("/")
            namesakes = self._paths_by_name[name]
            if path in namesakes:
                return  # So the folders above it are there too.
            namesakes.add(path)
            path = folder

    def ending_in(self, tail: str) -> list[str]:
        """Return the sorted paths whose last parts are those of `tail`."""
        _, _, name = tail.rpartition("/")
        namesakes = self._paths_by_name.get(name, ())
        return sorted(path for path in namesakes if f"/{path}".endswith(f"/{tail}"))


class Repository:
    """One project's checkout. Git is asked only when an answer needs it, and the answer is kept.

    Paths are relative to the root, with forward slashes. A `tail` is a whole path, or the last parts of one.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._is_ignored: dict[str, bool] = {}  # By path.
        self._task_fates: dict[str, Fate | None] = {}  # By command.
        self.limits = ""  # For the user: what could not be found out.

    # What is there today.

    @cached_property
    def _git_listing(self) -> bytes | None:
        return git(self._root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")

    @property
    def _uses_git(self) -> bool:
        return self._git_listing is not None

    @cached_property
    def files(self) -> list[str]:
        """The files that git tracks or could track. Without git, the files that a walk finds."""
        if self._git_listing is None:
            return self._walk_files()
        names = os.fsdecode(self._git_listing).split("\0")
        return [name for name in names if name]

    def _walk_files(self) -> list[str]:
        files = []
        for folder, _, names in islice(os.walk(self._root), _MAX_FOLDERS):
            relative_folder = Path(folder).relative_to(self._root)
            if ".git" in relative_folder.parts:
                continue
            for name in names:
                files.append((relative_folder / name).as_posix())
        return files

    @cached_property
    def _present_paths(self) -> _PathIndex:
        return _PathIndex(self.files)

    @cached_property
    def _branches(self) -> set[str]:
        if not self._uses_git:
            return set()
        listing = git(self._root, "for-each-ref", "--format=%(refname:short)") or b""
        return set(os.fsdecode(listing).split())

    def _is_on_disk(self, path: str) -> bool:
        return os.path.lexists(self._root / path)

    def is_branch(self, name: str) -> bool:
        """Return whether git has a branch, or another ref, of this name."""
        return name in self._branches

    def ending_in(self, tail: str) -> list[str]:
        """Return the sorted files and folders that exist and whose paths end in `tail`."""
        return [path for path in self._present_paths.ending_in(tail) if self._is_on_disk(path)]

    def twin(self, path: str) -> str:
        """Return the path with another spelling of its extension (.yaml for .yml) if that exists, or else ""."""
        stem, _, extension = path.rpartition(".")
        for extensions in _EQUIVALENT_EXTENSIONS:
            if extension not in extensions:
                continue
            for spelling in sorted(extensions):
                candidate = f"{stem}.{spelling}"
                if self.ending_in(candidate):
                    return candidate
        return ""

    def ignores(self, path: str) -> bool:
        """Return whether git would ignore a file or a folder at this path."""
        if not self._uses_git:
            return False
        if path not in self._is_ignored:
            # A pattern for a folder matches only a path that ends in a slash.
            matches = git(self._root, "check-ignore", "--no-index", "--", path, f"{path}/")
            self._is_ignored[path] = matches is not None
        return self._is_ignored[path]

    def has_path(self, path: str) -> bool | None:
        """Return whether a path exists, from the root or as the end of a longer path, or None if we cannot tell."""
        name = path.replace("\\", "/").removeprefix("./").rstrip("/")
        is_outside = name.startswith(("/", "~")) or ".." in name.split("/")
        if not name or is_outside or re.search(_NOT_A_LITERAL_PATH, name):
            return None
        if os.path.exists(self._root / name) or self.ending_in(name):
            return True
        # Otherwise it may as well be a branch, a host, a product or a file that a build makes.
        if self._looks_like_project_path(name) and not self.ignores(name):
            return False
        return None

    def _looks_like_project_path(self, name: str) -> bool:
        top_folder, slash, _ = name.partition("/")
        if not slash:
            return False
        if os.path.isdir(self._root / top_folder):
            return True
        may_be_a_host = "." in top_folder
        if may_be_a_host or not self.files:
            return False
        return re.search(_FILE_EXTENSION, name) is not None

    def has_command(self, command: str) -> bool | None:
        """Return whether the project has what a command runs, or None if we cannot tell.

        That is a script of the project's, or a task of make, just, mise or a package.json.
        """
        task = parse_task(command)
        if task is not None:
            return self._has_task(task)
        program, _, _ = command.partition(" ")
        if "/" in program:
            return self.has_path(program)
        return None

    def _has_task(self, task: Task) -> bool | None:
        try:
            texts = self._read_task_files(task)
        except DreamingError:
            return None
        for folder in task.runner.task_folders:
            if os.path.exists(self._root / folder / task.name.replace(":", "/")):
                return True
        if any(re.search(task.declaration, text) for text in texts):
            return True
        if task.may_be_a_file or not texts:
            return None
        if any(re.search(task.runner.open_ended, text) for text in texts):
            return None
        return False

    def _task_files(self, task: Task) -> list[str]:
        """Return every file that may list a task, at any depth: it may belong to a package further down."""
        paths = []
        for name in task.runner.files:
            paths += self.ending_in(name)
        return paths

    def _read_task_files(self, task: Task) -> list[str]:
        texts = []
        for path in self._task_files(task):
            data = read_bytes(self._root / path)
            if data:
                texts.append(decode(data))
        return texts

    # What was there before.

    @cached_property
    def has_history(self) -> bool:
        """Whether there is more than one commit, so that a file that git never saw was probably never here."""
        commits = git(self._root, "rev-list", "-n2", "HEAD", "--", ".") or b""
        return len(commits.split()) > 1

    @cached_property
    def _file_fates(self) -> dict[str, Fate]:
        if self._uses_git:
            fates = history.file_fates(self._root)
            if fates is not None:
                return fates
        self.limits = "Git gave no history, so nothing is dated and no rename is known."
        return {}

    @cached_property
    def _former_paths(self) -> _PathIndex:
        return _PathIndex(self._file_fates)

    def fate(self, tail: str) -> Fate | None:
        """Return how a file or a folder was removed or renamed, or None if git knows of no such thing.

        It has a successor only if that is certain, and still there.
        """
        paths = self._former_paths.ending_in(tail)
        if not paths:
            return None
        path = tail if tail in paths else paths[0]
        fate = self._file_fates.get(path) or self._folder_fate(path)
        successor = self._follow_renames(fate.successor)
        is_certain = path == tail or len(paths) == 1
        if is_certain and successor and self._is_on_disk(successor):
            return replace(fate, successor=successor)
        return replace(fate, successor="")

    def _folder_fate(self, folder: str) -> Fate:
        prefix = f"{folder}/"
        fates_of_files = [fate for path, fate in self._file_fates.items() if path.startswith(prefix)]
        return history.folder_fate(folder, fates_of_files)

    def _follow_renames(self, path: str) -> str:
        """Return the last name of a file that may have moved again, or "" if it was then removed."""
        fates = self._file_fates
        for _ in range(len(fates)):  # Bounded, because renames can go round in a circle.
            if path not in fates or self._is_on_disk(path):
                break
            path = fates[path].successor
        return path

    def task_fate(self, command: str) -> Fate | None:
        """Return how the task that a command runs was removed or renamed, or None if git does not say.

        It has a successor only if that is still there.
        """
        if command not in self._task_fates:
            self._task_fates[command] = self._find_task_fate(command)
        return self._task_fates[command]

    def _find_task_fate(self, command: str) -> Fate | None:
        task = parse_task(command)
        if task is None or not self._uses_git:
            return None
        fate = history.task_fate(self._root, task.name, self._task_files(task), task.declaration)
        if fate is None or not fate.successor:
            return fate
        if self.has_command(command.replace(task.name, fate.successor)):
            return fate
        return replace(fate, successor="")
