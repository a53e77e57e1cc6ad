"""Which agents load a store. Hooks, measuring, planning and tidying all take the answer from here."""

import os
from collections.abc import Sequence
from pathlib import Path

from dreaming.agents.agent import Agent
from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, expand, real
from dreaming.stores.editing import markdown
from dreaming.stores.store import Location, Store

_IMPORT_DEPTH = 5
_PROSE_ENDINGS = (".md", ".mdx", ".mdc", ".txt", "rules", "README")


class Audience:
    """The instruction files that each agent loads in one project. It reads each file once."""

    def __init__(self, location: Location, draft: Draft, subfolders: Sequence[Path] = ()) -> None:
        """Look in the project's root and above it, and in `subfolders`, which count once an agent works there."""
        self._location = location
        self._draft = draft
        self._folders = [location.root, *location.root.parents, *subfolders]
        self._imports: dict[Path, list[Path]] = {}
        self._loaded: dict[str, set[str]] = {}

    def of(self, store: Store) -> frozenset[str]:
        """Return the names of the agents that this store is for. A file that no agent loads is for nobody."""
        if store.format.is_for_one_subagent:
            return frozenset({f"The agent {store.path.name}"})
        if not store.format.is_instruction_file:
            return frozenset(agent.name for agent in store.format.agents)
        file = real(store.loaded)
        return frozenset(name for name, agent in AGENTS.items() if file in self._real_paths(agent))

    def with_imports(self, files: Sequence[Path]) -> list[Path]:
        """Return these files, and then those that they import. A file that has several names comes once."""
        by_real_path: dict[str, Path] = {}
        for _ in range(_IMPORT_DEPTH + 1):
            imported = []
            for file in files:
                if real(file) not in by_real_path:
                    by_real_path[real(file)] = file
                    imported += self._imported_by(file)
            files = imported
        return list(by_real_path.values())

    def _real_paths(self, agent: Agent) -> set[str]:
        if agent.name not in self._loaded:
            files = self._directly_loaded(agent)
            if agent.follows_imports:
                files = self.with_imports(files)
            self._loaded[agent.name] = {real(file) for file in files}
        return self._loaded[agent.name]

    def _directly_loaded(self, agent: Agent) -> list[Path]:
        files = user_files(agent, self._location)
        is_hidden_everywhere = bool(files_in(self._location.root, agent.fallback_hidden_by))
        for folder in self._folders:
            files += files_in(folder, agent.instruction_files)
            if not is_hidden_everywhere and not files_in(folder, agent.fallback_hidden_by):
                files += files_in(folder, agent.fallback_files)
        return files

    def _imported_by(self, file: Path) -> list[Path]:
        if file not in self._imports:
            text = text_of(file, self._draft)
            names = markdown.parse(text).imports if "@" in text else ()
            targets = [expand(name, self._location.home, file.parent) for name in names]
            self._imports[file] = [target for target in targets if is_prose(target) and os.path.isfile(target)]
        return self._imports[file]


def is_prose(file: Path) -> bool:
    """Return whether a file may be read as instructions. A cloned link or import must never lead us to a key."""
    return real(file).endswith(_PROSE_ENDINGS)


def files_in(folder: Path, patterns: Sequence[str]) -> list[Path]:
    """Return the instruction files under a folder that have these names or match these globs."""
    files = []
    for pattern in patterns:
        if "*" in pattern:
            top, _, rest = pattern.partition("/*")
            files += sorted((folder / top).glob(f"*{rest}"))
        elif os.path.exists(folder / pattern):
            files.append(folder / pattern)
    return [file for file in files if is_prose(file)]


def user_files(agent: Agent, location: Location) -> list[Path]:
    """Return the user's own instruction files for an agent, which it loads in every project."""
    folder = agent.folder(location.home, location.environ)
    return files_in(folder, agent.user_files) if folder else []


def text_of(file: Path, draft: Draft) -> str:
    """Return a file's text, or nothing if it cannot be read. Loading it as a store reports that."""
    try:
        return decode(draft.read(file) or b"")
    except DreamingError:
        return ""
