"""The plan stage: a project's lessons, findings and verdicts become changes in the ledger."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.ledger import changes, transcripts
from dreaming.ledger.database import transaction
from dreaming.pipeline import handover
from dreaming.pipeline.env import Env
from dreaming.pipeline.measure import Measured
from dreaming.pipeline.read import ProjectSessions
from dreaming.pipeline.results import DreamResult
from dreaming.pipeline.tidy import TidyResult
from dreaming.planning import decay
from dreaming.planning import plan as planning
from dreaming.planning.choose import PlanContext
from dreaming.planning.known import KnownMemories
from dreaming.planning.plan import RunInfo, takes_room
from dreaming.records.changes import Proposal
from dreaming.records.contents import StoreSettings
from dreaming.records.lessons import Lesson, ReflectionResult
from dreaming.records.memories import Memory
from dreaming.records.signals import Recurring, mostly_shared
from dreaming.reflection.local.recurring import not_yet_lessons
from dreaming.repository.checkout import Repository
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import format_of
from dreaming.text.display import count


def _with_fixes(lessons: Sequence[Lesson], inspection: TidyResult | None) -> list[Lesson]:
    """Correcting a line that misled agents beats a note against it. What a person said needs only one lesson."""
    fixes = list({each.fix.key: each.fix for each in inspection.issues if each.fix}.values()) if inspection else []
    causes = [each for each in fixes if each.finding == "misleading"]
    kept = [
        each for each in lessons if each.author or not any(mostly_shared(each.evidence, fix.evidence) for fix in causes)
    ]
    return kept + [
        fix
        for fix in fixes
        if fix in causes or not any(each.key == fix.key or mostly_shared(each.evidence, fix.evidence) for each in kept)
    ]


def _setting(context: ProjectMemory, history: ProjectSessions, past: Sequence[Proposal]) -> PlanContext:
    def unseen(memory: Memory) -> bool:
        store_settings = (
            context.by_name[memory.store].store_settings if memory.store in context.by_name else StoreSettings()
        )
        is_apart = format_of(memory.store).is_for_one_subagent
        return is_apart or not decay.is_shown(memory, store_settings.decay, context.location.now)

    def was_loaded(memory: Memory, lesson: Lesson) -> bool:
        agents = {history.agents.get(item.session) or CLAUDE.name for item in lesson.evidence}
        return any(context.loads(agent, memory) for agent in agents)

    refused = {each for each in context.in_view if each.verdict == "bad"}
    told = (each.change for each in past if each.change.is_by_command and each.change.status == "applied")
    forgotten = (replace(memory, written=change.day) for change in told for memory in change.retires)
    return PlanContext(
        KnownMemories([each for each in context.in_view if each not in refused]),
        context.destination.name,
        context.instructions.name,
        context.dates.written_at,
        exists=lambda path: os.path.exists(context.location.root / path),
        has_command=Repository(context.location.root).has_command,
        scope=context.destination.scope(context.location),
        retired=KnownMemories(
            [*forgotten, *context.contents[0].retired, *(replace(each, written="") for each in refused)]
        ),
        unseen=unseen,
        root=str(context.location.root),
        was_loaded=was_loaded,
    )


def _room(env: Env, material: ProjectSessions, cap: int, past: Sequence[Proposal], *, unattended: bool) -> int:
    """How many lessons may be new. Running again is no way around the cap, but deciding on a change frees its place."""
    last = next((entry for entry in changes.entries(env.db, material.project) if entry.act == "run"), None)
    if not last or not last.held_back or material.marks or (unattended and last.at[:10] < env.now[:10]):
        return cap
    return max(0, cap - sum(proposal.change.is_open and takes_room(proposal.change) for proposal in past))


def plan(
    env: Env,
    run_id: str,
    history: ProjectSessions,
    memory: ProjectMemory,
    lessons: ReflectionResult,
    findings: TidyResult | None = None,
    verdicts: Measured | None = None,
) -> DreamResult:
    """Bring the project's open changes up to date in the ledger. With no `findings`, open fixes stay as they are."""
    verdicts = verdicts or Measured()
    past = changes.proposals(env.db, history.project)
    wanted = list(lessons.lessons)
    if findings:
        wanted += handover.lessons(memory, env.diagnostics.warnings)
    wanted = [*_with_fixes(wanted, findings), *verdicts.lessons]

    judged: set[Memory] = set()
    for lesson in verdicts.lessons:
        if lesson.action:
            judged.update(lesson.action.targets)
    context = replace(_setting(memory, history, past), mirrors=memory.mirrors, judged=frozenset(judged))
    unattended = memory.mode == "auto"
    run = RunInfo(
        project=history.project,
        run=run_id,
        now=env.now,
        room=_room(env, history, memory.settings.max_lessons, past, unattended=unattended),
        tidied=findings is not None,
        unattended=unattended,
        whole=lessons.is_whole,
    )
    planned = planning.plan(wanted, past, context, run)

    if not env.dry_run:
        _save(env, run_id, history, planned)
    env.diagnostics.warn_all(planned.warnings)
    if planned.held_back:
        env.diagnostics.warn(
            f"No room for {count(planned.held_back, 'weaker lesson')}. Decide on the open changes and run again."
        )
    unchosen = [skipped for key, skipped in planned.unchosen.items() if key in lessons.touched]
    return DreamResult(
        sessions=history.size,
        memory=memory,
        lessons=lessons,
        findings=findings or TidyResult(),
        verdicts=verdicts,
        changes=[proposal.change for proposal in planned.proposals],
        skipped=[*lessons.skipped, *unchosen],
        recurring=_recurring(env, history, lessons),
    )


def _save(env: Env, run_id: str, history: ProjectSessions, planned: planning.Plan) -> None:
    new_ids = tuple(proposal.change.id for proposal in planned.proposals if proposal.change.run == run_id)
    entry = changes.LoggedEntry(run_id, "run", env.now, new_ids, (), planned.held_back, history.size)
    with transaction(env.db):
        changes.save(env.db, planned.proposals)
        changes.log(env.db, history.project, entry)
        transcripts.mark_dreamed(env.db, history.marks)


def _recurring(env: Env, history: ProjectSessions, lessons: ReflectionResult) -> list[Recurring]:
    known = [lesson.evidence for lesson in lessons.lessons]
    known += [proposal.change.evidence for proposal in changes.proposals(env.db, history.project)]
    return not_yet_lessons(lessons.recurring, known)
