"""The edge: the clock, the home folder, the project and the ledger, gathered once for a command."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from dreaming import settings
from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.ledger import database, journal
from dreaming.records.events import Project, stamp
from dreaming.settings import Options, Settings
from dreaming.stores.context import Context, Places, survey
from dreaming.stores.formats import open_store
from dreaming.transcripts import projects
from dreaming.transcripts.claude_code import folders
from dreaming.transcripts.discovery import Source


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
    warnings: list[str]
    dry_run: bool = False

    def settings(self, project: Project | None) -> Settings:
        return settings.load(self.user_file, Path(project.root) if project else None, self.options)

    def sources(self) -> list[Source]:
        names = map(str, self.options.transcripts or self.settings(None).transcripts)
        paths = [expand(name, self.home) for name in names]
        own = folders.config_folder(self.home, self.environ) / "projects"
        return [Source(Path(os.path.realpath(path)), named=bool(paths)) for path in paths or [own]]

    def context(self, project: Project) -> Context:
        root, claude = Path(project.root), folders.config_folder(self.home, self.environ)
        base = Path() if self.options.stores and self.project else root
        chosen = [open_store(name, base, self.home) for name in self.options.stores or self.settings(project).stores]
        if self.project is None and chosen and not chosen[0].loaded.is_relative_to(root):
            raise DreamingError(
                f"{chosen[0].name} would mix the lessons of all projects. Name a relative path, or one project."
            )
        vault = claude / "projects" / folders.folder_name(project.root) / "memory"
        context = survey(Places(root, self.home, claude, vault), chosen, self.environ)
        self.warnings.extend(warning for warning in context.warnings if warning not in self.warnings)
        return context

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
    if not os.path.isdir(folder):
        raise DreamingError(f"{folder} is not a folder. Give --project the folder of a project.")
    return projects.identify(folder, home)


@contextmanager
def open_workspace(options: Options | None, *, writing: bool) -> Iterator[Workspace]:
    options = options or Options()
    environ = os.environ if options.environ is None else options.environ
    given_home = options.environ and options.environ.get("HOME")
    home = Path(os.path.realpath(given_home or Path.home()))
    clock = environ.get("DREAMING_NOW")
    now = settings.moment(clock, "DREAMING_NOW") if clock else datetime.now(UTC)
    since = stamp(settings.moment(options.since, "--since", now)) if options.since else ""
    data, config = _own_folders(options, environ, home)
    try:
        project = _project(options, home)
        with ExitStack() as stack:
            db = stack.enter_context(database.connect(data, durable=writing))
            if writing or journal.is_unfinished(db):
                stack.enter_context(journal.lock(data))
            warnings = journal.recover(db) if journal.is_unfinished(db) else []
            while warnings and options.warn:
                options.warn(warnings.pop(0))
            yield Workspace(
                options, environ, home, data, config / "config.toml", project, stamp(now), since, db, warnings
            )
    except UnicodeEncodeError as error:
        raise DreamingError(f"{error.object!a} is not valid UTF-8. Rename it, or type it again.") from error
    except OSError as error:
        raise DreamingError(
            f"Could not use {error.filename or 'a file'}: {error.strerror}. Check it and try again."
        ) from error
