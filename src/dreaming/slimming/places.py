"""Where a section can go, so that each agent that loads it today still finds it."""

import os
import posixpath
from collections.abc import Sequence

from msgspec import Struct

from dreaming.agents.registry import AGENTS
from dreaming.files import Draft, real
from dreaming.repository.checkout import Repository
from dreaming.slimming.reading import folder_of
from dreaming.slimming.sources import Source
from dreaming.stores.agent_files import AgentFiles
from dreaming.stores.editing.names import free_name, slugify
from dreaming.stores.editing.reading import leads_out
from dreaming.stores.instruction_files import InstructionFiles
from dreaming.stores.store import Location

_PAGE_FOLDERS = ("docs/agents", ".agents/docs")  # The first that can take a page is used.
_WORDS_OF_A_NAME = 5


class Place(Struct, frozen=True):
    """A file for a section. The fields are those of a `Cut`."""

    to: str
    paths: tuple[str, ...] = ()
    importers: tuple[str, ...] = ()


class Places:
    """Finds files for the sections of one project, and gives no name twice."""

    def __init__(self, location: Location, repository: Repository) -> None:
        self._location = location
        self._repository = repository
        self._root = location.root
        self._taken: set[str] = set()

    def take(self, place: Place) -> None:
        """Note that a section is going to this place."""
        self._taken.add(place.to)

    def for_paths(self, source: Source, title: str, paths: Sequence[str]) -> Place | None:
        """Return a file that the source's readers load only for work on these paths or globs, or None."""
        return self._rules_file(source, title, paths) or self._nested_file(source, paths)

    def page(self, source: Source, title: str) -> Place | None:
        """Return a page that no agent loads until it follows a link, or None."""
        for folder in _PAGE_FOLDERS:
            name = self._free_file(folder, title)
            if self._can_take(name, source):
                return Place(name)
        return None

    def _rules_file(self, source: Source, title: str, paths: Sequence[str]) -> Place | None:
        folders = {AGENTS[agent].loading.scoped_rules_folder for agent in (*source.readers, *source.owners)}
        if len(folders) != 1 or "" in folders:
            return None
        name = self._free_file(folders.pop(), title)
        if not self._can_take(name, source):
            return None
        globs = [f"{path}/**" if (self._root / path).is_dir() else path for path in paths]
        return Place(name, paths=tuple(globs))

    def _nested_file(self, source: Source, paths: Sequence[str]) -> Place | None:
        folders = [folder_of(path.partition("*")[0], self._repository) for path in paths]
        folder = posixpath.commonpath(folders)
        name = f"{folder}/{source.path.name}"
        if not folder or not (self._root / folder).is_dir() or not self._can_take(name, source):
            return None

        importers = []
        for agent in source.readers:
            if self._loads(agent, name):
                continue
            rules = AGENTS[agent].loading
            importer = f"{folder}/{rules.main_file}"
            if not rules.import_depth or not self._loads(agent, importer) or not self._can_take(importer, source):
                return None
            importers.append(importer)
        if len(importers) == len(source.readers):
            return None  # No agent knows a file of this name.
        return Place(name, importers=tuple(dict.fromkeys(importers)))

    def _loads(self, agent: str, name: str) -> bool:
        """Return whether an agent that works in a file's folder would load the file, and nothing less than today."""
        file = self._root / name

        def loaded(files: InstructionFiles) -> set[str]:
            return set(AgentFiles(AGENTS[agent], files, [file.parent], is_in_use=True).loaded)

        today = loaded(InstructionFiles(self._location, Draft()))
        with_the_file = loaded(InstructionFiles(self._location, Draft(), assumed=file))
        return real(file) in with_the_file and today <= with_the_file

    def _free_file(self, folder: str, title: str) -> str:
        def is_taken(stem: str) -> bool:
            name = f"{folder}/{stem}.md"
            return name in self._taken or os.path.lexists(self._root / name)

        slug = slugify(title.partition("(")[0], _WORDS_OF_A_NAME) or "section"
        if slug in ("claude", "agents", "gemini"):  # Where case does not count, an agent would load such a file.
            slug += "-notes"
        return f"{folder}/{free_name(slug, is_taken)}.md"

    def _can_take(self, name: str, source: Source) -> bool:
        """Return whether a file can be written inside the project, and git would share it as it does the source."""
        file = self._root / name
        if leads_out(file, self._root) or file.is_symlink() or any(folder.is_file() for folder in file.parents):
            return False
        is_source_private = self._repository.ignores(source.name) and not self._repository.is_shared(source.name)
        return self._repository.ignores(name) == is_source_private
