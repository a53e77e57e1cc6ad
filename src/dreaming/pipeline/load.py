"""The load stage: reading a project's memory from its stores."""

from collections.abc import Collection
from pathlib import Path

from dreaming.agents.claude import CLAUDE
from dreaming.errors import DreamingError
from dreaming.ledger import changes, transcripts
from dreaming.pipeline import moves, resting
from dreaming.pipeline.env import Env
from dreaming.records.contents import StoreContents
from dreaming.records.events import AgentUse, Project
from dreaming.stores.discovery import load_stores
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import open_store
from dreaming.stores.store import Location, Store
from dreaming.transcripts import projects


def load(
    env: Env, project: Project, agent_use: AgentUse | None = None, *, only_files: Collection[str] | None = None
) -> ProjectMemory:
    """Return the project's memory as it is on disk now. After a write, load it again.

    `agent_use` is from the ledger, unless the caller has it already. With `only_files`, memories that are
    in other files, and are not always loaded, may be missing.
    """
    location = location_of(env, project)
    settings = env.settings_for(project)
    # A path in an option starts where the command was typed, and one in the settings starts at the project.
    base = Path() if env.options.stores and env.project else location.root
    named = [open_store(name, base, env.home) for name in env.options.stores or settings.stores]
    if named and env.project is None:
        _refuse_mixing(named[0], location)
    agent_use = agent_use or transcripts.agent_use(env.db, project)
    was_sent = changes.was_one_sent_elsewhere(env.db, project)
    memory = load_stores(project, settings, location, named, agent_use, only_files, was_one_sent_elsewhere=was_sent)
    env.diagnostics.warn_all(memory.warnings)
    return memory


def load_vault(env: Env) -> tuple[Store, StoreContents]:
    """Return the project's vault with its contents. It holds the files of a dream that are meant to be read."""
    if env.project:
        memory = load(env, env.project)
        if memory.vault:
            return memory.vault, memory.by_name[memory.vault.name]
    raise DreamingError(
        "This needs one project with a vault. Nothing was done. Give --project, or --store vault:FOLDER."
    )


def location_of(env: Env, project: Project) -> Location:
    """Return what a store needs to know of the machine and the project."""
    root = Path(project.root)
    claude = CLAUDE.folder(env.home, env.environ)
    return Location(
        root=root,
        home=env.home,
        claude=claude,
        vault=moves.vault_of(env, project.root),
        origin=projects.origin_url(root),
        environ=env.environ,
        now=env.now,
    )


def _refuse_mixing(destination: Store, location: Location) -> None:
    has_a_place_for_each_project = bool(destination.scope(location))
    if not destination.main_path.is_relative_to(location.root) and not has_a_place_for_each_project:
        raise DreamingError(
            f"{destination.name} would mix the lessons of all projects. Name a relative path, or one project."
        )


def is_left_out(env: Env, memory: ProjectMemory) -> bool:
    """Return whether the store that takes new lessons has switched dreams off, and warn if so."""
    destination = memory.contents[0]
    if not resting.is_switched_off(destination, env.options):
        return False
    env.diagnostics.warn(
        f"{destination.store_settings.settings} switches dreams off, so {memory.project.root} was left out. "
        "--force overrides it."
    )
    return True
