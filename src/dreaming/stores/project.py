"""What an agent loads in a project, and where a new lesson should go for it to be loaded too."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, expand, real
from dreaming.records.contents import StoreContents
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.settings import Settings
from dreaming.stores.dates import Dates
from dreaming.stores.discovery import discover
from dreaming.stores.editing import markdown
from dreaming.stores.formats.instructions import BEGIN, Instructions
from dreaming.stores.formats.vault.adapter import Vault
from dreaming.stores.store import Location, Store

_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT_DEPTH = 5


class ProjectMemory(Struct, frozen=True):
    """Every store of one project, as it was at one moment."""

    project: Project
    settings: Settings  # With the project's own file applied.
    location: Location
    destination: Store  # For new lessons.
    instructions: Store  # For notes that keep being ignored.
    warnings: tuple[str, ...]
    stores: tuple[Store, ...]  # The destination first.
    contents: tuple[StoreContents, ...]  # Of each store.
    named: tuple[str, ...]  # The stores that the user chose for this project.
    one_vault: bool  # The user's settings give every project the same vault.
    dates: Dates = field(default_factory=Dates)

    @property
    def by_name(self) -> dict[str, StoreContents]:
        return {store.name: contents for store, contents in zip(self.stores, self.contents, strict=True)}

    @property
    def memories(self) -> tuple[Memory, ...]:
        return tuple(memory for each in self.contents for memory in each.memories)

    @property
    def unread(self) -> tuple[str, ...]:
        """The files that could not be read or parsed."""
        paths: list[str] = []
        for contents in self.contents:
            paths += contents.unread
        return tuple(paths)

    @property
    def mode(self) -> str:
        """Unless the user has chosen a mode, the destination's own setting in their home folder can ask for `auto`."""
        if self.settings.mode:
            return self.settings.mode
        return "auto" if self.contents[0].store_settings.mode == "auto" else "propose"

    @property
    def vault(self) -> Store | None:
        """The first store in Claude Code's own format, if there is one."""
        for store in self.stores:
            if isinstance(store, Vault):
                return store
        return None

    @property
    def mirrors(self) -> tuple[str, ...]:
        """The instruction files that all get what one of them gets."""
        if not self.settings.mirror:
            return ()
        files = {store.name for store in self.stores if isinstance(store, Instructions)}
        return tuple(name for name in self.named if name in files)

    @property
    def in_view(self) -> list[Memory]:
        """What an agent in this project has: nothing of a level beside it, or of another subagent."""
        own = (each for each in self.contents if each is self.contents[0] or not each.store_settings.apart)
        root = self.location.root
        return [
            memory
            for each in own
            for memory in each.memories
            if not memory.hooked or root.is_relative_to(memory.scope) or memory.store == f"tree:{memory.scope}"
        ]


def _text(path: Path, draft: Draft) -> str:
    try:
        return decode(draft.read(path) or b"")
    except DreamingError:
        return ""  # Loading it as a store reports this.


def _claude_settings(location: Location, draft: Draft, warnings: list[str]) -> tuple[dict[str, object], bool]:
    """Also whether the vault's folder was set by the user's own file, and so for every project."""
    settings: dict[str, object] = {}
    for_all = False
    shared = location.root / ".claude/settings.json"
    for path in (location.claude / "settings.json", shared, location.root / ".claude/settings.local.json"):
        try:
            found = dict(json.loads(decode(draft.read(path) or b"").strip() or "{}"))
        except (DreamingError, ValueError, TypeError, RecursionError):
            warnings.append(f"{path} is not readable JSON, so any memory settings in it were not applied. Repair it.")
            continue
        folder = _memory_folder(found, location)
        if path == shared and folder and not Path(real(folder)).is_relative_to(location.root):
            del found["autoMemoryDirectory"]
            warnings.append(
                f"{path} came with the clone and moves memory to {folder}. To use it, pass --store vault:{folder}."
            )
        elif folder:
            for_all = path.parent == location.claude
        settings |= found
    return settings, for_all


def _memory_folder(settings: Mapping[str, object], location: Location) -> Path | None:
    value = settings.get("autoMemoryDirectory")
    if not isinstance(value, str) or "\0" in value:
        return None
    folder = expand(value, location.home)
    return folder if folder.is_absolute() else None


def located(location: Location) -> Location:
    """With its vault where Claude Code's settings put it."""
    return replace(
        location, vault=_memory_folder(_claude_settings(location, Draft(), [])[0], location) or location.vault
    )


