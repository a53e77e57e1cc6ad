"""What a project's checkout has today. None means that it cannot tell."""

import os
import re
import subprocess
from functools import cached_property
from itertools import islice
from pathlib import Path

import msgspec

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes

_MOST_FOLDERS = 5000  # Walked where there is no git.
_RECIPE = r"(?m)^(?:[\w./:-]+ )*?@?{name}(?: [^:=\n]*)?:(?!=)"

# How a task is called; the files that list such tasks; how one is declared; what means that the list is not whole.
_RUNNERS = (
    (
        r"make ([\w./-]+)",
        ("Makefile", "makefile", "GNUmakefile"),
        _RECIPE,
        r"(?m)^-?include |^[^\t#=\n]*[%$][^=\n]*:(?!=)",
    ),
    (r"just ([\w-]+)", ("justfile", "Justfile", ".justfile"), _RECIPE, r"(?m)^(?:import|mod|alias)\b"),
    (
        r"mise run ([\w:.-]+)",
        ("mise.toml", ".mise.toml"),
        r"""(?m)^(?:\[tasks\.["']?{name}["']?\]|["']?{name}["']? *=)""",
        r"(?m)^\[task_config\]|^alias\b",
    ),
)
_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun) run ([\w:.-]+)")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")


class _Package(msgspec.Struct):
    scripts: dict[str, object] = {}


def git(folder: str | Path, *words: str) -> bytes | None:
    """The output of a git command that only reads, or None if it fails. A clone's own monitor is never started."""
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *words]
    try:
        result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=10)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if result.returncode else result.stdout


class Repository:
    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def _files(self) -> list[str]:
        if (listed := git(self._root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")) is not None:
            return [f"/{name}" for name in os.fsdecode(listed).split("\0") if name]
        walked = islice(os.walk(self._root), _MOST_FOLDERS)
        return [
            f"/{Path(folder, name).relative_to(self._root).as_posix()}" for folder, _, names in walked for name in names
        ]

    def _texts(self, names: tuple[str, ...]) -> list[str] | None:
        """Every file of these names, since a task may belong to a package further down."""
        try:
            found = [read_bytes(self._root / file[1:]) for file in self._files if file.rpartition("/")[2] in names]
        except DreamingError:
            return None
        return [decode(data) for data in found if data] or None

    def has_path(self, path: str) -> bool | None:
        """From the root, or as the end of a longer path."""
        name = path.replace("\\", "/").removeprefix("./").rstrip("/")
        if not name or name.startswith(("/", "~")) or ".." in name.split("/") or re.search(r"[*{}@]", name):
            return None
        if os.path.exists(self._root / name):
            return True
        if any(f"/{name}/" in f"{file}/" and os.path.exists(self._root / file[1:]) for file in self._files):
            return True
        # Otherwise it may as well be a branch, a host, a product or a file that a build makes.
        top, slash, _ = name.partition("/")
        a_file = "." not in top and re.search(r"\.[a-z]{1,5}$", name) and self._files
        ours = slash and (os.path.isdir(self._root / top) or a_file)
        return False if ours and git(self._root, "check-ignore", "-q", "--", name) is None else None

    def has_command(self, command: str) -> bool | None:
        """A script of the project's, or a task of make, just, mise or a package.json."""
        if script := _SCRIPT.match(command):
            try:
                packages = [msgspec.json.decode(text, type=_Package) for text in self._texts(("package.json",)) or ()]
            except (msgspec.MsgspecError, RecursionError):
                return None
            return any(script[1] in package.scripts for package in packages) if packages else None
        for call, names, declared, open_ended in _RUNNERS:
            if (task := re.match(call, command)) and not task[1].startswith("-") and (texts := self._texts(names)):
                if any(re.search(declared.format(name=re.escape(task[1])), text) for text in texts):
                    return True
                folders = command.startswith("mise") and any(os.path.isdir(self._root / each) for each in _MISE_FOLDERS)
                return None if folders or any(re.search(open_ended, text) for text in texts) else False
        program = command.partition(" ")[0]
        return self.has_path(program) if "/" in program else None
