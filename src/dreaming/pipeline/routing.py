"""Sending a lesson somewhere else than a run planned: to one person, to the team, or to all of a person's projects."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS, title_of
from dreaming.errors import DreamingError
from dreaming.files import Draft, real
from dreaming.ledger import changes
from dreaming.pipeline import commit, moves
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import load
from dreaming.planning.drafting import with_diff, with_mirrors, with_targets
from dreaming.records.changes import Change, Placement, Proposal
from dreaming.records.destinations import Destination
from dreaming.records.events import Project
from dreaming.repository import branches
from dreaming.stores import destination, user_level
from dreaming.stores.audience import Audience
from dreaming.stores.instruction_files import InstructionFiles
from dreaming.stores.packages import load_package
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import FORMATS, open_store
from dreaming.stores.store import Store
from dreaming.text.display import count, listing

LABELS = {"personal": "Just me", "team": "My team", "global": "All my projects"}

_FACTS = ("project", "reference")  # The types of memory that say how things are, and not what someone wants.


class Place(Struct, frozen=True):
    """A store, and the part of it, that a lesson is written to."""

    store: str
    scope: str = ""
    mirrors: tuple[str, ...] = ()
    is_for_the_package: bool = False  # Only sessions in the lesson's package load it.


def can_be_sent(change: Change) -> bool:
    """Return whether a change is a new lesson of one project. Any other is tied to the memory that it is about."""
    is_a_new_lesson = change.adds and change.edits_files and change.op in ("add", "supersede")
    return is_a_new_lesson and not change.copies and len(change.projects) < 2


def send(env: Env, proposals: Sequence[Proposal], to: str, *, only_lessons: bool) -> list[Proposal]:
    """Return the proposals, drafted for another place. With `only_lessons`, any other change stays as it is."""
    if to not in LABELS and to.partition(":")[0] not in FORMATS:
        raise DreamingError(
            f'"{to}" is not a place for lessons. Nothing was written. Give personal, team, global or FORMAT:PATH, '
            'such as "instructions:AGENTS.md".'
        )
    router = Router(env)
    sent = []
    for proposal in proposals:
        if can_be_sent(proposal.change) or not only_lessons:
            sent.append(router.send(proposal, to))
        else:
            sent.append(proposal)
    others = [proposal for proposal in proposals if not can_be_sent(proposal.change)]
    if others and only_lessons:
        env.diagnostics.warn(f"Only new lessons can be sent elsewhere. {count(len(others), 'change')} went as planned.")
    return sent


def as_undone(proposal: Proposal) -> Proposal:
    """Return an undone lesson as its own project's again, so that its refusal holds there."""
    if proposal.planned is None:
        return proposal
    return replace(proposal, change=replace(proposal.change, projects=()))


def as_planned(env: Env, proposal: Proposal) -> Proposal:
    """Return a lesson that was sent elsewhere and then undone, aimed at the place that its run planned."""
    planned = proposal.planned
    if planned is None or proposal.change.status == "applied":
        return proposal
    change = replace(
        proposal.change, project=planned.project, store=planned.store, scope=planned.scope, mirrors=planned.mirrors
    )
    # The project may have moved since.
    restored = moves.in_clone(env, replace(proposal, change=change, planned=None), commit.project_of(proposal))
    drafted, _ = with_diff(replace(restored, change=with_targets(restored.change, ())), Draft())
    return drafted


