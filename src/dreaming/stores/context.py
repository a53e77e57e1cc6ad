"""What an agent loads in a project, and where a new lesson should go for it to be loaded too."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, expand, real
from dreaming.records.contents import Contents
from dreaming.records.memories import Memory
from dreaming.stores import markdown
from dreaming.stores.dates import Dates
from dreaming.stores.discovery import discover
from dreaming.stores.instructions import BEGIN, Instructions
from dreaming.stores.store import Site, Store
from dreaming.stores.vault.adapter import Vault

_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT_DEPTH = 5


class Context(Struct, frozen=True):
    site: Site
    destination: Store  # For new lessons.
    instructions: Store  # For notes that keep being ignored.
    warnings: tuple[str, ...]
    stores: tuple[Store, ...]  # The destination first.
    contents: tuple[Contents, ...]  # Of each store.
    named: tuple[str, ...]  # The stores that the user chose for this project.
    one_vault: bool  # The user's settings give every project the same vault.
    dates: Dates = field(default_factory=Dates)

    @property
    def by_name(self) -> dict[str, Contents]:
        return {store.name: contents for store, contents in zip(self.stores, self.contents, strict=True)}

    @property
    def memories(self) -> tuple[Memory, ...]:
        return tuple(memory for each in self.contents for memory in each.memories)

    @property
    def in_view(self) -> list[Memory]:
        """What an agent in this project has: nothing of a level beside it, or of another subagent."""
        own = (each for each in self.contents if each is self.contents[0] or not each.customs.apart)
        root = self.site.root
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


def _claude_settings(site: Site, draft: Draft, warnings: list[str]) -> tuple[dict[str, object], bool]:
    """Also whether the vault's folder was set by the user's own file, and so for every project."""
    settings: dict[str, object] = {}
    for_all = False
    shared = site.root / ".claude/settings.json"
    for path in (site.claude / "settings.json", shared, site.root / ".claude/settings.local.json"):
        try:
            found = dict(json.loads(decode(draft.read(path) or b"").strip() or "{}"))
        except (DreamingError, ValueError, TypeError, RecursionError):
            warnings.append(f"{path} is not readable JSON, so any memory settings in it were not applied. Repair it.")
            continue
        folder = _memory_folder(found, site)
        if path == shared and folder and not Path(real(folder)).is_relative_to(site.root):
            del found["autoMemoryDirectory"]
            warnings.append(
                f"{path} came with the clone and moves memory to {folder}. To use it, pass --store vault:{folder}."
            )
        elif folder:
            for_all = path.parent == site.claude
        settings |= found
    return settings, for_all


def _memory_folder(settings: Mapping[str, object], site: Site) -> Path | None:
    value = settings.get("autoMemoryDirectory")
    if not isinstance(value, str) or "\0" in value:
        return None
    folder = expand(value, site.home)
    return folder if folder.is_absolute() else None


def located(site: Site) -> Site:
    """With its vault where Claude Code's settings put it."""
    return replace(site, vault=_memory_folder(_claude_settings(site, Draft(), [])[0], site) or site.vault)


def is_prose(file: Path) -> bool:
    """A cloned link or import must not be able to pull a key file into a bundle, or lead a write to one."""
    return real(file).endswith((".md", ".mdx", ".mdc", ".txt", "rules", "README"))


def _in(folder: Path, names: Sequence[str]) -> list[Path]:
    return [file for name in names if os.path.exists(file := folder / name) and is_prose(file)]


def _instruction_files(site: Site) -> Iterator[Path]:
    for folder in (site.root, *site.root.parents):
        yield from _in(folder, (*_CLAUDE_FILES, "AGENTS.md"))
        yield from filter(is_prose, sorted((folder / ".claude/rules").rglob("*.md")))
    yield site.claude / "CLAUDE.md"
    yield from sorted((site.claude / "rules").rglob("*.md"))


def _with_imports(files: Sequence[Path], site: Site, draft: Draft) -> list[Path]:
    found: dict[str, Path] = {}
    for _ in range(_IMPORT_DEPTH + 1):
        fresh = [found.setdefault(real(file), file) for file in files if real(file) not in found]
        imported = (
            expand(name, site.home, file.parent)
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


def _is_in_use(store: Store, site: Site) -> bool:
    """A store that serves every project is this one's once it has a place for it."""
    return not store.name.startswith("learnings:") or os.path.isdir(store.path / store.scope(site))


def _default(site: Site, found: Sequence[Store], vault: Vault | None, with_block: Sequence[Path]) -> Store | None:
    """Where new lessons go when the user has not said. None is the main instruction file."""
    agents = [store for store in found if store.name.startswith("tiers:")]
    if used := [store for store in found if store not in agents and _is_in_use(store, site)]:
        return used[0]
    if vault and vault.loaded.exists():
        return vault
    if with_block:
        return Instructions(with_block[0])
    if others := [store for store in found if store not in agents or len(agents) == 1]:
        return others[-1]
    if site.claude.is_dir():
        return vault
    return Instructions(site.root / "AGENTS.md") if is_prose(site.root / "AGENTS.md") else None


def survey(site: Site, chosen: Sequence[Store]) -> Context:
    draft, warnings = Draft(), list[str]()
    settings, for_all = _claude_settings(site, draft, warnings)
    site = replace(site, vault=_memory_folder(settings, site) or site.vault)
    is_off = settings.get("autoMemoryEnabled") is False or site.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1"
    vault = None if is_off else Vault(site.vault)
    candidates = _in(site.root, (*_CLAUDE_FILES, "AGENTS.md", "GEMINI.md"))
    with_block = [file for file in candidates if BEGIN in _text(file, draft)]
    main = Instructions(_main_file(site.root, with_block))
    # A store that is named stands in for any of its format that would be found.
    formats = {store.name.partition(":")[0] for store in chosen}
    found = [store for store in discover(site, agents=not chosen) if store.name.partition(":")[0] not in formats]
    destination = chosen[0] if chosen else _default(site, found, vault, with_block) or main

    files = _with_imports([*with_block, *_instruction_files(site)], site, draft)
    distinct: dict[str, Store] = {}
    for store in (destination, *chosen, *found, *filter(None, [vault]), *map(Instructions, files)):
        distinct.setdefault(real(store.loaded), store)
    contents = [store.load(draft, site) for store in distinct.values()]
    return Context(
        site,
        destination,
        next((store for store in chosen if isinstance(store, Instructions)), main),
        (*warnings, *(warning for each in contents for warning in each.warnings)),
        tuple(distinct.values()),
        tuple(contents),
        tuple(store.name for store in chosen),
        bool(vault) and for_all,
    )
