"""Telling a project's memory apart by package, for planning and for tidying."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.pipeline.measured_rules import AppliedHistory
from dreaming.planning.choose import PlanContext
from dreaming.planning.known import KnownMemories
from dreaming.planning.scoping import Packages, PackageView
from dreaming.records.actions import GiveWay
from dreaming.records.changes import Proposal
from dreaming.records.findings import Diagnosis
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.packages import contains
from dreaming.stores import inventory
from dreaming.stores.packages import load_package
from dreaming.stores.project import ProjectMemory


def split_by_package(
    context: PlanContext, project_memory: ProjectMemory, past: Sequence[Proposal], agents: Mapping[str, str]
) -> tuple[PlanContext, Packages]:
    """Return the context for lessons of the whole project, and the way to that of each package.

    `agents` gives the agent of each session.
    """
    history = AppliedHistory(past)
    reader = _PackageReader(context, project_memory, history, agents)
    whole_project = replace(context, known=KnownMemories(reader.for_whole_project))
    packages = Packages(
        view=cache(reader.view), folder_of=reader.folder_of, is_for_all_projects=history.is_for_all_projects
    )
    return whole_project, packages


def mixes_scopes(diagnosis: Diagnosis, project_memory: ProjectMemory, history: AppliedHistory) -> bool:
    """Return whether a finding holds a lesson of ours against a memory that has another scope.

    An exception for one package contradicts nothing, and one package's rule cannot stand in for the whole project's.
    """
    if diagnosis.finding.kind not in ("contradiction", "duplicate", "already-covered"):
        return False
    if not any(history.lineage(memory) for memory in diagnosis.memories):
        return False
    local = [memory for memory in diagnosis.memories if not history.is_for_all_projects(memory)]
    if 0 < len(local) < len(diagnosis.memories):
        # A project may have an exception to a lesson for all projects, and a copy of it for the teammates.
        return diagnosis.finding.kind == "contradiction" or any(memory.kind != "note" for memory in local)
    if all(memory.is_tree_fact for memory in diagnosis.memories):
        return False  # The passes know a tree's levels.
    folders = {_folder_of(memory, project_memory, history) for memory in diagnosis.memories}
    action = diagnosis.fix.action if diagnosis.fix else None
    if isinstance(action, GiveWay) and action.because == "same":
        kept_folder = _folder_of(action.keeps, project_memory, history)
        return not all(contains(kept_folder, folder) for folder in folders)
    return len(folders) > 1


def _folder_of(memory: Memory, project_memory: ProjectMemory, history: AppliedHistory) -> str:
    """Return the folder to which a memory is confined, by where it is kept or else by what we wrote it for."""
    root = project_memory.location.root
    folder = None
    if memory.is_tree_fact:
        folder = Path(memory.scope)
    elif memory.store not in project_memory.by_name:  # Sessions at the root do not load it.
        folder = inventory.folder_of(Path(memory.file))
    if folder and root in folder.parents:
        return folder.relative_to(root).as_posix()
    return history.package_of(memory)


class _PackageReader:
    """Reads a package's files only when a lesson comes from that package."""

    def __init__(
        self, context: PlanContext, project_memory: ProjectMemory, history: AppliedHistory, agents: Mapping[str, str]
    ) -> None:
        self._context = context
        self._memory = project_memory
        self._agents = agents
        self._history = history
        self.for_whole_project: list[Memory] = []
        self._naming_a_folder: list[Memory] = []  # Every session loads these, but each is for one package.
        for memory in project_memory.in_view:
            if memory.verdict == "bad":
                continue
            if self._history.package_of(memory):
                self._naming_a_folder.append(memory)
            else:
                self.for_whole_project.append(memory)

    def folder_of(self, memory: Memory) -> str:
        """Return the folder to which a memory is confined, or "" if it holds in the whole project."""
        return _folder_of(memory, self._memory, self._history)

    def view(self, package: str) -> PackageView:
        """Return what planning needs to know about one package."""
        package_memory = load_package(self._memory, package)
        own = list(package_memory.memories)
        own += [memory for memory in self._naming_a_folder if contains(self.folder_of(memory), package)]

        def was_loaded(memory: Memory, lesson: Lesson) -> bool:
            for item in lesson.evidence:
                agent_files = package_memory.audience.files.get(self._agents.get(item.session) or CLAUDE.name)
                if agent_files and agent_files.loads_line(Path(memory.file), memory.line):
                    return True
            return self._context.was_loaded(memory, lesson)

        context = replace(self._context, known=KnownMemories([*own, *self.for_whole_project]), was_loaded=was_loaded)
        if package_memory.store:
            context = replace(context, destination=package_memory.store, scope=package_memory.scope)
        return PackageView(context=context, own=KnownMemories(own), has_own_place=bool(package_memory.store))
