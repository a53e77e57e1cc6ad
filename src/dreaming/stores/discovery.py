"""Which stores a project has."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import title_of
from dreaming.files import Draft, real
from dreaming.records.contents import StoreSettings
from dreaming.records.events import AgentUse, Project
from dreaming.settings import Settings
from dreaming.stores import destination, vault_settings
from dreaming.stores.audience import Audience
from dreaming.stores.instruction_files import InstructionFiles
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import FORMATS, INSTRUCTIONS, VAULT
from dreaming.stores.store import Location, Store


def load_stores(
    project: Project,
    settings: Settings,
    location: Location,
    named: Sequence[Store],
    agent_use: AgentUse,
    only_files: Collection[str] | None = None,
    *,
    was_one_sent_elsewhere: bool = False,
) -> ProjectMemory:
    """Return a project's memory: the stores that the user named, those that are found, and its instruction files.

    With `only_files`, a store may leave out what `Store.load_part` allows.
    """
    draft = Draft()
    vault_config = vault_settings.read(location, draft)
    location = replace(location, vault=vault_config.folder)
    files = InstructionFiles(location, draft)
    audience = Audience(files, agent_use.agents)
    neighbours = _sharing_the_vault(project, agent_use.other_roots, is_one_for_all=vault_config.is_shared)
    choices = destination.Choices(
        files=files,
        agents_in_use=audience.in_use,
        other_systems=_other_systems(location, named),
        vault=VAULT.open(location.vault) if vault_config.is_on else None,
        is_vault_shared=bool(neighbours),
        was_one_sent_elsewhere=was_one_sent_elsewhere,
    )
    for_lessons = named[0] if named else destination.default_destination(choices)
    named_files = [store for store in named if store.format.is_instruction_file]

    candidates = [for_lessons, *named, *choices.other_systems]
    if choices.vault:
        candidates.append(choices.vault)
    candidates += map(INSTRUCTIONS.open, _instruction_files(files, audience))
    stores = _distinct(candidates)

    if only_files is None:
        contents = [store.load(draft, location) for store in stores]
    else:
        contents = [store.load_part(draft, only_files, location) for store in stores]
    warnings = list(vault_config.warnings)
    for name, path in files.broken_settings.items():
        if name in audience.in_use:
            warnings.append(f"{path} cannot be parsed, so we assumed that {title_of(name)} loads its usual files.")
    for loaded in contents:
        warnings += loaded.warnings
    return ProjectMemory(
        project=project,
        settings=_with_store_settings(settings, contents[0].store_settings),
        location=location,
        destination=for_lessons,
        instructions=named_files[0] if named_files else destination.default_instruction_file(choices),
        warnings=tuple(warnings),
        stores=tuple(stores),
        contents=tuple(contents),
        agent_use=agent_use,
        audience=audience,
        named=tuple(store.name for store in named),
        one_vault=vault_config.is_shared,
        neighbours=tuple(neighbours),
    )


def _with_store_settings(settings: Settings, store_settings: StoreSettings) -> Settings:
    """Return the settings with those of the store that takes new lessons, wherever the user has kept our default."""
    defaults = Settings()
    if store_settings.prefilter_threshold is not None and settings.prefilter_threshold == defaults.prefilter_threshold:
        settings = replace(settings, prefilter_threshold=store_settings.prefilter_threshold)
    if store_settings.friction_threshold is not None and settings.friction_threshold == defaults.friction_threshold:
        settings = replace(settings, friction_threshold=store_settings.friction_threshold)
    if store_settings.learns_strategies:
        settings = replace(settings, episodes=True)
    return settings


def _sharing_the_vault(project: Project, other_roots: Sequence[str], *, is_one_for_all: bool) -> list[str]:
    """Return their roots. Claude Code names a vault after a path, with a dash for any sign, so two can collide."""
    vault_name = claude_folders.folder_name(project.root)
    return [root for root in other_roots if is_one_for_all or claude_folders.folder_name(root) == vault_name]


def _other_systems(location: Location, named: Sequence[Store]) -> list[Store]:
    """Return the stores of other memory systems. A named store stands in for any of its format."""
    named_formats = {store.format.name for store in named}
    stores = []
    for store_format in FORMATS.values():
        if store_format.name in named_formats or (named and store_format.is_for_one_subagent):
            continue
        for path in store_format.find(location):
            stores.append(store_format.open(path))
    return stores


def _instruction_files(files: InstructionFiles, audience: Audience) -> list[Path]:
    """Return Claude Code's files and any AGENTS.md, then those of the other agents in use. Tidying finds the rest."""
    location = files.location
    paths = destination.files_with_our_block(files)
    for folder in (location.root, *location.root.parents):
        paths += files.find(folder, (*destination.MAIN_FILES, *CLAUDE.loading.files))
    paths += files.find(location.claude, CLAUDE.loading.user_files)
    for name in audience.in_use:
        paths += audience.files[name].loaded.values()
    return files.with_imports(paths)


def _distinct(stores: Sequence[Store]) -> list[Store]:
    """Return the stores without those that are links to an earlier one."""
    by_real_path: dict[str, Store] = {}
    for store in stores:
        by_real_path.setdefault(real(store.main_path), store)
    return list(by_real_path.values())
