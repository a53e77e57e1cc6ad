"""The instruction files that can be slimmed, and the agents that must still find their text."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.files import Draft, real
from dreaming.stores.editing import markdown, sections
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.markdown import Passage
from dreaming.stores.editing.sections import Section
from dreaming.stores.project import ProjectMemory
from dreaming.text.tokens import estimate


class Source(Struct, frozen=True, kw_only=True, dict=True):
    """An instruction file of the project that some agent loads into every session."""

    path: Path  # With no symbolic link in it.
    name: str  # From the project's root.
    lines: tuple[str, ...]  # With their ends.
    readers: tuple[str, ...]  # The agents in use that load it.
    owners: tuple[str, ...]  # The agents that it is written for, whether or not they are in use.

    @cached_property
    def text(self) -> str:
        """The whole file."""
        return "".join(self.lines)

    @property
    def tokens(self) -> int:
        """The size of the whole file."""
        return estimate(self.text.encode())

    @cached_property
    def sections(self) -> tuple[Section, ...]:
        """The outermost sections that may be cut. A title that stands over the whole file is not such a section."""
        outermost = sections.outline(self.text)
        if len(outermost) == 1 and not "".join(self.lines[: outermost[0].start]).strip():
            return outermost[0].children
        return outermost

    def body_of(self, section: Section) -> str:
        """Return all that is under a section's heading."""
        return "".join(self.lines[section.body : section.end])

    def tokens_in(self, section: Section) -> int:
        """Return the size of what is under a section's heading."""
        return estimate(self.body_of(section).encode())

    def passages_in(self, section: Section) -> list[Passage]:
        """Return a section's paragraphs, list items, tables and blocks of code."""
        passages = markdown.parse(self.text).rules
        return [passage for passage in passages if section.body <= passage.start < section.end]


def find_sources(memory: ProjectMemory, warnings: list[str]) -> list[Source]:
    """Return the project's own always-loaded files, the largest first. A file that cannot be edited is a warning."""
    root = memory.location.root
    loaders_by_path: dict[Path, list[str]] = {}
    for agent, agent_files in memory.audience.files.items():
        for path in map(Path, agent_files.loaded.keys() - agent_files.conditional):
            if path.is_relative_to(root) and root != memory.location.home:  # In home, they are every project's.
                loaders_by_path.setdefault(path, []).append(agent)

    sources = []
    for path, loaders in loaders_by_path.items():
        name = path.relative_to(root).as_posix()
        if ".local." in path.name:
            continue  # The file is private, and each place that its text could go to is shared.
        try:
            lines = Lines(path, Draft()).lines
        except DreamingError as error:
            warnings.append(f"{error} It was left out.")
            continue
        owners = _owners(path, loaders, root)
        in_use = memory.audience.in_use
        readers = tuple(agent for agent in loaders if agent in in_use) if in_use else owners
        sources.append(Source(path=path, name=name, lines=tuple(lines), readers=readers, owners=owners))
    return sorted(sources, key=lambda source: (-source.tokens, source.name))


def _owners(path: Path, loaders: Sequence[str], root: Path) -> tuple[str, ...]:
    """Return the agents that load a file, less those that only fall back on it for want of their own."""
    owners = []
    for agent in loaders:
        rules = AGENTS[agent].loading
        fallbacks = [real(root / name) for name in rules.fallback_files if name != rules.main_file]
        has_its_own_file = (root / rules.main_file).is_file()  # Which imports this file, or is a link to it.
        if str(path) not in fallbacks or has_its_own_file:
            owners.append(agent)
    return tuple(owners or loaders)
