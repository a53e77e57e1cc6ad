"""What every pass works from: one project's memory, and what the fixes of earlier passes would do to it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from dreaming.records.actions import Action, Archive, GiveWay, Merge, Move, Supersede
from dreaming.records.contents import StoreContents, StoreSettings
from dreaming.records.curation import Judgement, Question
from dreaming.records.memories import Memory
from dreaming.records.signals import Signal
from dreaming.records.tree_facts import common_level
from dreaming.repository.checkout import Repository
from dreaming.repository.past import Past
from dreaming.settings import Settings
from dreaming.stores.audience import Audience
from dreaming.stores.dates import Dates
from dreaming.stores.inventory import LoadedStore, Skill
from dreaming.tidy.embeddings import Embeddings
from dreaming.tidy.lines import Line, split_lines


class NothingToDoError(Exception):
    """A pass has nothing to look at. The message says what is lacking."""


class TidyContext(Struct, frozen=True, dict=True):
    """A project's memory, with everything else that the passes may consult.

    No field is ever set again, but the lists, sets and dicts in them are added to as the passes run.
    """

    root: Path
    now: str
    settings: Settings
    stores: Sequence[LoadedStore]
    playbooks: Sequence[LoadedStore]  # The repository's skills, commands and subagents. They are not memory.
    personal_folders: Sequence[Path]  # Where the user's agents keep skills, commands and subagents for all projects.
    audience: Audience  # Says what each agent loads at the project's root.
    skills: Sequence[Skill]
    signals: Sequence[Signal]
    neighbours: Sequence[str]  # The roots of other projects that keep their notes in this project's vault.
    repository: Repository
    embeddings: Embeddings | None  # None if the `semantic` extra is absent or switched off.
    warnings: list[str]
    pass_details: dict[str, str]  # What `check -v` prints about how a pass went, by the pass's name.
    load_session_ids: Callable[[], frozenset[str]]  # Passes use `session_ids` instead.
    # Lessons that other projects had too few sessions to write. They count as support for the same lesson here.
    rare_lessons: Sequence[Memory] = ()
    judgements: Mapping[str, Judgement] = {}  # What a model has answered, by the id of the question.
    is_nap: bool = False  # In a tree, only the levels from the project up to the top are to be tidied.

    questions: list[Question] = []  # Those that the passes have raised, and no model has answered.
    reviews: dict[
        Memory, Judgement | None
    ] = {}  # For each memory that a model reviews, its answer if it has given one.

    # What the fixes so far would do. `record_fix` fills these in. msgspec gives each context its own empty ones.
    altered: set[Memory] = set()
    relied_on: set[Memory] = set()  # A fix needs these to stay as and where they are.
    planned_scopes: dict[Memory, str] = {}  # The folder that a fix takes each tree fact to.

    repositories: dict[Path, Repository] = {}  # Those that `repository_at` has opened.
    pasts: dict[Path, Past] = {}  # Those that `past_at` has opened.
    dates: Dates = field(default_factory=Dates)

    # The stores

    @cached_property
    def memories(self) -> list[Memory]:
        """The memories of all the stores."""
        memories: list[Memory] = []
        for store in self.stores:
            memories += store.contents.memories
        return memories

    @cached_property
    def stores_by_name(self) -> Mapping[str, LoadedStore]:
        """Each store and each playbook, by its name."""
        return {store.name: store for store in (*self.playbooks, *self.stores)}

    def contents(self) -> Iterator[tuple[str, StoreContents]]:
        """Yield the name and the contents of each store."""
        for store in self.stores:
            yield store.name, store.contents

    def fully_read(self) -> list[StoreContents]:
        """Return the contents of the stores with no unread file. An unread file might hold a link to anything."""
        return [store.contents for store in self.stores if not store.contents.unread]

    def fully_read_trees(self) -> list[StoreContents]:
        """Return the contents of the fully read stores that have levels."""
        return [contents for contents in self.fully_read() if contents.levels]

    def indexed_stores(self) -> list[LoadedStore]:
        """Return the stores whose format has an index, as a vault does, and that have any file."""
        stores = []
        for store in self.stores:
            if store.contents.index is not None and store.contents.texts:
                stores.append(store)
        return stores

    def lines_of_file(self, path: str) -> list[Line]:
        """Return the lines of one of the stores' files."""
        return self._lines_by_path[path]

    @cached_property
    def _lines_by_path(self) -> Mapping[str, list[Line]]:
        lines_by_path = {}
        for store in self.stores_by_name.values():
            for path, text in store.contents.texts.items():
                lines_by_path[path] = split_lines(text)
        return lines_by_path

    def memory_at(self, path: str, line: int) -> Memory | None:
        """Return the memory that starts on this line of a file, if one does."""
        return self._memories_by_place.get((path, line))

    @cached_property
    def _memories_by_place(self) -> Mapping[tuple[str, int], Memory]:
        by_place = {}
        for store in self.stores_by_name.values():
            for memory in store.contents.memories:
                by_place[memory.file, memory.line] = memory
        return by_place

    # One memory

    def store_of(self, memory: Memory) -> LoadedStore:
        """Return the store that holds a memory."""
        return self.stores_by_name[memory.store]

    def store_settings(self, memory: Memory) -> StoreSettings:
        """Return the settings of the store that holds a memory."""
        return self.store_of(memory).contents.store_settings

    def folder(self, memory: Memory) -> Path | None:
        """Return the folder in and below which a memory applies, or None if it applies everywhere."""
        store = self.store_of(memory)
        if memory.is_tree_fact:
            return Path(memory.scope)
        if memory.scope and memory.scope == store.contents.global_scope:
            return None
        return store.folder

    def lines(self, memory: Memory) -> list[Line]:
        """Return a memory's lines, without a note's frontmatter. A tree fact's summary is given as its first line."""
        lines = self.lines_of_file(memory.file)
        if memory.kind != "note":
            return lines[memory.line - 1 : memory.end]
        last_line = memory.end or len(lines)
        body = lines[memory.head : last_line]
        if memory.is_tree_fact:
            return [Line(memory.line, memory.summary), *body]
        return body

    def label(self, memory: Memory) -> str:
        """Return what a message calls a memory, with enough of the path to tell one CLAUDE.md from another."""
        if memory.kind == "note":
            return memory.place
        path = memory.file
        if Path(path).is_relative_to(self.root):
            path = os.path.relpath(path, self.root)
        return f"{path}:{memory.line}"

    def is_shared(self, memory: Memory) -> bool:
        """Return whether a memory is in a file that everyone with a clone of the project has."""
        file = Path(memory.file)
        return file.is_relative_to(self.root) and self.repository.is_shared(file.relative_to(self.root).as_posix())

    # Questions for a model

    def is_curated(self, store: LoadedStore) -> bool:
        """Return whether a model is to read every note of a store. One unread file might change any answer."""
        is_wanted = store.contents.store_settings.is_curated or self.settings.curate_all
        return is_wanted and store.own and not store.contents.unread

    def ask(self, question: Question) -> Judgement | None:
        """Return the answer to a question. If there is none yet, keep the question for a model and return None."""
        judgement = self.judgements.get(question.id)
        if judgement is None:
            self.questions.append(question)
        return judgement

    # The fixes so far

    def record_fix(self, action: Action) -> None:
        """Note what a fix would do, so that later fixes work whether or not it is applied."""
        if isinstance(action, (Archive, GiveWay, Merge, Move, Supersede)):
            self.altered.update(action.targets)
        if isinstance(action, GiveWay):
            self.relied_on.add(action.keeps)
        if isinstance(action, (Merge, Move)) and action.targets[0].is_tree_fact:
            if isinstance(action, Move) and action.scope:
                scope = action.scope
            else:
                scope = common_level(action.targets)
            for target in action.targets:
                self.planned_scopes[target] = scope

    def is_editable(self, memory: Memory) -> bool:
        """Return whether a new fix may change a memory: its store allows that, and no other fix does so."""
        return not memory.read_only and memory not in self.altered

    def is_altered_fact(self, memory: Memory) -> bool:
        """Return whether a memory is a tree fact that a fix already merges, moves or archives."""
        return memory.is_tree_fact and memory in self.altered

    # Outside the stores

    @cached_property
    def session_ids(self) -> frozenset[str]:
        """The id of every session that the ledger knows, in any project."""
        return self.load_session_ids()

    def repository_at(self, folder: Path) -> Repository:
        """Return the checkout whose root is this folder."""
        if folder == self.root:
            return self.repository
        if folder not in self.repositories:
            self.repositories[folder] = Repository(folder)
        return self.repositories[folder]

    def past_at(self, folder: Path) -> Past:
        """Return the history of the checkout whose root is this folder."""
        if folder not in self.pasts:
            self.pasts[folder] = Past(self.repository_at(folder))
        return self.pasts[folder]