class Router:
    """Works out the places for the lessons of one command, and loads each project's memory once."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self._places: dict[Project, Places] = {}
        self._new_ids: list[str] = []

    def destinations(self, proposal: Proposal) -> list[Destination]:
        """Return each place that a lesson can be sent to. The planned place is always among them."""
        change = proposal.change
        if not can_be_sent(change) or change.status == "applied":
            return []
        places = self._places_of(proposal)
        found = places.destinations(change)
        if not any(option.is_planned for option in found):
            planned = Place(change.store, change.scope, change.mirrors)
            found.insert(0, places.describe(planned, change, change.store, "As planned"))
        return found

    def who_sees(self, proposal: Proposal) -> str:
        """Return a sentence on the people who see a lesson where it is."""
        return self._places_of(proposal).who_sees(Place(proposal.change.store, proposal.change.scope))

    def send(self, proposal: Proposal, to: str) -> Proposal:
        """Return a proposal, drafted for another place."""
        change = proposal.change
        places = self._places_of(proposal)
        try:
            place = places.find(to, change)
        except DreamingError as error:
            raise DreamingError(f"{error} Nothing was written.") from error
        if _is_planned(place, change):
            return proposal
        _require_a_new_lesson(change)
        if change.is_open and change.rests_on:
            commit.raise_if_stale(proposal)

        sent = replace(change, store=place.store, scope=place.scope, mirrors=place.mirrors)
        if change.package and not place.is_for_the_package:
            from dreaming.planning.scoping import naming_the_folder

            sent = naming_the_folder(sent)
        if to == "global":
            sent = replace(sent, projects=(change.project,))
        sent = with_targets(sent, [*self._ids_taken(change), *self._new_ids])
        self._new_ids.append(sent.memory_id)
        planned = Placement(change.project, change.store, change.scope, change.mirrors)
        drafted, problem = with_diff(replace(proposal, change=sent, planned=planned), Draft())
        if problem:
            raise DreamingError(f"{problem} Nothing was written.")
        return drafted

    @cached_property
    def _open_changes(self) -> list[Change]:
        return [proposal.change for proposal in changes.open_proposals(self._env.db, None)]

    def _ids_taken(self, change: Change) -> list[str]:
        """Return the ids that other open changes have claimed for their memories."""
        taken: list[str] = []
        for other in self._open_changes:
            if other.id != change.id:
                taken += other.targets
        return taken

    def _places_of(self, proposal: Proposal) -> "Places":
        project = commit.project_of(proposal)
        if project not in self._places:
            memory = load(self._env.with_own_diagnostics(), project, only_files=())
            self._places[project] = Places(self._env, memory)
        return self._places[project]


def _is_planned(place: Place, change: Change) -> bool:
    is_same_store = real(open_store(place.store).main_path) == real(open_store(change.store).main_path)
    return is_same_store and place.scope == change.scope


def _require_a_new_lesson(change: Change) -> None:
    if change.status == "applied":
        raise DreamingError(f'{change.id} is applied. Nothing was written. Run "dreaming undo {change.id}" first.')
    if len(change.projects) > 1:
        raise DreamingError(
            f"{change.id} is for all projects, and cannot go to one. Nothing was written. "
            "If you reject it, each project is offered a lesson of its own."
        )
    if not can_be_sent(change):
        raise DreamingError(
            f"{change.id} is not a new lesson, so it cannot be sent elsewhere. Nothing was written. "
            "Apply it without --to."
        )


class Places:
    """The places for lessons in one project."""

    def __init__(self, env: Env, memory: ProjectMemory) -> None:
        self._env = env
        self._memory = memory
        self._root = memory.location.root
        self._files = InstructionFiles(memory.location, Draft())
        self._agents = memory.audience.in_use

    def find(self, to: str, change: Change) -> Place:
        """Return the place that a word or a FORMAT:PATH stands for. Raise an error if the project has no such place."""
        finders: dict[str, Callable[[Change], Place]] = {
            "personal": self._personal,
            "team": self._team,
            "global": self._global,
        }
        if to in finders:
            return finders[to](change)
        # A path starts where the command was typed, as that of --store does, if that is inside the project.
        is_inside = self._env.project is not None and Path.cwd().is_relative_to(self._root)
        store = open_store(to, Path() if is_inside else self._root, self._env.home)
        if store.name == change.store:
            return Place(change.store, change.scope, change.mirrors)
        return self._in(store)

    def destinations(self, change: Change) -> list[Destination]:
        """Return "personal", "team" and "global" in words, for a change that writes a new memory."""
        found = []
        for to, label in LABELS.items():
            try:
                found.append(self.describe(self.find(to, change), change, to, label))
            except DreamingError as error:
                found.append(Destination(to=to, label=label, problem=str(error)))
        return found

    def describe(self, place: Place, change: Change, to: str, label: str) -> Destination:
        """Return a place in words."""
        store = open_store(place.store)
        is_planned = _is_planned(place, change)
        is_tracked = self._is_tracked(store, place.scope)
        suggestion = ""
        if to == "team" and is_tracked and not is_planned and change.type in _FACTS:
            suggestion = "This is a fact about the project, so your team's agents need it too."
        sentences = [self.who_sees(place), *self._who_loads(place, change)]
        for memory in change.retires:
            if not is_tracked and self._can_be_committed(Path(memory.file)):
                sentences.append(f"It still removes {memory.place}, which your team sees.")
        return Destination(
            to=to,
            label=label,
            store=store.name,
            place=listing([self._short_path(open_store(name), place.scope) for name in (place.store, *place.mirrors)]),
            who=" ".join(sentences),
            is_planned=is_planned,
            is_tracked=is_tracked,
            suggestion=suggestion,
        )

    # Finding a place

    def _personal(self, change: Change) -> Place:
        """Return the first store that is neither committed nor loaded by other projects, starting with the planned."""
        candidates = [Place(change.store, change.scope, change.mirrors)]
        for store in self._memory.stores:
            if not store.format.is_instruction_file and not store.format.is_for_one_subagent:
                candidates.append(self._in(store))
        for place in candidates:
            if self._is_personal(place):
                return place
        own_file = destination.personal_file(self._files, self._agents)
        if own_file is None:
            raise DreamingError(
                "This project has no memory that is yours alone, and a new CLAUDE.local.md would hide AGENTS.md "
                "from Claude Code. Switch on its auto-memory, or name a place as FORMAT:PATH."
            )
        return Place(own_file.name)

    def _is_personal(self, place: Place) -> bool:
        store = open_store(place.store)
        if store.format.is_instruction_file:
            return store.main_path.name in destination.PERSONAL_FILES and store.main_path.is_relative_to(self._root)
        if self._is_tracked(store, place.scope):
            return False
        return not user_level.is_loaded_elsewhere(self._memory, place.store, place.scope)

    def _team(self, change: Change) -> Place:
        if change.package:
            package_store = load_package(self._memory, change.package).store
            if package_store and self._is_teams(open_store(package_store)):
                return Place(package_store, is_for_the_package=True)
        for store in (open_store(change.store), self._memory.instructions):
            if self._is_teams(store):
                return self._with_mirrors(store, change)
        return self._with_mirrors(destination.team_file(self._files, self._agents), change)

    def _is_teams(self, store: Store) -> bool:
        is_shared_file = store.format.is_instruction_file and store.main_path.name not in destination.PERSONAL_FILES
        return is_shared_file and store.main_path.is_relative_to(self._root)

    def _with_mirrors(self, store: Store, change: Change) -> Place:
        mirrored = with_mirrors(replace(change, store=store.name), self._memory.mirrors)
        return Place(store.name, mirrors=mirrored.mirrors)

    def _global(self, change: Change) -> Place:
        if change.projects:
            return Place(change.store, change.scope, change.mirrors)
        scope = user_level.global_scope(self._memory)
        if scope:
            return Place(self._memory.destination.name, scope)
        files = user_level.user_files_of(self._memory, self._agents or (CLAUDE.name,))
        if not files:
            raise DreamingError(
                "None of your agents here has a file that it loads in every project. Name a place as FORMAT:PATH."
            )
        return Place(files[0], mirrors=tuple(files[1:]))

    def _in(self, store: Store) -> Place:
        return Place(store.name, store.scope(self._memory.location))

    # Saying who will see it

    def _is_tracked(self, store: Store, scope: str) -> bool:
        path = _path_of(store, scope)
        return path.name not in destination.PERSONAL_FILES and self._can_be_committed(path)

    def _can_be_committed(self, path: Path) -> bool:
        return branches.can_be_committed(self._root, Path(real(path)))

    def who_sees(self, place: Place) -> str:
        """Return a sentence on the people who see what is in a place."""
        store = open_store(place.store)
        path = _path_of(store, place.scope)
        if path.name in destination.PERSONAL_FILES and self._can_be_committed(path):
            return f"Only you, in this project, as long as you do not commit {path.name}. Git does not ignore it."
        if self._is_tracked(store, place.scope):
            return "Everyone who works in this repository, once you commit it."
        if user_level.is_loaded_elsewhere(self._memory, place.store, place.scope):
            return "Only you, in every project on this machine."
        if self._is_teams(store) and branches.is_repository(self._root):
            return f"Only you for now, because git ignores {path.name}."
        if self._is_teams(store):
            return "Everyone who gets a copy of this folder."
        return "Only you, in this project, on this machine."

    def _who_loads(self, place: Place, change: Change) -> list[str]:
        """Return a sentence on the agents in use that load a place, and one on those that do not."""
        folders = [self._root / change.package] if change.package else []
        readers: set[str] = set()
        for name in (place.store, *place.mirrors):
            store = open_store(name)
            files = self._files
            if store.format.is_instruction_file:  # The lesson may be the first thing in it.
                files = InstructionFiles(self._memory.location, Draft(), assumed=store.main_path)
            readers |= Audience(files, self._agents, folders).of(store)
        agents = self._agents or [name for name in AGENTS if name in readers]
        loading = [title_of(name) for name in agents if name in readers]
        missing = [title_of(name) for name in agents if name not in readers]
        sentences = []
        if loading:
            sentences.append(f"{listing(loading)} will load it.")
        if missing:
            sentences.append(f"{listing(missing)} will get it only through our hooks.")
        return sentences

    def _short_path(self, store: Store, scope: str) -> str:
        path = _path_of(store, scope)
        if self._root in path.parents:
            return path.relative_to(self._root).as_posix()
        if self._env.home in path.parents:
            return os.path.join("~", path.relative_to(self._env.home))
        return str(path)


def _path_of(store: Store, scope: str) -> Path:
    """Return the file or the folder that takes a store's new lessons."""
    if store.format.has_levels and scope:
        return Path(scope) / destination.PERSONAL_FILES[0]  # A level is loaded through this file.
    return store.path
