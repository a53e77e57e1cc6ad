"""Everything in a project that tidying looks at: what this agent loads, and what others do, or only further down."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, read_bytes, real
from dreaming.records.contents import StoreContents
from dreaming.stores.editing import markdown
from dreaming.stores.editing.frontmatter import fields, split_frontmatter
from dreaming.stores.editing.reading import leads_out
from dreaming.stores.formats.instructions import Instructions
from dreaming.stores.project import ProjectMemory, is_prose
from dreaming.stores.registry import open_store
from dreaming.stores.store import Store
from dreaming.text.tokens import estimate

CLAUDE = "Claude Code"

_AGENTS = {
    "CLAUDE.md": CLAUDE,
    "CLAUDE.local.md": CLAUDE,
    "AGENTS.md": "Codex",
    "GEMINI.md": "Gemini CLI",
    "copilot-instructions.md": "Copilot",
    ".cursorrules": "Cursor",
}
_FOREIGN = ("node_modules", "vendor", "site-packages", "testdata", "fixtures", "templates", ".worktrees", "worktrees")


class LoadedStore(Struct, frozen=True):
    """A store, with who loads it and where."""

    store: str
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


def _folder(store: Store, root: Path, claude: Path) -> Path | None:
    if not isinstance(store, Instructions):
        return root
    if store.loaded.is_relative_to(claude):
        return None
    folder = store.loaded.parent
    hidden = next(
        (
            each
            for each in (folder, *folder.parents)
            if each.name in (".claude", ".github") and not root.is_relative_to(each)
        ),
        None,
    )
    folder = hidden.parent if hidden else folder
    # A file that is imported or named applies wherever the project does.
    return folder if store.loaded.name in _AGENTS or root.is_relative_to(folder) else root


def _agents(store: Store, contents: StoreContents, imported: Sequence[str]) -> frozenset[str]:
    if contents.store_settings.apart:
        return frozenset({f"The agent {store.path.name}"})
    agents = {_AGENTS.get(store.loaded.name, CLAUDE)}
    alone = store.loaded.name == "AGENTS.md" and not any(
        os.path.exists(store.loaded.parent / each) for each in ("CLAUDE.md", ".claude/CLAUDE.md")
    )
    return frozenset(agents | {CLAUDE} if alone or real(store.loaded) in imported else agents)


def holdings(context: ProjectMemory, root: Path, claude: Path, files: Sequence[str]) -> list[LoadedStore]:
    """`files` are the repository's, from its root."""
    loaded, draft = list(zip(context.stores, context.contents, strict=True)), Draft()
    seen = {real(store.loaded) for store in context.stores}
    levels = [Path(level.folder) for each in context.contents for level in each.levels]
    names = (name for name in files if name.rpartition("/")[2] in _AGENTS and set(_FOREIGN).isdisjoint(name.split("/")))
    ruled = [path for folder in levels if not leads_out(path := folder / "CLAUDE.md", folder)]
    for path in (*(root / name for name in names), *ruled):
        if real(path) not in seen and is_prose(path):
            seen.add(real(path))
            other = Instructions(path)
            loaded.append((other, other.load(draft)))
    imported = [
        real(Path(path).parent / name)
        for store, contents in loaded
        for path, text in contents.texts.items()
        if isinstance(store, Instructions) and "@" in text
        for name in markdown.parse(text).imports
    ]
    found = []
    for store, contents in loaded:
        folder = _folder(store, root, claude)
        always = folder is None or root.is_relative_to(folder)
        inside = Path(real(store.loaded)).is_relative_to(root) or store.loaded in ruled
        own = inside or store.name in context.named or not isinstance(store, Instructions)
        found.append(
            LoadedStore(
                store.name, contents, str(store.loaded), _agents(store, contents, imported), folder, always, own
            )
        )
    return found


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
    loads = ((agent, [each for each in loaded if agent in each.agents]) for agent in agents)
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
