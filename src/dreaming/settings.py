"""What a command was asked to do.

Settings come from the user's file, then the project's file, then the caller's options. A later source wins.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta, Struct

from dreaming.errors import DreamingError
from dreaming.files import parse_toml, read_bytes, real
from dreaming.records.auto_settings import AutoSettings, Mode
from dreaming.records.calls import Caps, ModelProfile
from dreaming.records.evals import EvalSettings

PROJECT_FILE = ".dreaming.toml"
CHECKS_KEY = "check"  # In that file. `pipeline/project_checks.py` reads it.

# The options that replace the setting of the same name.
_OVERRIDING_OPTIONS = ("model", "reduce_model", "episodes", "mode", "budget")
# A project's file comes with a clone, so it is trusted with these settings only.
_PROJECT_KEYS = ("stores", "mirror", "max_lessons", "ignore")

# A number of hours, days or weeks, such as "14d".
_AGE = r"(\d+)([hdw])"
_HOURS_IN_UNIT = {"h": 1, "d": 24, "w": 7 * 24}


class Options(Struct, frozen=True, kw_only=True):
    """The common options of the commands. Whatever is left out comes from the settings, or is discovered."""

    project: str | Path | None = None
    all_projects: bool = False
    transcripts: Sequence[str | Path] = ()
    stores: Sequence[str] = ()  # Each as FORMAT:PATH.
    # An ISO date or time, or an age such as "14d", or "last" for the last dream.
    since: str | None = None
    model: str | None = None
    mode: str | None = None
    budget: int | None = None
    reduce_model: str | None = None
    episodes: bool | None = None
    # Dream even on a store that is switched off, is too small, or was only just dreamed on.
    force: bool = False
    record: str | Path | None = None  # A folder in which to record the model's answers.
    workers: int = 1  # How many processes read transcripts.
    # The address of a Dask scheduler, whose workers then read the transcripts.
    executor: str | None = None
    # Used in place of the process's own environment, HOME included.
    environ: Mapping[str, str] | None = None
    # Called at once when an interrupted write has been rolled back.
    warn: Callable[[str], None] | None = None
    # Called with the estimate before a model is asked, and again after each call.
    notify: Callable[[str], None] | None = None
    # Called with the bytes read so far and the bytes to read in all.
    progress: Callable[[int, int], None] | None = None
    # In a tree, tidy only the levels from the project up to the top, and leave those beside them alone.
    nap: bool = False
    leave_out: Sequence[str] = ()  # The roots of projects that a run over all projects passes over.


class Settings(Struct, frozen=True):
    """Everything that a settings file can set, with the defaults."""

    # The first store takes new lessons. Relative paths start at the project.
    stores: tuple[str, ...] = ()
    # Whether all the instruction files among `stores` get what one of them gets.
    mirror: bool = False
    # Read in place of the agents' own folders.
    transcripts: tuple[str, ...] = ()
    # By a folder in which sessions ran, such as a project's old path or its path on Windows, the folder that it is now.
    folders: dict[str, str] = {}
    model: str = "local"
    # The model that compares new lessons with memory. If empty, `model` does that too.
    reduce_model: str = ""
    # Keyed by the name that --model takes, or by the part before its colon.
    models: dict[str, ModelProfile] = {}
    caps: Caps = Caps()
    # Whether whole stretches of sessions are evidence too.
    episodes: bool = False
    # The hosts from which a page that a model names may be read.
    fetch_hosts: tuple[str, ...] = ()
    # If empty, it is `propose`, unless a store's own setting says otherwise.
    mode: str = ""
    auto: AutoSettings = AutoSettings()
    eval: EvalSettings = EvalSettings()
    # The most tokens of evidence in one request.
    budget: Annotated[int, Meta(ge=3000)] = 57_000
    # The most new changes in one run, for one project.
    max_lessons: Annotated[int, Meta(ge=0, le=20)] = 20
    # Findings to leave out, each named by an id, a kind, or KIND:GLOB.
    ignore: tuple[str, ...] = ()
    # Whether to use the `semantic` extra, or the folder of its model.
    semantic: bool | str = True
    # The most tokens of memories that a hook shows as a session starts.
    start_tokens: Annotated[int, Meta(ge=0, le=2000)] = 1000
    # The most tokens that one file may load into every session.
    file_tokens: Annotated[int, Meta(ge=0)] = 5000
    # The most tokens that all such files may load together.
    total_tokens: Annotated[int, Meta(ge=0)] = 10_000
    # Whether a model reads every note of every store. If false, it does so only where the store's own system would.
    curate_all: bool = False
    # From this likeness, a lesson is compared with what is loaded already. Above 1, none is.
    prefilter_threshold: Annotated[float, Meta(ge=0)] = 0.35
    # From this likeness to an error, a lesson that stands on nothing else only restates the error. Above 1, none does.
    friction_threshold: Annotated[float, Meta(ge=0)] = 0.35


def load(user_file: Path, root: Path | None, options: Options) -> Settings:
    """Return the settings in force for the project at `root`, or for no project if that is None."""
    values = _read_file(user_file)
    if root is not None:
        values.update(_read_project_file(root, user_file))
    for key in _OVERRIDING_OPTIONS:
        value = getattr(options, key)
        if value is not None:
            values[key] = value

    # The files have been checked already, so any fault from here on is in an option.
    try:
        settings = msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "--")  # msgspec writes a field as "$.budget".
        raise DreamingError(f"{problem}. Correct the option.") from error
    _check_mode(settings.mode, "--mode")
    return settings


def is_set(user_file: Path, key: str) -> bool:
    """Return whether the user's own file gives a value for a key, even the default one."""
    return key in _read_file(user_file)


