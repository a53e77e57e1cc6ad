"""Whether a project's checkout has a path or a command today."""

import os
import re
from functools import cached_property
from itertools import islice
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes
from dreaming.repository.history import git, split_listing
from dreaming.repository.path_index import PathIndex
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


class Repository:
    """One project's checkout. Git is asked only when an answer needs it, and the answer is kept.

    Paths are relative to the root, with forward slashes. A `tail` is a whole path, or the last parts of one.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._is_ignored: dict[str, bool] = {}  # By path.
        self._is_in_code: dict[tuple[str, ...], bool] = {}

    @cached_property
    def _git_listing(self) -> bytes | None:
        return git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")

    @property
    def uses_git(self) -> bool:
        """Whether the project is a git repository."""
        return self._git_listing is not None

    @cached_property
    def files(self) -> list[str]:
        """The files that git tracks or could track. Without git, the files that a walk finds."""
        if self._git_listing is None:
            return self._walk_files()
        return split_listing(self._git_listing)

    def _walk_files(self) -> list[str]:
        files = []
        for folder, _, names in islice(os.walk(self.root), _MAX_FOLDERS):
            relative_folder = Path(folder).relative_to(self.root)
            if ".git" in relative_folder.parts:
                continue
            for name in names:
                files.append((relative_folder / name).as_posix())
        return files

    @cached_property
    def _present_paths(self) -> PathIndex:
        return PathIndex(self.files)

    @cached_property
    def _branches(self) -> set[str]:
        if not self.uses_git:
            return set()
        listing = git(self.root, "for-each-ref", "--format=%(refname:short)") or b""
        return set(os.fsdecode(listing).split())

    @cached_property
    def _file_set(self) -> frozenset[str]:
        return frozenset(self.files)

    def is_shared(self, path: str) -> bool:
        """Return whether git tracks a file, or would, so that everyone with a clone has it."""
        return self.uses_git and path in self._file_set

    def is_out_of_sight(self, path: str) -> bool:
        """Return whether a path is in a submodule or behind a link, where this checkout may lack what others have."""
        folder = os.path.dirname(path)
        while folder and folder not in self._file_set:
            folder = os.path.dirname(folder)
        return bool(folder)

    @cached_property
    def _stems(self) -> frozenset[str]:
        stems: set[str] = set()
        for name in self._present_paths.names:
            stems.add(_stem(name))
        return frozenset(stems)

    def has_namesake(self, path: str) -> bool:
        """Return whether any file or folder has the last name of this path, whatever its extension."""
        return _stem(os.path.basename(path)) in self._stems

    def has_text(self, pattern: str, *path_patterns: str) -> bool:
        """Return whether a tracked file, of those that git's path patterns choose, matches an extended regex."""
        return git(self.root, "grep", "--quiet", "-I", "-E", "-e", pattern, "--", *path_patterns) is not None

    def code_mentions(self, *texts: str) -> bool:
        """Return whether any of these texts is in a tracked file other than Markdown."""
        if texts not in self._is_in_code:
            patterns = [f"-e{text}" for text in texts]
            matches = git(self.root, "grep", "--quiet", "-I", "-F", *patterns, "--", ":!*.md", ":!*.mdc")
            self._is_in_code[texts] = matches is not None
        return self._is_in_code[texts]

    def is_on_disk(self, path: str) -> bool:
        """Return whether there is a file, a folder or a link at this path."""
        return os.path.lexists(os.path.join(self.root, path))

    def is_branch(self, name: str) -> bool:
        """Return whether git has a branch, or another ref, of this name."""
        return name in self._branches

    def ending_in(self, tail: str) -> list[str]:
        """Return the sorted files and folders that exist and whose paths end in `tail`."""
        return [path for path in self._present_paths.ending_in(tail) if self.is_on_disk(path)]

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
        if not self.uses_git:
            return False
        if path not in self._is_ignored:
            # A pattern for a folder matches only a path that ends in a slash.
            matches = git(self.root, "check-ignore", "--no-index", "--", path, f"{path}/")
            self._is_ignored[path] = matches is not None
        return self._is_ignored[path]

    def has_path(self, path: str) -> bool | None:
        """Return whether a path exists, from the root or as the end of a longer path, or None if we cannot tell."""
        name = path.replace("\\", "/").removeprefix("./").rstrip("/")
        is_outside = name.startswith(("/", "~")) or ".." in name.split("/")
        if not name or is_outside or re.search(_NOT_A_LITERAL_PATH, name):
            return None
        if os.path.exists(self.root / name) or self.ending_in(name):
            return True
        # Otherwise it may as well be a branch, a host, a product or a file that a build makes.
        if self._looks_like_project_path(name) and not self.ignores(name):
            return False
        return None

    def _looks_like_project_path(self, name: str) -> bool:
        top_folder, slash, _ = name.partition("/")
        if not slash:
            return False
        if os.path.isdir(self.root / top_folder):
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
            if os.path.exists(self.root / folder / task.name.replace(":", "/")):
                return True
        if any(re.search(task.declaration, text) for text in texts):
            return True
        if task.may_be_a_file or not texts:
            return None
        if any(re.search(task.runner.open_ended, text) for text in texts):
            return None
        return False

    def task_files(self, task: Task) -> list[str]:
        """Return every file that may list a task, at any depth: it may belong to a package further down."""
        paths = []
        for name in task.runner.files:
            paths += self.ending_in(name)
        return paths

    def _read_task_files(self, task: Task) -> list[str]:
        texts = []
        for path in self.task_files(task):
            data = read_bytes(self.root / path)
            if data:
                texts.append(decode(data))
        return texts


def _stem(name: str) -> str:
    return os.path.splitext(name)[0].lower()
