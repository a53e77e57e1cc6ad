"""Everything in a project that tidying looks at: what this agent loads, and what others do, or only further down."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.agents.registry import AGENTS, title_of
from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, read_bytes, real
from dreaming.records.contents import StoreContents
from dreaming.stores.audience import Audience, is_prose
from dreaming.stores.editing.frontmatter import fields, split_frontmatter
from dreaming.stores.editing.reading import leads_out
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import INSTRUCTIONS, open_store
from dreaming.stores.store import Format, Location, Store
from dreaming.text.tokens import estimate

_HIDDEN = (".claude", ".github")  # A file in one of these speaks for the folder above.
_FOREIGN = ("node_modules", "vendor", "site-packages", "testdata", "fixtures", "templates", ".worktrees", "worktrees")


class LoadedStore(Struct, frozen=True):
    """A store, with who loads it and where."""

    store: str
    format: Format
    contents: StoreContents
    loaded: str  # The file that is loaded.
    agents: frozenset[str]
    folder: Path | None  # It applies in this folder and below. None is everywhere.
    always: bool  # In every session at the project's root.
    own: bool  # It is this project's, and no other's.


class Skill(Struct, frozen=True):
    name: str
    path: str
    description: str
    text: str


def _folder_of(file: Path) -> Path | None:
    """Return the folder that an instruction file speaks for, or None if no agent looks for a file in that place."""
    for agent in AGENTS.values():
        # The longest first: `.claude/CLAUDE.md` speaks for the folder that holds `.claude`.
        for pattern in sorted(agent.instruction_files, key=len, reverse=True):
            if "*" not in pattern and file.match(pattern):
                return file.parents[pattern.count("/")]
    return None


def _applies_in(store: Store, location: Location) -> Path | None:
    """Return the folder in and below which a store applies, or None for everywhere."""
    root = location.root
    if not store.format.is_instruction_file:
        return root
    if store.loaded.is_relative_to(location.claude):
        return None
    folder = store.loaded.parent
    for parent in (folder, *folder.parents):
        if parent.name in _HIDDEN and not root.is_relative_to(parent):
            folder = parent.parent
            break
    if _folder_of(store.loaded) or root.is_relative_to(folder):
        return folder
    return root  # A file that is imported or named applies wherever the project does.


def _level_files(memory: ProjectMemory) -> list[Path]:
    """Return the CLAUDE.md of each level of a tree."""
    files = []
    for contents in memory.contents:
        for level in contents.levels:
            file = Path(level.folder, "CLAUDE.md")
            if not leads_out(file, Path(level.folder)):
                files.append(file)
    return files


def _in_repository(root: Path, repository_files: Sequence[str]) -> list[Path]:
    """Return the instruction files of any agent, at any depth, outside other people's code."""
    names: set[str] = set()
    for agent in AGENTS.values():
        names.update(pattern.rpartition("/")[2] for pattern in agent.instruction_files if "*" not in pattern)
    files = []
    for path in repository_files:
        if path.rpartition("/")[2] in names and set(_FOREIGN).isdisjoint(path.split("/")):
            files.append(root / path)
    return files


def all_stores(memory: ProjectMemory, repository_files: Sequence[str]) -> list[LoadedStore]:
    """Return the project's stores, and the instruction files that only other agents load, or only further down."""
    root = memory.location.root
    draft = Draft()
    level_files = _level_files(memory)
    loaded = list(zip(memory.stores, memory.contents, strict=True))
    seen = {real(store.loaded) for store in memory.stores}
    subfolders = []
    for file in (*_in_repository(root, repository_files), *level_files):
        subfolders.append(_folder_of(file) or file.parent)
        if real(file) not in seen and is_prose(file):
            seen.add(real(file))
            store = INSTRUCTIONS.open(file)
            loaded.append((store, store.load(draft)))

    audience = Audience(memory.location, draft, list(dict.fromkeys(subfolders)))
    stores = []
    for store, contents in loaded:
        folder = _applies_in(store, memory.location)
        is_inside = Path(real(store.loaded)).is_relative_to(root) or store.loaded in level_files
        stores.append(
            LoadedStore(
                store=store.name,
                format=store.format,
                contents=contents,
                loaded=str(store.loaded),
                agents=audience.of(store),
                folder=folder,
                always=folder is None or root.is_relative_to(folder),
                own=is_inside or store.name in memory.named or not store.format.is_instruction_file,
            )
        )
    return stores


def _weight(holding: LoadedStore, root: Path) -> tuple[int, int]:
    store, contents, loaded, cut = open_store(holding.store), holding.contents, 0, 0
    levels = {each.path for each in contents.levels if root.is_relative_to(each.folder)}
    for path, text in contents.texts.items():
        if path == holding.loaded:
            unread = (each.line for each in contents.index or () if each.path == path and not each.loads)
            data = text.encode(errors="replace")
            part = b"".join(data.splitlines(keepends=True)[: min(unread, default=len(data) + 1) - 1])[: contents.limit]
            loaded, cut = loaded + estimate(part), cut + estimate(data[len(part) :])
        elif path in levels or (not contents.levels and holding.loaded not in contents.texts):
            loaded += estimate(store.always(path, text.encode(errors="replace")))
    return loaded, cut


def weights(held: Sequence[LoadedStore], root: Path) -> dict[str, tuple[int, int]]:
    """By store, the tokens that go into every session at the root, and those past where the agent stops reading."""
    return {each.store: found for each in held if each.always and any(found := _weight(each, root))}


def heaviest(held: Sequence[LoadedStore], sizes: Mapping[str, tuple[int, int]]) -> tuple[str, list[LoadedStore]]:
    """The agent that loads the most, and what it loads, the largest first."""
    loaded = sorted((each for each in held if each.store in sizes), key=lambda each: -sizes[each.store][0])
    agents = sorted({agent for each in loaded for agent in each.agents})
    loads = ((title_of(agent), [each for each in loaded if agent in each.agents]) for agent in agents)
    return max(loads, key=lambda load: sum(sizes[each.store][0] for each in load[1]), default=("", []))


def skills(folders: Sequence[Path], warnings: list[str]) -> Iterator[Skill]:
    """Skills and commands, under each of Claude Code's folders."""
    for folder in folders:
        for path in filter(is_prose, sorted([*folder.glob("skills/*/SKILL.md"), *folder.glob("commands/*.md")])):
            try:
                text = decode(read_bytes(path) or b"")
            except DreamingError as error:
                warnings.append(str(error))
                continue
            head, body = split_frontmatter(text)
            description = fields(head).get("description") or body.strip().partition("\n")[0].strip("# ")
            yield Skill(path.parent.name if path.name == "SKILL.md" else path.stem, str(path), description, text)