def parse_time(text: str, name: str, now: datetime | None = None) -> datetime:
    """Parse an ISO date or time, which is in UTC unless it says otherwise, and return it in UTC.

    Given `now`, an age in hours, days or weeks is accepted too. `name` is what an error calls the value.
    """
    try:
        if now is not None:
            age = re.fullmatch(_AGE, text)
            if age:
                number, unit = age.groups()
                return now - timedelta(hours=int(number) * _HOURS_IN_UNIT[unit])
        parsed = datetime.fromisoformat(text)
        if parsed.tzinfo is None:
            return parsed.replace(tzinfo=UTC)
        return parsed.astimezone(UTC)
    except (ValueError, OverflowError) as error:
        examples = "2026-03-01 or 2026-03-01T22:00:00Z"
        if now is not None:
            examples += ", or an age such as 14d"
        raise DreamingError(f'{name} is "{text}", which is not a time. Write it as {examples}.') from error


def _read_file(path: Path, elsewhere: Sequence[str] = ()) -> dict[str, object]:
    """Return the checked values in a settings file, if it exists, less the keys that are read `elsewhere`."""
    data = read_bytes(path)
    if not data:
        return {}
    try:
        values = {key: value for key, value in parse_toml(data).items() if key not in elsewhere}
        if CHECKS_KEY in values:
            raise ValueError(f"a [[{CHECKS_KEY}]] belongs in a project's {PROJECT_FILE}")
        _check_keys(values, Settings, prefix="", path=path)
        settings = msgspec.convert(values, Settings)
        _check_mode(settings.mode, str(path))
    except (ValueError, msgspec.ValidationError) as error:
        problem = str(error).replace("$.", "")  # msgspec writes a field as "$.caps.day".
        raise DreamingError(f"{path}: {problem}. Nothing was done. Correct the file.") from error
    return values


def _read_project_file(root: Path, user_file: Path) -> dict[str, object]:
    """Return the values in a project's settings file, and refuse any that a clone is not trusted with."""
    path = root / PROJECT_FILE
    values = _read_file(path, elsewhere=(CHECKS_KEY,))
    for key in values:
        if key not in _PROJECT_KEYS:
            raise DreamingError(f'{path} may not set "{key}". Nothing was done. Move that line to {user_file}.')
    for store in msgspec.convert(values, Settings).stores:
        if not _is_inside_project(store, root):
            raise DreamingError(
                f'{path} names a store outside the project: "{store}". Remove it, or pass it as --store.'
            )
    return values


def _is_inside_project(store: str, root: Path) -> bool:
    """Return whether a store, given as FORMAT:PATH, is under the project's root and outside `.git`."""
    _, _, location = store.partition(":")
    target = Path(real(root / location.replace("\0", "")))  # The system cannot resolve a path with a NUL.
    if location.startswith("~") or not target.is_relative_to(root):
        return False
    return ".git" not in target.relative_to(root).parts


def _check_mode(mode: str, source: str) -> None:
    """Raise an error for an unknown mode. `source` is the file or the option that gave it."""
    modes = get_args(Mode)
    if mode and mode not in modes:
        raise DreamingError(
            f'{source}: "{mode}" is not a mode. Nothing was done. Did you mean "{_closest_word(mode, modes)}"? '
            f"The modes are {', '.join(modes)}."
        )


def _check_keys(values: object, expected_type: object, *, prefix: str, path: Path) -> None:
    """Raise an error for the first unknown key in a table, or in a table inside it.

    `prefix` is the table's dotted name, such as "caps.". Types are left for msgspec to check.
    """
    if not isinstance(values, dict):
        return
    if get_origin(expected_type) is dict:  # Any key will do, as under [models].
        _, value_type = get_args(expected_type)
        for key, value in values.items():
            _check_keys(value, value_type, prefix=f"{prefix}{key}.", path=path)
    elif isinstance(expected_type, type) and issubclass(expected_type, Struct):
        known_keys = expected_type.__struct_fields__
        for key, value in values.items():
            if key not in known_keys:
                suggestion = _suggest_key(key, prefix, known_keys)
                raise DreamingError(
                    f'{path}: "{prefix}{key}" is not a setting. Nothing was done. Did you mean "{suggestion}"?'
                )
            _check_keys(value, expected_type.__annotations__[key], prefix=f"{prefix}{key}.", path=path)


def _suggest_key(key: str, prefix: str, known_keys: Sequence[str]) -> str:
    """Return what an unknown key probably means: that key in another table, or else the closest in this one."""
    for dotted_key in dotted_keys(Settings):
        if dotted_key == key or dotted_key.endswith(f".{key}"):
            return dotted_key
    return prefix + _closest_word(key, known_keys)


def dotted_keys(kind: type[Struct], table: str = "") -> Iterator[str]:
    """Yield the dotted name of every setting in a record, such as "caps.day". `table` starts each name."""
    for name, field_type in get_type_hints(kind).items():
        if isinstance(field_type, type) and issubclass(field_type, Struct):
            yield from dotted_keys(field_type, f"{table}{name}.")
        else:
            yield f"{table}{name}"


def _closest_word(word: str, known_words: Sequence[str]) -> str:
    import difflib

    return difflib.get_close_matches(word.lower(), known_words, n=1, cutoff=0)[0]
