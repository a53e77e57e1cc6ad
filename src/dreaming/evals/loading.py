"""Finds task files, reads them, and refuses a task that could not be run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import msgspec
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, expand, parse_toml, read_bytes
from dreaming.records.evals import EvalSettings, Task
from dreaming.records.trigger_matching import compiled

MEMORY_FILES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")

_BUILTIN_FOLDER = Path(__file__).with_name("tasks")

# An id that is safe as the name of a folder, as in "uplift-changelog".
_TASK_ID = re.compile(r"\w[\w.-]{0,80}")


def load_tasks(settings: EvalSettings, more_paths: Sequence[str], home: Path, base: Path) -> list[Task]:
    """Return our own tasks, then those in the settings' folders, then those in the files and folders of `more_paths`.

    A relative folder in the settings starts at `base`. A task replaces an earlier one with the same id.
    """
    paths = []
    if settings.builtin:
        paths.append(_BUILTIN_FOLDER)
    for folder in settings.tasks:
        paths.append(expand(folder, home, base))
    for name in more_paths:
        paths.append(Path(name))

    task_by_id = {}
    for path in paths:
        for file in _task_files(path):
            task = _read_task(file, home)
            task_by_id[task.id] = task
    return list(task_by_id.values())


def _task_files(path: Path) -> list[Path]:
    """Return the TOML files in a folder, or the one file at this path."""
    if not path.exists():
        raise DreamingError(f"There are no tasks at {path}. Nothing was run. Check the path.")
    if not path.is_dir():
        return [path]
    names = Draft().names(path)
    files = [path / name for name in names if name.lower().endswith(".toml")]
    if names and not files:
        raise DreamingError(f"{path} has no .toml file. Nothing was run. Write each task as one.")
    return files


def _read_task(path: Path, home: Path) -> Task:
    try:
        task = msgspec.convert(parse_toml(read_bytes(path) or b""), Task)
    except (ValueError, msgspec.ValidationError) as error:
        cause = str(error).replace("$.", "")  # msgspec puts this before the name of a key.
        raise DreamingError(f"{path}: {cause}. Nothing was run. Correct the file.") from error

    if not task.id:
        task = replace(task, id=path.stem)
    if task.project:
        task = replace(task, project=str(expand(task.project, home, path.parent)))
    faults = list(_faults(task))
    if faults:
        raise DreamingError(f"{path}: {faults[0]}. Nothing was run. Correct the file.")
    return task


def _faults(task: Task) -> Iterator[str]:
    """Yield each reason why a task cannot be run."""
    if not _TASK_ID.fullmatch(task.id):
        yield "its id may hold only letters, digits, dots and dashes"
    yield from _faults_in_paths(task)
    for check in task.checks:
        needs_pattern = check.kind in ("regex", "not_regex")
        if needs_pattern and (not check.pattern or compiled(check.pattern) is None):
            yield f'the check "{check.id}" needs an RE2 pattern'
    check_ids = {check.id for check in task.checks}
    if len(check_ids) < len(task.checks):
        yield "two checks have one id"
    if not (task.memory or task.sessions or task.noise or task.project):
        yield "it has no memory, sessions, noise or project, so its arms would be the same"
    if task.project and not Path(task.project).is_dir():
        yield f"its project, {task.project}, is not a folder"


def _faults_in_paths(task: Task) -> Iterator[str]:
    checked_paths = [check.path for check in task.checks]
    for name in (*task.files, *checked_paths):
        if not _is_inside_the_folder(name):
            yield f'"{name}" is not a path inside the task\'s folder'
    for name in task.files:
        if name in MEMORY_FILES:
            yield f"{name} is where memory goes, so its rules belong under memory"
        if any(file.startswith(f"{name}/") for file in task.files):
            yield f'"{name}" is both a file and a folder'


def _is_inside_the_folder(name: str) -> bool:
    path = PureWindowsPath(name)  # It knows both kinds of slash.
    if path.anchor or not path.parts or not name.isprintable():
        return False
    return ".." not in path.parts and ".git" not in path.parts
