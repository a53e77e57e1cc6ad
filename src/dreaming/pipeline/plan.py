"""The plan stage: a project's lessons, findings and verdicts become changes in the ledger."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS
from dreaming.files import Draft, real
from dreaming.ledger import changes, transcripts
from dreaming.ledger.database import transaction
from dreaming.measure import missing_lessons
from dreaming.pipeline import handover, last_checks, moves, old_vaults
from dreaming.pipeline.env import Env
from dreaming.pipeline.measure import Measured
from dreaming.pipeline.missing import Watch
from dreaming.pipeline.packages import split_by_package
from dreaming.pipeline.read import ProjectSessions
from dreaming.pipeline.results import DreamResult
from dreaming.pipeline.routines import with_those_of_a_model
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
from dreaming.records.routines import Routine, Routines
from dreaming.records.signals import Recurring, mostly_shared
from dreaming.reflection.local.recurring import not_yet_lessons
from dreaming.repository import branches
from dreaming.repository.checkout import Repository
from dreaming.routines.changes import RoutinePlan, plan_routines
from dreaming.routines.steps import without_steps
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import format_of, open_store
from dreaming.stores.skill_files import existing_skills
from dreaming.text.display import count


def plan(
    env: Env,
    run_id: str,
    history: ProjectSessions,
    memory: ProjectMemory,
    lessons: ReflectionResult,
    *,
    findings: TidyResult | None = None,
    verdicts: Measured | None = None,
    routines: Routines | None = None,
) -> DreamResult:
    """Bring the project's open changes up to date in the ledger. With no `findings`, open fixes stay as they are."""
    verdicts = verdicts or Measured()
    old_vaults.offer_notes(env, run_id, memory)
    past = changes.proposals(env.db, history.project)
    watch = Watch(env, past, history.project)
    for reason in missing_lessons.reasons(watch.missing()):
        if reason.code != "notes_left_behind":  # The offer of the notes says that.
            env.diagnostics.warn(f"{reason.message} Fix: {reason.fix}")
    past = _with_global_lessons(env, moves.as_seen_in(env, past, history.project))
    past_skills = [proposal for proposal in past if proposal.change.skill]
    open_cuts = [proposal for proposal in past if proposal.change.cut and proposal.change.is_open]
    past = [proposal for proposal in past if not proposal.change.is_of_whole_files]

    routines = with_those_of_a_model(env, history.project, routines or Routines())
    known_routines = [*routines.found, *map(_as_routine, past_skills)]
    wanted = without_steps(lessons.lessons, known_routines)
    if findings:
        wanted += handover.lessons(memory, env.diagnostics)
        wanted = _with_fixes(wanted, findings)
    wanted += verdicts.lessons

    context = _plan_context(memory, history, past, verdicts, watch)
    context, packages = split_by_package(context, memory, past, history.agents)
    unattended = memory.mode == "auto"
    run = RunInfo(
        project=history.project,
        run=run_id,
        now=env.now,
        room=_room(env, history, memory.settings.max_lessons, past, unattended=unattended),
        tidied=findings is not None,
        unattended=unattended,
        whole=lessons.is_whole,
        explained=lessons.touched,
    )
    planned = last_checks.apply_to(planning.plan(wanted, past, context, packages, run), env, memory, run_id)
    skills = _plan_skills(memory, history, routines, past_skills, run)
    planned = replace(planned, proposals=(*planned.proposals, *skills.proposals, *open_cuts))

    if not env.dry_run:
        _save(env, run_id, history, planned)
    env.diagnostics.warn_all(planned.warnings)
    if planned.held_back:
        env.diagnostics.warn(
            f"No room for {count(planned.held_back, 'weaker lesson')}. Decide on the open changes and run again."
        )
    return DreamResult(
        sessions=history.size,
        memory=memory,
        lessons=lessons,
        findings=findings or TidyResult(),
        verdicts=verdicts,
        proposals=planned.proposals,
        skipped=[*lessons.skipped, *planned.unchosen.values(), *skills.skipped],
        recurring=_recurring(env, history, lessons, routines),
        routine_uses=skills.uses,
    )


def _as_routine(proposal: Proposal) -> Routine:
    change = proposal.change
    return Routine(
        name=change.title, description=change.summary, text=change.text, evidence=change.evidence, author=change.author
    )


def _plan_skills(
    memory: ProjectMemory, history: ProjectSessions, routines: Routines, past: Sequence[Proposal], run: RunInfo
) -> RoutinePlan:
    if not routines.found and not past:
        return RoutinePlan()
    skills = existing_skills(memory.location, [])  # Tidying warns of any that cannot be read.
    typed_to: set[str] = set()  # The agents in which a routine was typed need its skill, even after a long pause.
    for routine in routines.found:
        typed_to.update(history.agents.get(item.session) or CLAUDE.name for item in routine.evidence)
    agents = [name for name in AGENTS if name in typed_to or name in memory.audience.in_use]
    return plan_routines(routines, past, skills, agents, run)


def _with_global_lessons(env: Env, past: Sequence[Proposal]) -> list[Proposal]:
    """Return a project's own proposals, and each lesson for all projects that has been written.

    An open or rejected lesson for all projects is left to `global_lessons.py`, whichever project it is listed under.
    """
    own = [proposal for proposal in past if not proposal.change.projects]
    return own + changes.applied_for_all_projects(env.db)


