"""All of a project's memory that tidying looks at, and how much of it goes into every session.

That is more than the project's stores: it has the instruction files that only other agents load,
those that are loaded only further down, and the playbooks: the files of skills, slash commands and subagents,
with the notes that subagents keep in the repository.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from dreaming.agents.registry import AGENTS, title_of
from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, read_bytes, real
from dreaming.records.contents import StoreContents
from dreaming.stores.audience import Audience
from dreaming.stores.editing import frontmatter
from dreaming.stores.editing.reading import leads_out
from dreaming.stores.instruction_files import InstructionFiles, is_prose
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import INSTRUCTIONS, open_store
from dreaming.stores.store import Format, Location, Store
from dreaming.text.patterns import lazy_pattern
from dreaming.text.tokens import estimate

# An instruction file in one of these speaks for the folder above.
_SETTINGS_FOLDERS = (".claude", ".cursor", ".github")
# Such as ".claude/agents/reviewer.md", ".opencode/command/ship.md" or "web/.agents/skills/release/SKILL.md".
_PLAYBOOK = lazy_pattern(
    r"(?:^|/)\.(?:claude|agents|codex|gemini|opencode|cursor|github)/"
    r"(?:skills?|commands?|agents?|agent-memory|prompts)/.*\.md$"
)
# An instruction file under one of these is not the project's own.
FOREIGN_FOLDERS = frozenset(
    {"node_modules", "vendor", "site-packages", "testdata", "fixtures", "templates", ".worktrees", "worktrees"}
)


class LoadedStore(Struct, frozen=True):
    """A store and its contents, with who loads it and where."""

    name: str  # As FORMAT:PATH.
    format: Format
    contents: StoreContents
    main_path: str  # The file that is loaded, or else the folder of the memories.
    agents: frozenset[str]
    folder: Path | None  # It applies in this folder and below. None is everywhere.
    always: bool  # It is in every session at the project's root.
    is_conditional: bool  # It is loaded only for some work, as a rules file with `paths:` is.
    own: bool  # It is this project's, and no other's.


class Skill(Struct, frozen=True):
    """One of Claude Code's skills or commands."""

    name: str
    path: str
    description: str
    text: str  # The whole file.

    @property
    def is_command(self) -> bool:
        """Whether it is a slash command."""
        return Path(self.path).name != "SKILL.md"


class Weight(NamedTuple):
    """The size of a store's always-loaded text, in tokens."""

    loaded: int  # What goes into every session.
    cut: int  # What is past the point where the agent stops reading.


def all_stores(memory: ProjectMemory, repository_files: Sequence[str]) -> list[LoadedStore]:
    """Return the project's stores, and the instruction files that only other agents load, or only further down."""
    root = memory.location.root
    draft = Draft()
    level_files = _level_files(memory)
    stores_with_contents = list(zip(memory.stores, memory.contents, strict=True))
    seen = {real(store.main_path) for store in memory.stores}
    subfolders = []
    for file in (*_instruction_files_among(repository_files, root), *level_files):
        subfolders.append(folder_of(file) or file.parent)
        if real(file) not in seen and is_prose(file):
            seen.add(real(file))
            store = INSTRUCTIONS.open(file)
            stores_with_contents.append((store, store.load(draft)))

    audience = Audience(InstructionFiles(memory.location, draft), memory.audience.in_use, subfolders)
    loaded_stores = []
    for store, contents in stores_with_contents:
        folder = _applies_in(store, memory.location)
        is_conditional = audience.is_conditional(store)
        is_inside = Path(real(store.main_path)).is_relative_to(root) or store.main_path in level_files
        loaded_store = LoadedStore(
            name=store.name,
            format=store.format,
            contents=contents,
            main_path=str(store.main_path),
            agents=audience.of(store),
            folder=folder,
            always=(folder is None or root.is_relative_to(folder)) and not is_conditional,
            is_conditional=is_conditional,
            own=is_inside or store.name in memory.named or not store.format.is_instruction_file,
        )
        loaded_stores.append(loaded_store)
    return loaded_stores


def playbooks(root: Path, repository_files: Sequence[str], stores: Sequence[LoadedStore]) -> list[LoadedStore]:
    """Return the repository's playbooks, each read as an instruction file. Any that is among `stores` is left out."""
    seen: set[str] = set()
    for store in stores:
        seen.update(map(real, map(Path, store.contents.texts)))
    draft = Draft()
    found = []
    for path in repository_files:
        if not _PLAYBOOK.search(path) or not FOREIGN_FOLDERS.isdisjoint(path.split("/")):
            continue
        file = root / path
        if real(file) in seen or leads_out(file, root) or not is_prose(file):
            continue
        seen.add(real(file))
        adapter = INSTRUCTIONS.open(file)
        playbook = LoadedStore(
            name=adapter.name,
            format=adapter.format,
            contents=adapter.load(draft),
            main_path=str(file),
            agents=frozenset(AGENTS),
            folder=root,
            always=False,
            is_conditional=True,
            own=True,
        )
        found.append(playbook)
    return found


def _level_files(memory: ProjectMemory) -> list[Path]:
    """Return the CLAUDE.md of each level of a tree."""
    files = []
    for contents in memory.contents:
        for level in contents.levels:
            file = Path(level.folder, "CLAUDE.md")
            if not leads_out(file, Path(level.folder)):
                files.append(file)
    return files


