"""The edge: the clock, the home folder, the project and the ledger, gathered once for a command."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming import settings
from dreaming.agents import claude_folders
from dreaming.errors import DreamingError, described
from dreaming.files import digest, expand
from dreaming.ledger import transcripts
from dreaming.ledger.opening import WriteLock, open_ledger
from dreaming.records.calls import Caps, Failure
from dreaming.records.contents import StoreContents
from dreaming.records.events import Project, stamp
from dreaming.records.times import days_between
from dreaming.settings import Options, Settings
from dreaming.transcripts import projects

if TYPE_CHECKING:  # `status` needs none of the stores and readers, and should not wait for them.
    from dreaming.stores.project import ProjectMemory
    from dreaming.stores.store import Location, Store
    from dreaming.transcripts.discovery import TranscriptFile, TranscriptSource


class Workspace(Struct, frozen=True):
    options: Options
    environ: Mapping[str, str]
    home: Path
    data: Path  # The folder of the ledger.
    user_file: Path
    project: Project | None  # None is every project.
    now: str
    since: str
    db: sqlite3.Connection
    lock: WriteLock
    warnings: list[str]
    dry_run: bool = False
    contexts: dict[Project, ProjectMemory] = {}  # Cleared whenever memory may have changed.
    failures: list[Failure] = []  # Of single projects.
    drift: list[str] = []  # Signs that the format of transcripts has changed.
    caps: Caps | None = None  # In the place of the settings' own.
    listed: dict[TranscriptSource, list[TranscriptFile]] = {}

    def afresh(self) -> Workspace:
        return replace(self, warnings=[], contexts={}, failures=[], drift=[], listed={})

    @contextmanager
    def apart(self, project: Project) -> Iterator[None]:
        """Among all projects, one that fails does not stop the others."""
        try:
            yield
        except Exception as error:
            if self.project or isinstance(error, sqlite3.Error):
                raise
            self.failures.append(Failure("project", f"{project.root} was left out. {described(error)}", project.root))

    @contextmanager
    def while_a_model_thinks(self) -> Iterator[None]:
        """Other commands may write during the block, so memory is loaded again after it."""
        with self.lock.released():
            yield
        self.contexts.clear()

    def mode(self, project: Project | None) -> str:
        """Unless the user has set one, a store's own setting in their home folder can ask for `auto`."""
        if mode := self.settings(None).mode:
            return mode
        return "auto" if project and self.context(project).contents[0].store_settings.mode == "auto" else "propose"

    def settings(self, project: Project | None) -> Settings:
        return settings.load(self.user_file, Path(project.root) if project else None, self.options)

    def sources(self) -> list[TranscriptSource]:
        from dreaming.transcripts.discovery import TranscriptSource, agents_folders
        from dreaming.transcripts.readers import etienne

        names = map(str, self.options.transcripts or self.settings(None).transcripts)
        paths = [expand(name, self.home) for name in names]
        own = claude_folders.config_folder(self.home, self.environ) / "projects"
        found = [TranscriptSource(Path(os.path.realpath(path)), named=bool(paths)) for path in paths or [own]]
        found += [] if paths else agents_folders(self.home, self.environ)
        chats = (Path(os.path.realpath(root)) / etienne.FOLDER for root in self._roots() if not paths)
        return found + [TranscriptSource(folder, named=False) for folder in dict.fromkeys(chats) if folder.is_dir()]

    def files(self) -> dict[str, TranscriptFile]:
        """Every transcript on disk. It is listed once for a command."""
        from dreaming.transcripts.discovery import discover

        for source in (each for each in self.sources() if each not in self.listed):
            self.listed[source] = discover(source, self.warnings)
        return {found.path: found for each in self.listed.values() for found in each}

    def listing(self) -> str:
        return digest(msgspec.msgpack.encode(list(self.files().values())))

    def _roots(self) -> list[str]:
        """Of the projects that may keep chats of their own."""
        if self.project:
            named = (name.removeprefix("skills:") for name in self.options.stores if name.startswith("skills:"))
            return [self.project.root, *named]
        return sorted({each.root for each in transcripts.projects(self.db)} - {""})

    def location(self, project: Project) -> Location:
        from dreaming.stores.store import Location

        root, claude = Path(project.root), claude_folders.config_folder(self.home, self.environ)
        vault = claude / "projects" / claude_folders.folder_name(project.root) / "memory"
        return Location(root, self.home, claude, vault, projects.origin(root), self.environ, self.now)

    def context(self, project: Project) -> ProjectMemory:
        if project not in self.contexts:
            self.contexts[project] = self._survey(project)
        return self.contexts[project]

    def vault(self) -> tuple[Store, StoreContents]:
        """The project's, which holds the files of a dream that are meant to be read."""
        context = self.context(self.project) if self.project else None
        if context and (found := next((each for each in context.stores if each.name.startswith("vault:")), None)):
            return found, context.by_name[found.name]
        raise DreamingError(
            "This needs one project with a vault. Nothing was done. Give --project, or --store vault:FOLDER."
        )

    def mirrors(self, project: Project) -> tuple[str, ...]:
        context = self.context(project)
        named = (name for name in context.named if name.startswith("instructions:") and name in context.by_name)
        return tuple(named) if self.settings(project).mirror else ()

    def is_off(self, contents: StoreContents) -> bool:
        """By the store's own setting, which an option overrides."""
        return contents.store_settings.mode == "off" and not (self.options.mode or self.options.force)

    def resting(self, contents: StoreContents) -> str:
        """Why a store is not to be tidied now, if it is not."""
        store_settings, entries = contents.store_settings, sum(each.kind == "note" for each in contents.memories)
        if self.is_off(contents):
            return f"{store_settings.settings} switches dreams off"
        if self.options.force:
            return ""
        if entries < store_settings.fewest:
            return f"it has fewer than {store_settings.fewest} entries"
        is_recent = contents.dreamed and 0 <= days_between(contents.dreamed, self.now) < store_settings.rest_days
        return f"its last dream, on {contents.dreamed[:10]}, was under {store_settings.rest_days} days ago" * bool(
            is_recent
        )

    def _survey(self, project: Project) -> ProjectMemory:
        from dreaming.stores.project import survey
        from dreaming.stores.registry import open_store

        location = self.location(project)
        base = Path() if self.options.stores and self.project else location.root
        chosen = [open_store(name, base, self.home) for name in self.options.stores or self.settings(project).stores]
        # A store with a place for each project keeps them apart by itself.
        if (
            self.project is None
            and chosen
            and not (chosen[0].loaded.is_relative_to(location.root) or chosen[0].scope(location))
        ):
            raise DreamingError(
                f"{chosen[0].name} would mix the lessons of all projects. Name a relative path, or one project."
            )
        context = survey(location, chosen)
        self.warnings.extend(warning for warning in context.warnings if warning not in self.warnings)
        return context

    def unread(self) -> tuple[str, ...]:
        """The files of memory that could not be read or parsed."""
        return tuple(path for each in self.contexts.values() for found in each.contents for path in found.unread)

    def new_id(self, act: str) -> str:
        return f"{act}-{os.urandom(4).hex()}"