def _with_fixes(lessons: Sequence[Lesson], findings: TidyResult) -> list[Lesson]:
    """Return the lessons and the findings' fixes, with only one of the two where both rest on the same evidence."""
    fix_by_key = {diagnosis.fix.key: diagnosis.fix for diagnosis in findings.issues if diagnosis.fix}
    # To correct a line that misled agents is better than to add a note against it.
    corrections = [fix for fix in fix_by_key.values() if fix.finding == "misleading"]
    kept = []
    for lesson in lessons:
        if lesson.author or not any(mostly_shared(lesson.evidence, fix.evidence) for fix in corrections):
            kept.append(lesson)

    fixes = []
    for fix in fix_by_key.values():
        has_a_lesson = any(lesson.key == fix.key or mostly_shared(lesson.evidence, fix.evidence) for lesson in kept)
        if fix in corrections or not has_a_lesson:
            fixes.append(fix)
    return kept + fixes


def _plan_context(
    project_memory: ProjectMemory, history: ProjectSessions, past: Sequence[Proposal], verdicts: Measured, watch: Watch
) -> PlanContext:
    location = project_memory.location

    def is_unseen(memory: Memory) -> bool:
        if format_of(memory.store).is_for_one_subagent:
            return True
        contents = project_memory.by_name.get(memory.store)
        store_settings = contents.store_settings if contents else StoreSettings()
        return not decay.is_shown(memory, store_settings.decay, location.now)

    def was_loaded(memory: Memory, lesson: Lesson) -> bool:
        agents = {history.agents.get(item.session) or CLAUDE.name for item in lesson.evidence}
        return any(project_memory.loads(agent, memory) for agent in agents)

    @cache
    def is_under_git(file: str) -> bool:
        return branches.can_be_committed(location.root, Path(real(Path(file))))

    def is_uncommitted(line: Memory) -> bool:
        if not is_under_git(line.file):
            return False
        file = Path(real(Path(line.file)))
        last_commit = Draft({str(file): branches.committed(location.root, file)})
        return all(memory.id != line.id for memory in open_store(line.store).load(last_commit).memories)

    judged: set[Memory] = set()
    for lesson in verdicts.lessons:
        if lesson.action:
            judged.update(lesson.action.targets)

    return PlanContext(
        known=KnownMemories(
            [memory for memory in project_memory.in_view if memory.verdict != "bad"],
            project_memory.settings.prefilter_threshold,
        ),
        destination=project_memory.destination.name,
        instructions=project_memory.instructions.name,
        written_at=project_memory.dates.written_at,
        exists=lambda path: os.path.exists(location.root / path),
        has_command=Repository(location.root).has_command,
        scope=project_memory.destination.scope(location),
        retired=KnownMemories(_retired(project_memory, past)),
        unseen=is_unseen,
        root=str(location.root),
        was_loaded=was_loaded,
        mirrors=project_memory.mirrors,
        judged=frozenset(judged),
        was_swept_away=watch.was_swept_away,
        is_under_git=is_under_git,
        is_uncommitted=is_uncommitted,
    )


def _retired(project_memory: ProjectMemory, past: Sequence[Proposal]) -> list[Memory]:
    """Return what a person has had forgotten, what the destination has retired, and what is marked as bad."""
    retired = []
    for proposal in past:
        change = proposal.change
        if change.is_by_command and change.status == "applied":
            for memory in change.retires:
                retired.append(replace(memory, written=change.day))
    retired += project_memory.contents[0].retired
    for memory in project_memory.in_view:
        if memory.verdict == "bad":
            retired.append(replace(memory, written=""))
    return retired


def _room(env: Env, history: ProjectSessions, cap: int, past: Sequence[Proposal], *, unattended: bool) -> int:
    """Return how many lessons may be new. Running again is no way around the cap; deciding on a change frees room."""
    last_run = changes.last_run(env.db, history.project)
    if last_run is None or not last_run.held_back:
        return cap
    has_new_sessions = bool(history.marks)
    is_a_new_night = unattended and last_run.at[:10] < env.now[:10]
    if has_new_sessions or is_a_new_night:
        return cap
    waiting = [proposal for proposal in past if proposal.change.is_open and takes_room(proposal.change)]
    return max(0, cap - len(waiting))


def _save(env: Env, run_id: str, history: ProjectSessions, planned: planning.Plan) -> None:
    new_ids = tuple(proposal.change.id for proposal in planned.proposals if proposal.change.run == run_id)
    entry = changes.LoggedEntry(run_id, "run", env.now, new_ids, held_back=planned.held_back, sessions=history.size)
    with transaction(env.db):
        changes.save(env.db, planned.proposals)
        changes.log(env.db, history.project, entry)
        transcripts.mark_dreamed(env.db, history.marks)


def _recurring(env: Env, history: ProjectSessions, lessons: ReflectionResult, routines: Routines) -> list[Recurring]:
    known = [lesson.evidence for lesson in lessons.lessons]
    known += [routine.evidence for routine in routines.found]
    known += [change.evidence for change in changes.all_changes(env.db, history.project)]
    return not_yet_lessons(lessons.recurring, known)
