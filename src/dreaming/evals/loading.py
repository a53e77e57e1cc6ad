"""Reading task files."""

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


def _bad_paths(task: Task) -> Iterator[str]:
    for name in (*task.files, *(check.path for check in task.checks)):
        path = PureWindowsPath(name)  # It knows both kinds of slash.
        if path.anchor or not path.parts or {"..", ".git"} & set(path.parts) or not name.isprintable():
            yield f'"{name}" is not a path inside the task\'s folder'
    for name in task.files:
        if name in MEMORY_FILES:
            yield f"{name} is where memory goes, so its rules belong under memory"
        if any(other.startswith(f"{name}/") for other in task.files):
            yield f'"{name}" is both a file and a folder'


def _faults(task: Task) -> Iterator[str]:
    if not re.fullmatch(r"\w[\w.-]{0,80}", task.id):
        yield "its id may hold only letters, digits, dots and dashes"
    yield from _bad_paths(task)
    for check in task.checks:
        if "regex" in check.kind and not (check.pattern and compiled(check.pattern)):
            yield f'the check "{check.id}" needs an RE2 pattern'
    if len({check.id for check in task.checks}) < len(task.checks):
        yield "two checks have one id"
    if not (task.memory or task.sessions or task.noise or task.project):
        yield "it has no memory, sessions, noise or project, so its arms would be the same"


def _task(path: Path, home: Path) -> Task:
    try:
        task = msgspec.convert(parse_toml(read_bytes(path) or b""), Task)
    except (ValueError, msgspec.ValidationError) as error:
        raise DreamingError(f"{path}: {str(error).replace('$.', '')}. Nothing was run. Correct the file.") from error
    task = replace(task, id=task.id or path.stem, project=task.project and str(expand(task.project, home, path.parent)))
    gone = [f"its project, {task.project}, is not a folder"] * bool(task.project and not Path(task.project).is_dir())
    if fault := next(iter([*_faults(task), *gone]), None):
        raise DreamingError(f"{path}: {fault}. Nothing was run. Correct the file.")
    return task


def tasks(rules: EvalSettings, more: Sequence[str], home: Path, base: Path) -> list[Task]:
    """Ours, then those of the settings' folders, which start at `base`, then `more`. A later id replaces an earlier."""
    places = [*[Path(__file__).with_name("tasks")] * rules.builtin, *(expand(each, home, base) for each in rules.tasks)]
    found: dict[str, Task] = {}
    for place in (*places, *map(Path, more)):
        if not place.exists():
            raise DreamingError(f"There are no tasks at {place}. Nothing was run. Check the path.")
        names = Draft().names(place) if place.is_dir() else ()
        files = [place / name for name in names if name.lower().endswith(".toml")] if place.is_dir() else [place]
        if names and not files:
            raise DreamingError(f"{place} has no .toml file. Nothing was run. Write each task as one.")
        found |= {task.id: task for task in (_task(file, home) for file in files)}
    return list(found.values())
