"""The reflect stage: from evidence to lessons, by a model or else by local rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dreaming.ledger import lessons
from dreaming.pipeline.env import Env
from dreaming.records.events import Project
from dreaming.records.lessons import Lesson, ReflectionResult, Skipped
from dreaming.records.routines import Routines
from dreaming.records.signals import Signal
from dreaming.repository.checkout import Repository

if TYPE_CHECKING:  # A run with nothing new needs only `earlier_lessons`, and should not wait for the rest.
    from dreaming.pipeline.llm.client import ModelClient
    from dreaming.pipeline.mine import Mined
    from dreaming.pipeline.read import ProjectSessions
    from dreaming.pipeline.tidy import TidyResult
    from dreaming.stores.project import ProjectMemory


def reflect(
    env: Env,
    history: "ProjectSessions",
    memory: "ProjectMemory",
    evidence: "Mined",
    findings: "TidyResult",
    client: "ModelClient | None",
) -> ReflectionResult:
    """Return the project's lessons. A model also judges the findings that code cannot settle, and writes checks."""
    if client:
        from dreaming.pipeline.llm.from_model import ModelReflection

        return ModelReflection(env, client, history, memory, evidence, findings).carry_out()

    from dreaming.reflection.local.lessons import certain_lessons
    from dreaming.reflection.local.recurring import recurring_in

    return ReflectionResult(
        lessons=(*earlier_lessons(env, memory.project, evidence.signals), *certain_lessons(evidence.signals)),
        recurring=tuple(recurring_in(evidence.repeats)),
        is_whole=not env.since,
    )


def ask_for_routines(
    env: Env,
    client: "ModelClient",
    memory: "ProjectMemory",
    evidence: "Mined",
    retyped: Routines,
    reflected: ReflectionResult,
) -> ReflectionResult:
    """Have a model look for routines, which the ledger keeps. Return `reflected` with that in its estimate."""
    from dreaming.pipeline.llm.routines_step import RoutinesStep

    step = RoutinesStep(env, client, memory, evidence.signals, retyped)
    step.carry_out()
    return replace(reflected, estimate=reflected.estimate + step.estimate)


def earlier_lessons(env: Env, project: Project, signals: Sequence[Signal]) -> list[Lesson]:
    """Return what a model or an agent drew in earlier runs and still holds. It may have been waiting for room."""
    decided = [lesson for lesson in lessons.read(env.db, project) if lesson.action]
    if not decided:
        return []
    passing, _ = weigh(decided, signals, project)
    return passing


def weigh(
    drawn: Sequence[Lesson], signals: Sequence[Signal], project: Project
) -> tuple[list[Lesson], dict[str, Skipped]]:
    """Hold a model's lessons against today's repository and evidence. Return those that pass, and those that wait."""
    from dreaming.reflection.validate import thresholds

    repository = Repository(Path(project.root))
    return thresholds.weigh(drawn, signals, thresholds.RepositoryLookup(repository.has_path, repository.has_command))
