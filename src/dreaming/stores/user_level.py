"""The places that every project loads: an agent's user-level instruction file, and the top of a shared store."""

from collections.abc import Sequence
from pathlib import Path

from dreaming.agents.registry import AGENTS
from dreaming.files import Draft, real
from dreaming.stores.instruction_files import InstructionFiles
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import INSTRUCTIONS, VAULT, open_store
from dreaming.stores.store import Store


def global_scope(project_memory: ProjectMemory) -> str:
    """Return the scope of the project's destination that other projects load too, or "" if it has none."""
    destination = project_memory.destination
    if destination.format.has_levels:
        is_above_the_project = destination.path in project_memory.location.root.parents
        return str(destination.path) if is_above_the_project else ""
    contents = project_memory.contents[0]
    if contents.unseen_scope:
        return ""
    return contents.global_scope


def user_files(project_memory: ProjectMemory) -> list[str]:
    """Return the user-level instruction file of each agent in use, as the names of stores.

    There are none if the user has named a store, or if the project keeps its lessons in another memory system.
    """
    store_format = project_memory.destination.format
    if project_memory.named or not (store_format is VAULT or store_format.is_instruction_file):
        return []
    return user_files_of(project_memory, project_memory.audience.in_use)


def user_files_of(project_memory: ProjectMemory, agents: Sequence[str]) -> list[str]:
    """Return the user-level instruction file of each of these agents that has one, as the names of stores."""
    files = InstructionFiles(project_memory.location, Draft())
    file_by_real_path: dict[str, Path] = {}
    for agent in agents:
        file = _user_file(project_memory, agent, files)
        if file:
            file_by_real_path.setdefault(real(file), file)
    return [INSTRUCTIONS.open(file).name for file in file_by_real_path.values()]


def is_loaded_elsewhere(project_memory: ProjectMemory, store_name: str, scope: str) -> bool:
    """Return whether other projects load what is written to this scope of a store."""
    store = open_store(store_name)
    if store.format.is_instruction_file:
        return _is_file_loaded_elsewhere(project_memory, store)
    if store.format.has_levels:
        return bool(scope) and _holds_other_projects(project_memory, Path(scope))
    contents = project_memory.by_name.get(store_name)
    if contents and contents.global_scope:
        return scope == contents.global_scope
    return project_memory.one_vault and store.path == project_memory.location.vault


def _user_file(project_memory: ProjectMemory, agent: str, files: InstructionFiles) -> Path | None:
    """Return the file that an agent loads in every project. A new file must not hide a file that exists."""
    location = project_memory.location
    folder = AGENTS[agent].folder(location.home, location.environ)
    rules = project_memory.audience.files[agent].rules
    names = [name for name in (*rules.user_files, *rules.user_fallback_files) if "*" not in name]
    if folder is None or not names:
        return None
    existing = files.find(folder, names)
    if existing:
        return existing[0]
    return folder / (rules.main_file if rules.main_file in names else names[0])


def _is_file_loaded_elsewhere(project_memory: ProjectMemory, store: Store) -> bool:
    location = project_memory.location
    files = InstructionFiles(location, Draft(), assumed=store.path)  # The change may be about to create the file.
    loaded_everywhere = []
    for name, agent_files in project_memory.audience.files.items():
        folder = AGENTS[name].folder(location.home, location.environ)
        if folder is None:
            continue
        rules = agent_files.rules
        loaded_everywhere += files.find(folder, (*rules.user_files, *rules.user_fallback_files))
        if rules.reads_above_the_project:
            for parent in (location.root, *location.root.parents):
                if _holds_other_projects(project_memory, parent):
                    loaded_everywhere += files.find(parent, (*rules.files, *rules.fallback_files))
    if real(store.path) in map(real, files.with_imports(loaded_everywhere)):
        return True
    return not store.path.is_relative_to(location.root) and store.name not in project_memory.named


def _holds_other_projects(project_memory: ProjectMemory, folder: Path) -> bool:
    """Return whether a folder is home, is above this project, or is above another project that has sessions."""
    location = project_memory.location
    if location.home.is_relative_to(folder) or folder in location.root.parents:
        return True
    for other_root in project_memory.agent_use.other_roots:
        # A repository inside this repository, such as a submodule, is part of the same work.
        if folder in Path(other_root).parents and not (folder / ".git").exists():
            return True
    return False
