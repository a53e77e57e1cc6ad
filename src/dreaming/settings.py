"""What a command was asked to do: the user's file, then the project's, then the caller's options."""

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
_FLAGS = ("model", "reduce_model", "episodes", "mode", "budget")
_PROJECT_KEYS = ("stores", "mirror", "max_lessons", "ignore")


class Options(Struct, frozen=True, kw_only=True):
    """The common options of the commands. Whatever is left out comes from the settings, or is discovered."""

    project: str | Path | None = None
    all_projects: bool = False
    transcripts: Sequence[str | Path] = ()
    stores: Sequence[str] = ()  # As FORMAT:PATH.
    since: str | None = None  # An ISO date or time, or an age such as "14d", or "last" for the last dream.
    model: str | None = None
    mode: str | None = None
    budget: int | None = None
    reduce_model: str | None = None
    episodes: bool | None = None
    force: bool = False  # Dream on a store that is switched off, too small, or only just dreamed on.
    record: str | Path | None = None  # A folder for the model's answers.
    workers: int = 1  # Processes that read transcripts.
    executor: str | None = None  # The address of a Dask scheduler, whose workers read them instead.
    environ: Mapping[str, str] | None = None  # In place of the process's own, HOME included.
    warn: Callable[[str], None] | None = None  # Called at once when an interrupted write has been rolled back.
    notify: Callable[[str], None] | None = (
        None  # Called with the estimate before a model is asked, and after each call.
    )
    progress: Callable[[int, int], None] | None = None  # Called with the bytes read and the bytes to read.


class Settings(Struct, frozen=True):
    stores: tuple[str, ...] = ()  # The first takes new lessons. Relative paths start at the project.
    mirror: bool = False  # The instruction files among `stores` all get what one of them gets.
    transcripts: tuple[str, ...] = ()  # In place of the agents' own folders.
    model: str = "local"
    reduce_model: str = ""  # Holds the lessons against memory. The same model, unless given.
    models: dict[str, ModelProfile] = {}  # By the name that --model takes, or the part before its colon.
    caps: Caps = Caps()
    episodes: bool = False  # Whole stretches of sessions are evidence too.
    fetch_hosts: tuple[str, ...] = ()  # From which a page that a model names may be read.
    mode: str = ""  # `propose`, unless a store's own setting says otherwise.
    auto: AutoSettings = AutoSettings()
    eval: EvalSettings = EvalSettings()
    budget: Annotated[int, Meta(ge=3000)] = 57_000  # Tokens of evidence in one request.
    max_lessons: Annotated[int, Meta(ge=0, le=20)] = 20  # New changes in one run, for one project.
    ignore: tuple[str, ...] = ()  # Findings, each an id, a kind, or KIND:GLOB.
    semantic: bool | str = True  # Whether to use the extra of that name, or the folder of its model.
    start_tokens: Annotated[int, Meta(ge=0, le=2000)] = 1000  # Of memories that a hook shows as a session starts.
    file_tokens: Annotated[int, Meta(ge=0)] = 5000  # That one file may load into every session.
    total_tokens: Annotated[int, Meta(ge=0)] = 10_000  # And all of them together.


def _nearest(word: str, known: Sequence[str]) -> str:
    import difflib

    return difflib.get_close_matches(word.lower(), known, 1, 0)[0]


def _keys(kind: type[Struct], table: str = "") -> Iterator[str]:
    for name, inner in get_type_hints(kind).items():
        is_table = isinstance(inner, type) and issubclass(inner, Struct)
        yield from _keys(inner, f"{table}{name}.") if is_table else [f"{table}{name}"]


def _check_keys(values: object, kind: object, table: str, path: Path) -> None:
    if isinstance(values, dict) and get_origin(kind) is dict:
        for key, value in values.items():
            _check_keys(value, get_args(kind)[1], f"{table}{key}.", path)
    elif isinstance(values, dict) and isinstance(kind, type) and issubclass(kind, Struct):
        for key, value in values.items():
            if key not in kind.__struct_fields__:
                misplaced = next((each for each in _keys(Settings) if f".{each}".endswith(f".{key}")), None)
                nearest = misplaced or table + _nearest(key, kind.__struct_fields__)
                raise DreamingError(
                    f'{path}: "{table}{key}" is not a setting. Nothing was done. Did you mean "{nearest}"?'
                )
            _check_keys(value, kind.__annotations__[key], f"{table}{key}.", path)


def _check_mode(mode: str, place: object) -> None:
    if mode and mode not in (modes := get_args(Mode)):
        raise DreamingError(
            f'{place}: "{mode}" is not a mode. Nothing was done. Did you mean "{_nearest(mode, modes)}"? '
            f"The modes are {', '.join(modes)}."
        )


def _read(path: Path) -> dict[str, object]:
    if not (data := read_bytes(path)):
        return {}
    try:
        values = parse_toml(data)
        _check_keys(values, Settings, "", path)
        _check_mode(msgspec.convert(values, Settings).mode, path)
    except (ValueError, msgspec.ValidationError) as error:
        raise DreamingError(f"{path}: {str(error).replace('$.', '')}. Nothing was done. Correct the file.") from error
    return values


def _read_project(root: Path, user_file: Path) -> dict[str, object]:
    """A project's file comes with a clone, so it is trusted with less."""
    path = root / PROJECT_FILE
    values = _read(path)
    if refused := [key for key in values if key not in _PROJECT_KEYS]:
        raise DreamingError(f'{path} may not set "{refused[0]}". Nothing was done. Move that line to {user_file}.')
    for store in msgspec.convert(values, Settings).stores:
        place = store.partition(":")[2]
        target = Path(real(root / place.replace("\0", "")))
        if place.startswith("~") or not target.is_relative_to(root) or ".git" in target.relative_to(root).parts:
            raise DreamingError(
                f'{path} names a store outside the project: "{store}". Remove it, or pass it as --store.'
            )
    return values


def is_set(user_file: Path, key: str) -> bool:
    """Whether the user's own settings give a value, even the default one."""
    return key in _read(user_file)


def load(user_file: Path, root: Path | None, options: Options) -> Settings:
    values = _read(user_file) | (_read_project(root, user_file) if root else {})
    values |= {key: value for key in _FLAGS if (value := getattr(options, key)) is not None}
    try:
        settings = msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise DreamingError(f"{str(error).replace('$.', '--')}. Correct the option.") from error
    _check_mode(settings.mode, "--mode")
    return settings


def moment(text: str, name: str, now: datetime | None = None) -> datetime:
    """An ISO date or time, in UTC unless it says otherwise. Given `now`, also an age in hours, days or weeks."""
    try:
        if now and (age := re.fullmatch(r"(\d+)([hdw])", text)):
            return now - timedelta(hours=int(age[1]) * {"h": 1, "d": 24, "w": 168}[age[2]])
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError) as error:
        forms = "2026-03-01 or 2026-03-01T22:00:00Z" + (", or an age such as 14d" if now else "")
        raise DreamingError(f'{name} is "{text}", which is not a time. Write it as {forms}.') from error
