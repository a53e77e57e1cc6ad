"""After an apply: which of the user's agents will get the new lessons, and what to do about any that will not."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from dreaming.agents.registry import AGENTS, title_of
from dreaming.errors import DreamingError
from dreaming.files import Draft, real
from dreaming.pipeline import hook_index
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import load
from dreaming.planning.undo import original_contents
from dreaming.records.changes import AppliedChange, Delivery
from dreaming.records.contents import StoreContents
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.stores.agent_files import NotLoaded
from dreaming.stores.instruction_files import InstructionFiles
from dreaming.stores.packages import load_package
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import open_store
from dreaming.stores.store import Store
from dreaming.text.display import count, listing

# What is in an agent's settings once it runs our hooks: our command, or the name of our plugin.
_SIGNS_OF_HOOKS = ("-m dreaming hook ", '"dreaming@')


def check_delivery(env: Env, project: Project, steps: Sequence[AppliedChange]) -> list[Delivery]:
    """Return how each agent gets what these steps have added. Warn of each agent that does not."""
    additions = [step for step in steps if step.change.adds and step.change.project == project.root]
    if not additions:
        return []
    try:
        project_memory = load(env.with_own_diagnostics(), project, only_files=original_contents(additions))
        checker = _Checker(env, project_memory)
    except (DreamingError, OSError) as error:
        env.diagnostics.warn(f"The changes were written, but we could not tell which agents load them. {error}")
        return []

    deliveries = []
    for store in project_memory.stores:
        ids = {step.change.memory_id for step in additions if step.change.store == store.name}
        contents = project_memory.by_name[store.name]
        lessons = [memory for memory in contents.memories if memory.id in ids]
        if not lessons or store.format.is_for_one_subagent:
            continue
        _warn_of_displaced_notes(env, store, contents, additions)
        _warn_of_neighbours(env, store, project_memory)
        for agent in _agents_to_report_on(project_memory, store, additions):
            deliveries.append(checker.check(agent, store, lessons))
    return deliveries + _from_package_files(project_memory, additions)


def _agents_to_report_on(project_memory: ProjectMemory, store: Store, additions: Sequence[AppliedChange]) -> list[str]:
    """Return the agents in use, less those that have the originals of these copies. With none, return its readers."""
    audience = project_memory.audience
    agents = list(audience.in_use)
    originals = [step.change.copies for step in additions]
    if all(originals):
        sources = {original.store for original in originals if original}
        for source in sources:
            only_its_readers = audience.of(open_store(source)) - audience.of(store)
            agents = [agent for agent in agents if agent not in only_its_readers]
    return agents or sorted(audience.of(store))


def _from_package_files(project_memory: ProjectMemory, additions: Sequence[AppliedChange]) -> list[Delivery]:
    """Return how each agent gets the lessons that went to a package's own instruction file."""
    deliveries = []
    for step in additions:
        change = step.change
        if not change.package or change.store in project_memory.by_name:
            continue
        store = open_store(change.store)
        place = Path(os.path.relpath(store.main_path, project_memory.location.root)).as_posix()
        readers = load_package(project_memory, change.package).audience.of(store)
        for agent in project_memory.audience.in_use:
            deliveries.append(Delivery(agent, store.name, place, "on demand" if agent in readers else "missing"))
    return list(dict.fromkeys(deliveries))