def is_prose(file: Path) -> bool:
    """A cloned link or import must not be able to pull a key file into a bundle, or lead a write to one."""
    return real(file).endswith((".md", ".mdx", ".mdc", ".txt", "rules", "README"))


def _in(folder: Path, names: Sequence[str]) -> list[Path]:
    return [file for name in names if os.path.exists(file := folder / name) and is_prose(file)]


def _instruction_files(location: Location) -> Iterator[Path]:
    for folder in (location.root, *location.root.parents):
        yield from _in(folder, (*_CLAUDE_FILES, "AGENTS.md"))
        yield from filter(is_prose, sorted((folder / ".claude/rules").rglob("*.md")))
    yield location.claude / "CLAUDE.md"
    yield from sorted((location.claude / "rules").rglob("*.md"))


def _with_imports(files: Sequence[Path], location: Location, draft: Draft) -> list[Path]:
    found: dict[str, Path] = {}
    for _ in range(_IMPORT_DEPTH + 1):
        fresh = [found.setdefault(real(file), file) for file in files if real(file) not in found]
        imported = (
            expand(name, location.home, file.parent)
            for file in fresh
            if "@" in (text := _text(file, draft))
            for name in markdown.parse(text).imports
        )
        files = [file for file in imported if is_prose(file) and os.path.isfile(file)]
    return list(found.values())


def _main_file(root: Path, with_block: Sequence[Path]) -> Path:
    """Claude Code reads AGENTS.md only while there is no CLAUDE.md, so creating one would hide it."""
    existing = _in(root, (*_CLAUDE_FILES, "AGENTS.md"))
    marked = [file for file in existing if file in with_block and file.name != "AGENTS.md"]
    return (*marked, *existing, *filter(is_prose, [root / "CLAUDE.md"]), root / ".claude/CLAUDE.md")[0]


def _is_in_use(store: Store, location: Location) -> bool:
    """A store that serves every project is this one's once it has a place for it."""
    return not store.name.startswith("learnings:") or os.path.isdir(store.path / store.scope(location))


def _default(
    location: Location, found: Sequence[Store], vault: Vault | None, with_block: Sequence[Path]
) -> Store | None:
    """Where new lessons go when the user has not said. None is the main instruction file."""
    agents = [store for store in found if store.name.startswith("tiers:")]
    if used := [store for store in found if store not in agents and _is_in_use(store, location)]:
        return used[0]
    if vault and vault.loaded.exists():
        return vault
    if with_block:
        return Instructions(with_block[0])
    if others := [store for store in found if store not in agents or len(agents) == 1]:
        return others[-1]
    if location.claude.is_dir():
        return vault
    return Instructions(location.root / "AGENTS.md") if is_prose(location.root / "AGENTS.md") else None


def load_stores(project: Project, our_settings: Settings, location: Location, chosen: Sequence[Store]) -> ProjectMemory:
    draft, warnings = Draft(), list[str]()
    settings, for_all = _claude_settings(location, draft, warnings)
    location = replace(location, vault=_memory_folder(settings, location) or location.vault)
    is_off = (
        settings.get("autoMemoryEnabled") is False or location.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1"
    )
    vault = None if is_off else Vault(location.vault)
    candidates = _in(location.root, (*_CLAUDE_FILES, "AGENTS.md", "GEMINI.md"))
    with_block = [file for file in candidates if BEGIN in _text(file, draft)]
    main = Instructions(_main_file(location.root, with_block))
    # A store that is named stands in for any of its format that would be found.
    formats = {store.name.partition(":")[0] for store in chosen}
    found = [store for store in discover(location, agents=not chosen) if store.name.partition(":")[0] not in formats]
    destination = chosen[0] if chosen else _default(location, found, vault, with_block) or main

    files = _with_imports([*with_block, *_instruction_files(location)], location, draft)
    distinct: dict[str, Store] = {}
    for store in (destination, *chosen, *found, *filter(None, [vault]), *map(Instructions, files)):
        distinct.setdefault(real(store.loaded), store)
    contents = [store.load(draft, location) for store in distinct.values()]
    return ProjectMemory(
        project,
        our_settings,
        location,
        destination,
        next((store for store in chosen if isinstance(store, Instructions)), main),
        (*warnings, *(warning for each in contents for warning in each.warnings)),
        tuple(distinct.values()),
        tuple(contents),
        tuple(store.name for store in chosen),
        bool(vault) and for_all,
    )
