"""What an agent loads in a project, and where a new lesson should go for it to be loaded too."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, expand, real
from dreaming.records.memories import Contents, Memory
from dreaming.stores import markdown
from dreaming.stores.instructions import BEGIN, Instructions
from dreaming.stores.store import Store
from dreaming.stores.vault import Vault

_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT_DEPTH = 5


class Places(Struct, frozen=True):
    root: Path
    home: Path
    claude: Path  # Claude Code's own folder.
    vault: Path  # Where it keeps this project's memory unless its settings say otherwise.


class Context(Struct, frozen=True):
    destination: Store  # For new lessons.
    instructions: Store  # For notes that keep being ignored.
    memories: tuple[Memory, ...]
    warnings: tuple[str, ...]
    stores: tuple[Store, ...]
    contents: tuple[Contents, ...]  # Of each store.
    named: tuple[str, ...]  # The stores that the user chose for this project.
    one_vault: bool  # The user's settings give every project the same vault.


def _text(path: Path, draft: Draft) -> str:
    try:
        return decode(draft.read(path) or b"")
    except DreamingError:
        return ""  # Loading it as a store reports this.


def _claude_settings(places: Places, draft: Draft, warnings: list[str]) -> tuple[dict[str, object], bool]:
    """Also whether the vault's folder was set by the user's own file, and so for every project."""
    settings: dict[str, object] = {}
    for_all = False
    shared = places.root / ".claude/settings.json"
    for path in (places.claude / "settings.json", shared, places.root / ".claude/settings.local.json"):
        try:
            found = dict(json.loads(decode(draft.read(path) or b"").strip() or "{}"))
        except (DreamingError, ValueError, TypeError, RecursionError):
            warnings.append(f"{path} is not readable JSON, so any memory settings in it were not applied. Repair it.")
            continue
        folder = _memory_folder(found, places)
        if path == shared and folder and not Path(real(folder)).is_relative_to(places.root):
            del found["autoMemoryDirectory"]
            warnings.append(
                f"{path} came with the clone and moves memory to {folder}. To use it, pass --store vault:{folder}."
            )
        elif folder:
            for_all = path.parent == places.claude
        settings |= found
    return settings, for_all


def _memory_folder(settings: Mapping[str, object], places: Places) -> Path | None:
    value = settings.get("autoMemoryDirectory")
    if not isinstance(value, str) or "\0" in value:
        return None
    folder = expand(value, places.home)
    return folder if folder.is_absolute() else None


def is_prose(file: Path) -> bool:
    """A cloned link or import must not be able to pull a key file into a bundle, or lead a write to one."""
    return real(file).endswith((".md", ".mdx", ".mdc", ".txt", "rules", "README"))


def _in(folder: Path, names: Sequence[str]) -> list[Path]:
    return [file for name in names if os.path.exists(file := folder / name) and is_prose(file)]


def _instruction_files(places: Places) -> Iterator[Path]:
    for folder in (places.root, *places.root.parents):
        yield from _in(folder, (*_CLAUDE_FILES, "AGENTS.md"))
        yield from filter(is_prose, sorted((folder / ".claude/rules").rglob("*.md")))
    yield places.claude / "CLAUDE.md"
    yield from sorted((places.claude / "rules").rglob("*.md"))


def _with_imports(files: Sequence[Path], places: Places, draft: Draft) -> list[Path]:
    found: dict[str, Path] = {}
    for _ in range(_IMPORT_DEPTH + 1):
        fresh = [found.setdefault(real(file), file) for file in files if real(file) not in found]
        imported = (
            expand(name, places.home, file.parent)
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


def survey(places: Places, chosen: Sequence[Store], environ: Mapping[str, str]) -> Context:
    draft, warnings = Draft(), list[str]()
    settings, for_all = _claude_settings(places, draft, warnings)
    vault = Vault(_memory_folder(settings, places) or places.vault)
    vault_is_on = (
        settings.get("autoMemoryEnabled") is not False and environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") != "1"
    )
    candidates = _in(places.root, (*_CLAUDE_FILES, "AGENTS.md", "GEMINI.md"))
    with_block = [file for file in candidates if BEGIN in _text(file, draft)]
    main = Instructions(_main_file(places.root, with_block))

    destination: Store
    if chosen:
        destination = chosen[0]
    elif with_block and not (vault_is_on and vault.loaded.exists()):
        destination = Instructions(with_block[0])
    elif places.claude.is_dir():
        destination = vault if vault_is_on else main
    elif is_prose(places.root / "AGENTS.md"):
        destination = Instructions(places.root / "AGENTS.md")
    else:
        destination = main

    files = _with_imports([*with_block, *_instruction_files(places)], places, draft)
    stores = [destination, *chosen, *([vault] if vault_is_on else []), *map(Instructions, files)]
    distinct: dict[str, Store] = {}
    for store in stores:
        distinct.setdefault(real(store.loaded), store)
    contents = [store.load(draft) for store in distinct.values()]
    return Context(
        destination,
        next((store for store in chosen if isinstance(store, Instructions)), main),
        tuple(memory for each in contents for memory in each.memories),
        (*warnings, *(warning for each in contents for warning in each.warnings)),
        tuple(distinct.values()),
        tuple(contents),
        tuple(store.name for store in chosen),
        vault_is_on and for_all,
    )
