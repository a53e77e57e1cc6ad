"""Which stores a project has, and which of them takes new lessons."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS
from dreaming.files import Draft, real
from dreaming.records.events import Project
from dreaming.settings import Settings
from dreaming.stores import vault_settings
from dreaming.stores.audience import Audience, files_in, is_prose, text_of, user_files
from dreaming.stores.editing.lesson_block import BEGIN
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import FORMATS, INSTRUCTIONS, VAULT
from dreaming.stores.store import Location, Store

# The files at a project's root that a lesson may go to when no store is named, the most wanted first.
_MAIN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")


def load_stores(project: Project, settings: Settings, location: Location, named: Sequence[Store]) -> ProjectMemory:
    """Return a project's memory: the stores that the user named, those that are found, and its instruction files."""
    draft = Draft()
    vault_config = vault_settings.read(location, draft)
    location = replace(location, vault=vault_config.folder)
    vault = VAULT.open(location.vault) if vault_config.is_on else None
    with_our_block = _files_with_our_block(location, draft)
    main_file = INSTRUCTIONS.open(_main_file(location.root, with_our_block))
    discovered = _other_systems(location, named)
    if named:
        destination = named[0]
    else:
        destination = _default_destination(location, discovered, vault, with_our_block) or main_file

    audience = Audience(location, draft)
    candidates = [destination, *named, *discovered]
    if vault:
        candidates.append(vault)
    for file in audience.with_imports([*with_our_block, *_instruction_files(location)]):
        candidates.append(INSTRUCTIONS.open(file))
    stores = _distinct(candidates)

    contents = [store.load(draft, location) for store in stores]
    warnings = list(vault_config.warnings)
    for loaded in contents:
        warnings += loaded.warnings
    named_files = [store for store in named if store.format.is_instruction_file]
    return ProjectMemory(
        project=project,
        settings=settings,
        location=location,
        destination=destination,
        instructions=named_files[0] if named_files else main_file,
        warnings=tuple(warnings),
        stores=tuple(stores),
        contents=tuple(contents),
        audiences={store.name: audience.of(store) for store in stores},
        named=tuple(store.name for store in named),
        one_vault=vault_config.is_shared,
    )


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


def _instruction_files(location: Location) -> list[Path]:
    """Return Claude Code's instruction files, and any AGENTS.md, from the project up. Tidying also finds the rest."""
    patterns = (*_MAIN_FILES, *CLAUDE.instruction_files)
    files = []
    for folder in (location.root, *location.root.parents):
        files += files_in(folder, patterns)
    return files + user_files(CLAUDE, location)


def _files_with_our_block(location: Location, draft: Draft) -> list[Path]:
    patterns = list(_MAIN_FILES)
    for agent in AGENTS.values():
        patterns += [pattern for pattern in agent.instruction_files if "*" not in pattern]
    files = files_in(location.root, list(dict.fromkeys(patterns)))
    return [file for file in files if BEGIN in text_of(file, draft)]


def _main_file(root: Path, with_our_block: Sequence[Path]) -> Path:
    """Return the instruction file for lessons. A new CLAUDE.md would hide AGENTS.md from Claude Code, so it is last."""
    existing = files_in(root, _MAIN_FILES)
    for file in existing:
        if file in with_our_block and file.name not in CLAUDE.fallback_files:
            return file
    if existing:
        return existing[0]
    if is_prose(root / "CLAUDE.md"):
        return root / "CLAUDE.md"
    return root / ".claude/CLAUDE.md"


def _default_destination(
    location: Location, discovered: Sequence[Store], vault: Store | None, with_our_block: Sequence[Path]
) -> Store | None:
    """Return where new lessons go when the user has not said. None is the main instruction file."""
    for_subagents = [store for store in discovered if store.format.is_for_one_subagent]
    for_the_project = [store for store in discovered if not store.format.is_for_one_subagent]
    for store in for_the_project:
        if store.is_in_use(location):
            return store
    if vault and vault.is_in_use(location):
        return vault
    if with_our_block:
        return INSTRUCTIONS.open(with_our_block[0])
    if len(for_subagents) == 1:
        return for_subagents[0]
    if for_the_project:
        return for_the_project[-1]
    if location.claude.is_dir():
        return vault
    if is_prose(location.root / "AGENTS.md"):
        return INSTRUCTIONS.open(location.root / "AGENTS.md")
    return None


def _distinct(stores: Sequence[Store]) -> list[Store]:
    """Return the stores without those that are links to an earlier one."""
    by_real_path: dict[str, Store] = {}
    for store in stores:
        by_real_path.setdefault(real(store.loaded), store)
    return list(by_real_path.values())