def _instruction_files_among(repository_files: Sequence[str], root: Path) -> list[Path]:
    """Return the instruction files of any agent, at any depth, outside other people's code."""
    names = set()
    rule_folders = []
    for pattern in _patterns():
        if "*" in pattern:
            rule_folders.append(pattern.partition("*")[0])
        else:
            names.add(pattern.rpartition("/")[2])

    files = []
    for path in repository_files:
        is_named = path.rpartition("/")[2] in names
        is_rule_file = any(folder in path for folder in rule_folders) and folder_of(root / path)
        if _PLAYBOOK.search(path):
            continue  # A skill's own AGENTS.md is loaded with that skill, if at all.
        if (is_named or is_rule_file) and FOREIGN_FOLDERS.isdisjoint(path.split("/")):
            files.append(root / path)
    return files


@cache
def _patterns() -> list[str]:
    """Return every agent's names and globs for instruction files, the longest first."""
    patterns: set[str] = set()
    for agent in AGENTS.values():
        patterns.update(agent.loading.files)
    return sorted(patterns, key=lambda pattern: (-len(pattern), pattern))


def folder_of(file: Path) -> Path | None:
    """Return the folder that an instruction file speaks for, or None if no agent looks for a file in that place."""
    for pattern in _patterns():
        # For ".cursor/rules/**/*.mdc", these are ".cursor/rules" and "*.mdc".
        rule_folder, is_glob, name = pattern.partition("/**/")
        if not is_glob and file.match(pattern):
            return file.parents[pattern.count("/")]
        if is_glob and file.match(name):
            for parent in file.parents:
                if parent.match(rule_folder):
                    return parent.parents[rule_folder.count("/")]
    return None


def _applies_in(store: Store, location: Location) -> Path | None:
    """Return the folder in and below which a store applies, or None for everywhere."""
    root = location.root
    if not store.format.is_instruction_file:
        return root
    if store.main_path.is_relative_to(location.claude):
        return None
    folder = folder_of(store.main_path)
    if folder:
        return folder
    folder = store.main_path.parent
    for parent in (folder, *folder.parents):
        if parent.name in _SETTINGS_FOLDERS and not root.is_relative_to(parent):
            folder = parent.parent
            break
    if root.is_relative_to(folder):
        return folder
    return root  # A file that is imported or named applies wherever the project does.


def weights(stores: Sequence[LoadedStore], root: Path) -> dict[str, Weight]:
    """Return the weight of each store that has any in a session at the project's root, by its name."""
    by_name = {}
    for store in stores:
        if not store.always:
            continue
        weight = _weigh(store, root)
        if weight.loaded or weight.cut:
            by_name[store.name] = weight
    return by_name


def _weigh(store: LoadedStore, root: Path) -> Weight:
    contents = store.contents
    adapter = open_store(store.name)
    level_files_in_view = {level.path for level in contents.levels if root.is_relative_to(level.folder)}
    # Without levels or a main file, the agent may load a part of any file, as it does of each skill.
    may_load_any_file = not contents.levels and store.main_path not in contents.texts

    loaded = 0
    cut = 0
    for path, text in contents.texts.items():
        if path == store.main_path:
            data = text.encode(errors="replace")
            part = _part_that_is_read(data, path, contents)
            loaded += estimate(part)
            cut += estimate(data[len(part) :])
        elif path in level_files_in_view or may_load_any_file:
            loaded += estimate(adapter.always(path, text.encode(errors="replace")))
    return Weight(loaded, cut)


def _part_that_is_read(data: bytes, path: str, contents: StoreContents) -> bytes:
    """Return a store's main file up to its first entry that is not loaded, and within its limit."""
    unread_lines = []
    for entry in contents.index or ():
        if entry.path == path and not entry.loads:
            unread_lines.append(entry.line)
    if unread_lines:
        lines = data.splitlines(keepends=True)
        data = b"".join(lines[: min(unread_lines) - 1])
    return data[: contents.limit]


def heaviest(stores: Sequence[LoadedStore], sizes: Mapping[str, Weight]) -> tuple[str, list[LoadedStore]]:
    """Return the title of the agent that loads the most, and its stores, the largest first.

    `sizes` is what `weights` returned. If no agent loads anything, the title is "".
    """
    weighed = [store for store in stores if store.name in sizes]
    stores_by_agent: dict[str, list[LoadedStore]] = {}
    for store in sorted(weighed, key=lambda store: -sizes[store.name].loaded):
        for agent in store.agents:
            stores_by_agent.setdefault(agent, []).append(store)
    if not stores_by_agent:
        return "", []

    def total(agent: str) -> int:
        return sum(sizes[store.name].loaded for store in stores_by_agent[agent])

    agent = max(sorted(stores_by_agent), key=total)
    return title_of(agent), stores_by_agent[agent]


def skills(folders: Sequence[Path], warnings: list[str]) -> Iterator[Skill]:
    """Yield the skills and commands in these `.claude` folders. One that cannot be read is a warning."""
    for folder in folders:
        for path in sorted([*folder.glob("skills/*/SKILL.md"), *folder.glob("commands/*.md")]):
            if not is_prose(path):
                continue
            try:
                text = decode(read_bytes(path) or b"")
            except DreamingError as error:
                warnings.append(str(error))
                continue
            yield _parse_skill(path, text)


def _parse_skill(path: Path, text: str) -> Skill:
    head, body = frontmatter.split_frontmatter(text)
    first_line = body.strip().partition("\n")[0].strip("# ")
    return Skill(
        name=path.parent.name if path.name == "SKILL.md" else path.stem,
        path=str(path),
        description=frontmatter.read(head).fields.get("description") or first_line,
        text=text,
    )