class _Checker:
    """Works out how lessons reach an agent in one project."""

    def __init__(self, env: Env, project_memory: ProjectMemory) -> None:
        self._env = env
        self._memory = project_memory
        self._files = InstructionFiles(project_memory.location, Draft())

    @cached_property
    def _shown_by_hooks(self) -> dict[str, set[str]]:
        """By agent, the ids of what hooks would give it as a session starts. That takes all of memory to work out."""
        try:
            index = hook_index.build(self._env, load(self._env.with_own_diagnostics(), self._memory.project))
        except (DreamingError, OSError):  # Hooks then have no index, and give nothing.
            return {}
        ids_by_agent = {}
        for agent, positions in index.top.items():
            ids_by_agent[agent] = {index.items[position].id for position in positions}
        return ids_by_agent

    def check(self, agent: str, store: Store, lessons: Sequence[Memory]) -> Delivery:
        """Return how the agent gets these lessons of one store. If it does not, warn."""
        place = self._place(store)
        unloaded = [lesson for lesson in lessons if not self._loads(agent, store, lesson)]
        if not unloaded and self._memory.audience.is_conditional(store):
            return Delivery(agent, store.name, place, "on demand")
        if not unloaded:
            return self._loaded(agent, self._copy_for(agent, store, lessons[0]), lessons)

        # Hooks pass on only what an agent has no way to load.
        is_in_the_index = all(
            not self._memory.loads(agent, lesson) and lesson.id in self._shown_by_hooks.get(agent, ())
            for lesson in unloaded
        )
        if is_in_the_index and self._has_hooks(agent):
            return Delivery(agent, store.name, place, "hook")
        if not store.format.is_preloaded and agent in self._memory.audience.of(store):
            return Delivery(agent, store.name, place, "on demand")

        why = self._why_not(agent, store, unloaded[0])
        what = "this lesson" if len(lessons) == 1 else count(len(unloaded), "new lesson")
        warning = f"{title_of(agent)} will not load {what}: {why.cause}. {why.remedy}"
        if is_in_the_index:
            warning += ' Or run "dreaming init --hooks", and hooks will pass lessons on.'
        elif self._has_hooks(agent) and agent not in self._memory.audience.of(store):
            warning += f" Or raise start_tokens in {self._env.user_file}, so that hooks have room for more."
        if self._memory.audience.in_use:
            self._env.diagnostics.warn(warning)
        return Delivery(agent, store.name, place, "missing")

    def _copy_for(self, agent: str, store: Store, lesson: Memory) -> Store:
        """Return the store from which an agent loads a lesson: the one that was written, or else a mirror of it."""
        for copy in (lesson, *self._memory.in_view):
            if copy.id == lesson.id and self._memory.loads(agent, copy):
                return self._memory.store_by_name[copy.store]
        return store

    def _loads(self, agent: str, store: Store, lesson: Memory) -> bool:
        index = self._memory.by_name[store.name].index
        if index is not None and lesson.id not in _in_the_loaded_index(store, self._memory.by_name[store.name]):
            return False
        mirrors = [memory for memory in self._memory.in_view if memory.id == lesson.id]
        return any(self._memory.loads(agent, memory) for memory in (lesson, *mirrors))

    def _loaded(self, agent: str, store: Store, lessons: Sequence[Memory]) -> Delivery:
        root = self._memory.location.root
        is_checked_out = lessons[0].kind == "lesson" and store.main_path.is_relative_to(root)
        if not is_checked_out or not os.path.exists(root / ".git"):
            return Delivery(agent, store.name, self._place(store), "loaded")
        has_hooks = self._has_hooks(agent)
        return Delivery(agent, store.name, self._place(store), "loaded", "hook" if has_hooks else "missing")

    def _why_not(self, agent: str, store: Store, lesson: Memory) -> NotLoaded:
        agent_files = self._memory.audience.files[agent]
        main_file = agent_files.rules.main_file
        if store.format.is_instruction_file and main_file:
            return agent_files.why_not(store.main_path, lesson.line)
        if agent in self._memory.audience.of(store):
            return NotLoaded(f"{store.main_path} is full", "Unpin or remove some of its notes.")
        cause = f"it does not read {store.format.label or f'the {store.format.name} store'}"
        if main_file:
            return NotLoaded(cause, f"Undo this, and use --store instructions:{main_file}.")
        return NotLoaded(cause, "Undo this, and name a store that it reads with --store.")

    def _has_hooks(self, agent: str) -> bool:
        hooks = AGENTS[agent].hooks
        folder = AGENTS[agent].folder(self._env.home, self._env.environ)
        if hooks is None or folder is None:
            return False
        settings = self._files.text(folder / hooks.settings_file)
        if hooks.plugin:  # The whole file is ours.
            return bool(settings)
        return any(sign in settings for sign in _SIGNS_OF_HOOKS)

    def _place(self, store: Store) -> str:
        root = self._memory.location.root
        if store.main_path != root and store.main_path.is_relative_to(root):
            return store.main_path.relative_to(root).as_posix()
        return str(store.main_path)


def _in_the_loaded_index(store: Store, contents: StoreContents) -> set[str]:
    """Return the notes whose line the agent loads, and does not have to follow a pointer to."""
    return {line.target for line in contents.index or () if line.loads and Path(line.path) == store.main_path}


def _warn_of_displaced_notes(env: Env, store: Store, contents: StoreContents, steps: Sequence[AppliedChange]) -> None:
    if contents.index is None:
        return
    loaded_before = _in_the_loaded_index(store, store.load_part(Draft(original_contents(steps)), files=()))
    no_longer_loaded = loaded_before - _in_the_loaded_index(store, contents)
    if not no_longer_loaded:
        return
    index = store.load_part(Draft(), [real(store.path / name) for name in no_longer_loaded]).index or ()
    displaced = [line for line in index if line.target in no_longer_loaded and Path(line.path) != store.main_path]
    if displaced:
        names = listing([line.target for line in displaced])
        env.diagnostics.warn(
            f"{store.main_path} is full. To make room, {count(len(displaced), 'older line')} moved to "
            f"{Path(displaced[0].path).name}, which the index points to: {names}. The notes are unchanged."
        )


def _warn_of_neighbours(env: Env, store: Store, project_memory: ProjectMemory) -> None:
    if project_memory.neighbours and real(store.path) == real(project_memory.location.vault):
        env.diagnostics.warn(
            f"{store.path} is also the vault of {listing(project_memory.neighbours)}, whose sessions will load "
            "these lessons too. Give one project an autoMemoryDirectory of its own, or rename its folder."
        )