def _own_folders(options: Options, environ: Mapping[str, str], home: Path) -> tuple[Path, Path]:
    """For the ledger, and for the user's settings."""
    if chosen := environ.get("DREAMING_HOME"):
        return Path(chosen).absolute(), Path(chosen).absolute()
    if options.environ is not None:
        return home / ".dreaming", home / ".dreaming"  # The platform's folders follow the process's environment.
    import platformdirs

    return platformdirs.user_data_path("dreaming", False), platformdirs.user_config_path("dreaming", False)


def _project(options: Options, home: Path) -> Project | None:
    if options.all_projects:
        if options.project:
            raise DreamingError("--project and --all-projects exclude each other. Give one.")
        return None
    folder = os.path.abspath(options.project or ".")
    if not os.path.isdir(folder) and (found := claude_folders.locate(str(options.project))):
        folder = found
    if not os.path.isdir(folder):
        raise DreamingError(f"{folder} is not a folder. Give --project the folder of a project.")
    return projects.identify(folder, home)


def _since_last(space: Workspace) -> Workspace:
    if space.project is None:
        raise DreamingError("--since last is one project's last dream. Give --project, or a date.")
    return replace(space, since=max(each.dreamed for each in space.context(space.project).contents))


@contextmanager
def open_workspace(options: Options | None, *, writing: bool) -> Iterator[Workspace]:
    options = options or Options()
    environ = os.environ if options.environ is None else options.environ
    given_home = options.environ and options.environ.get("HOME")
    home = Path(os.path.realpath(given_home or Path.home()))
    clock = environ.get("DREAMING_NOW")
    now = settings.moment(clock, "DREAMING_NOW") if clock else datetime.now(UTC)
    since = (
        stamp(settings.moment(str(options.since), "--since", now)) if options.since not in (None, "", "last") else ""
    )
    data, config = _own_folders(options, environ, home)
    try:
        project, warnings = _project(options, home), list[str]()
        with open_ledger(data, stamp(now), warnings, writing=writing) as (db, lock):
            while warnings and options.warn:
                options.warn(warnings.pop(0))
            space = Workspace(
                options, environ, home, data, config / "config.toml", project, stamp(now), since, db, lock, warnings
            )
            yield _since_last(space) if options.since == "last" else space
    except UnicodeEncodeError as error:
        raise DreamingError(f"{error.object!a} is not valid UTF-8. Rename it, or type it again.") from error
    except OSError as error:
        raise DreamingError(described(error)) from error
