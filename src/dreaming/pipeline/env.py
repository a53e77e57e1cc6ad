"""What a command runs in: its options, the clock, the home folder, the project and the ledger."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming import settings
from dreaming.agents import claude_folders
from dreaming.errors import DreamingError, describe_error
from dreaming.files import expand
from dreaming.ledger import database
from dreaming.ledger.opening import WriteLock, open_ledger
from dreaming.pipeline.diagnostics import Diagnostics
from dreaming.pipeline.redact_again import catch_up_with_the_rules
from dreaming.records import hook_files
from dreaming.records.calls import Caps, Failure
from dreaming.records.events import Project, stamp
from dreaming.settings import Options, Settings
from dreaming.transcripts import projects


class Env(Struct, frozen=True, kw_only=True, dict=True):
    """The environment of one command. It holds no memory: `load.load` reads that, and the caller passes it on."""

    options: Options
    environ: Mapping[str, str]
    home: Path
    data: Path  # The folder of the ledger.
    user_file: Path  # The user's config.toml.
    project: Project | None  # None is every project.
    now: str
    since: str  # From --since. Empty is the whole history.
    db: sqlite3.Connection
    lock: WriteLock
    diagnostics: Diagnostics
    dry_run: bool = False
    caps: Caps | None = None  # In the place of the settings' own.

    @cached_property
    def settings(self) -> Settings:
        """The user's settings, under the options. A bad file fails the first step that needs it, not every command."""
        return settings.load(self.user_file, None, self.options)

    def settings_for(self, project: Project | None) -> Settings:
        """Return the settings with the project's own file applied."""
        if project is None:
            return self.settings
        return settings.load(self.user_file, Path(project.root), self.options)

    @cached_property
    def folder_aliases(self) -> dict[str, str]:
        """The `folders` setting with "~" spelled out: by an old folder, where that folder is now."""
        aliases = {}
        for old_folder, new_folder in self.settings.folders.items():
            paths = []
            for name in (old_folder, new_folder):
                path = str(expand(name, self.home)) if name.startswith("~/") else name
                if "\0" in path or not projects.is_absolute_anywhere(path):
                    raise DreamingError(
                        f'{self.user_file}: "{name}" under [folders] is not a whole path. Nothing was done. '
                        'Start it with "/", "~/" or a drive letter.'
                    )
                paths.append(path)
            aliases[paths[0]] = paths[1]
        return aliases

    @property
    def mode(self) -> str:
        """The mode that the user chose. For one project, see `ProjectMemory.mode`."""
        return self.settings.mode or "propose"

    @property
    def has_hooks(self) -> bool:
        """Whether hooks have been installed, for any agent."""
        return (self.data / hook_files.INDEXES).is_dir()

    def with_own_diagnostics(self) -> "Env":
        """Return a copy for side work, whose warnings are not this command's."""
        return replace(self, diagnostics=Diagnostics())

    @contextmanager
    def isolate_failure(self, project: Project) -> Iterator[None]:
        """In a command for all projects, note a failure of this one and go on to the next."""
        try:
            yield
        except Exception as error:
            if self.project or isinstance(error, sqlite3.Error):
                raise
            if isinstance(error, database.FAULTS) and _is_ledger_damaged(self.data):
                raise  # A row that cannot be decoded is no fault of this project's. `open_ledger` repairs the ledger.
            message = f"{project.root} was left out. {describe_error(error)}"
            self.diagnostics.failures.append(Failure("project", message, project.root))

    def new_id(self, act: str) -> str:
        """Return a fresh id for a line of the log, such as `run-1a2b3c4d`."""
        return f"{act}-{os.urandom(4).hex()}"


@contextmanager
def open_env(options: Options | None, *, writing: bool) -> Iterator[Env]:
    """Open the ledger and yield a command's environment. With `writing`, hold the write lock meanwhile."""
    options = options or Options()
    environ = os.environ if options.environ is None else options.environ
    home = _home(options)
    now = _now(environ)
    since = _since(options, now)
    diagnostics = Diagnostics()
    try:
        data_folder, config_folder = _our_folders(options, environ, home, diagnostics)
        project = _project(options, home)
        recoveries: list[str] = []
        with open_ledger(data_folder, stamp(now), recoveries, writing=writing) as (db, lock):
            warn = options.warn or diagnostics.warn
            for message in recoveries:
                warn(message)
            catch_up_with_the_rules(db)
            env = Env(
                options=options,
                environ=environ,
                home=home,
                data=data_folder,
                user_file=config_folder / "config.toml",
                project=project,
                now=stamp(now),
                since=since,
                db=db,
                lock=lock,
                diagnostics=diagnostics,
            )
            for message in _follow_project(env):
                warn(message)
            if options.since == "last":
                env = replace(env, since=_last_dream(env))
            yield env
    except UnicodeEncodeError as error:
        raise DreamingError(f"{error.object!a} is not valid UTF-8. Rename it, or type it again.") from error
    except OSError as error:
        raise DreamingError(describe_error(error)) from error


def _follow_project(env: Env) -> list[str]:
    """Bring the ledger up to date if the project's folder has moved, and return what to tell the user."""
    from dreaming.pipeline import moves

    if env.project is None:
        return []
    notices = moves.follow(env, env.project)
    if notices:  # Hooks find a project's index by the project's path.
        from dreaming.pipeline import hook_index

        hook_index.refresh(env, [env.project])
    return notices


def _is_ledger_damaged(folder: Path) -> bool:
    from dreaming.ledger import corruption

    return corruption.is_damaged(folder / database.FILE)


def _home(options: Options) -> Path:
    chosen = options.environ.get("HOME") if options.environ else None
    return Path(os.path.realpath(chosen or Path.home()))


def _now(environ: Mapping[str, str]) -> datetime:
    clock = environ.get("DREAMING_NOW")
    if clock:
        return settings.parse_time(clock, "DREAMING_NOW")
    return datetime.now(UTC)


def _since(options: Options, now: datetime) -> str:
    if options.since in (None, "", "last"):
        return ""
    return stamp(settings.parse_time(str(options.since), "--since", now))


def _last_dream(env: Env) -> str:
    """Return the time of the last dream that any of the project's stores has a record of."""
    from dreaming.pipeline.load import load

    if env.project is None:
        raise DreamingError("--since last is one project's last dream. Give --project, or a date.")
    return max(contents.dreamed for contents in load(env, env.project).contents)


def _our_folders(
    options: Options, environ: Mapping[str, str], home: Path, diagnostics: Diagnostics
) -> tuple[Path, Path]:
    """Return the folder of the ledger and the folder of the user's settings."""
    chosen = environ.get("DREAMING_HOME")
    if chosen:
        return Path(chosen).absolute(), Path(chosen).absolute()
    if options.environ is None:
        import platformdirs

        data_folder = platformdirs.user_data_path("dreaming", appauthor=False)
        return data_folder, platformdirs.user_config_path("dreaming", appauthor=False)

    # platformdirs can only follow the process's own environment.
    data_folder = Path(hook_files.usual_folder("data", environ, str(home)))
    older = home / ".dreaming"  # Where release 0.1.0 kept both, for a program that gave its own environment.
    if not (older / database.FILE).exists() and not (older / "config.toml").exists():
        return data_folder, Path(hook_files.usual_folder("config", environ, str(home)))
    if (data_folder / database.FILE).exists():
        diagnostics.warn(
            f"This program uses the ledger in {older}, and the command uses the one in {data_folder}. "
            "To choose one, set DREAMING_HOME in its environment."
        )
    return older, older


def _project(options: Options, home: Path) -> Project | None:
    if options.all_projects:
        if options.project:
            raise DreamingError("--project and --all-projects exclude each other. Give one.")
        return None
    folder = os.path.abspath(options.project or ".")
    if not os.path.isdir(folder):
        # It may be Claude Code's name for a project's folder.
        folder = claude_folders.locate(str(options.project)) or folder
    if not os.path.isdir(folder):
        raise DreamingError(f"{folder} is not a folder. Give --project the folder of a project.")
    return projects.identify(folder, home)
