"""The end of every dream: each project's lessons become changes in the ledger."""

import os
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dreaming.ledger import changes, transcripts
from dreaming.ledger.database import transaction
from dreaming.measure.observations import Observations
from dreaming.pipeline import handover
from dreaming.pipeline.ingest.sessions import ProjectSessions
from dreaming.pipeline.measure import Measured, assess, tally
from dreaming.pipeline.tidy import TidyResult
from dreaming.pipeline.workspace import Workspace
from dreaming.planning import decay, safety
from dreaming.planning.choose import PlanContext
from dreaming.planning.known import KnownMemories
from dreaming.planning.plan import RunInfo, plan, takes_room
from dreaming.records.changes import FORGET, Change, Proposal, Run
from dreaming.records.contents import StoreSettings
from dreaming.records.findings import complaints
from dreaming.records.lessons import Lesson, ReflectionResult, Skipped
from dreaming.records.memories import Memory
from dreaming.records.signals import Recurring, mostly_shared
from dreaming.reflection.local.recurring import not_yet_lessons
from dreaming.repository.checkout import Repository
from dreaming.stores.project import ProjectMemory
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


def _setting(context: ProjectMemory, past: Sequence[Proposal]) -> PlanContext:
    def unseen(memory: Memory) -> bool:
        store_settings = (
            context.by_name[memory.store].store_settings if memory.store in context.by_name else StoreSettings()
        )
        return store_settings.apart or not decay.is_shown(memory, store_settings.decay, context.location.now)

    refused = {each for each in context.in_view if each.verdict == "bad"}
    told = (each.change for each in past if each.key.startswith(FORGET) and each.change.status == "applied")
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
        loaded=frozenset(memory.store for memory in context.in_view),
    )


def _room(space: Workspace, material: ProjectSessions, past: Sequence[Proposal], unattended: bool) -> int:
    """How many lessons may be new. Running again is no way around the cap, but deciding on a change frees its place."""
    cap = space.settings(material.project).max_lessons
    last = next((entry for entry in changes.entries(space.db, material.project) if entry.act == "run"), None)
    if not last or not last.held_back or material.marks or (unattended and last.at[:10] < space.now[:10]):
        return cap
    return max(0, cap - sum(proposal.change.is_open and takes_room(proposal.change) for proposal in past))


def _settle(
    space: Workspace,
    name: str,
    material: ProjectSessions,
    drawn: ReflectionResult,
    inspection: TidyResult | None,
    measured: Measured,
) -> tuple[list[Change], list[Skipped]]:
    project = material.project
    context = space.context(project)
    past = changes.proposals(space.db, project)
    judged = frozenset(memory for each in measured.lessons if each.ruling for memory in each.ruling.targets)
    setting = replace(_setting(context, past), mirrors=space.mirrors(project), judged=judged)
    unattended = space.mode(project) == "auto"
    room = _room(space, material, past, unattended)
    occasion = RunInfo(project, name, space.now, room, bool(inspection), unattended, whole=drawn.is_whole)
    lessons = [*drawn.lessons, *(handover.lessons(context, space.warnings) if inspection else ())]
    result = plan([*_with_fixes(lessons, inspection), *measured.lessons], past, setting, occasion)

    new = tuple(each.change.id for each in result.proposals if each.change.run == name)
    if not space.dry_run:
        with transaction(space.db):
            changes.save(space.db, result.proposals)
            changes.log(
                space.db,
                project,
                changes.LoggedEntry(name, "run", space.now, new, (), result.held_back, material.size),
            )
            transcripts.mark_dreamed(space.db, material.marks)
    space.warnings.extend(result.warnings)
    if result.held_back:
        space.warnings.append(
            f"No room for {count(result.held_back, 'weaker lesson')}. Decide on the open changes and run again."
        )
    known = [aside for key, aside in result.unchosen.items() if key in drawn.touched]
    return [each.change for each in result.proposals], [*drawn.asides, *known]


def _recurring(space: Workspace, material: ProjectSessions, drawn: ReflectionResult) -> list[Recurring]:
    known = [lesson.evidence for lesson in drawn.lessons]
    known += [proposal.change.evidence for proposal in changes.proposals(space.db, material.project)]
    return not_yet_lessons(drawn.recurring, known)


def settle(
    space: Workspace,
    name: str,
    materials: Sequence[ProjectSessions],
    drawn: Mapping[str, ReflectionResult],
    inspections: Mapping[str, TidyResult],
    sightings: Mapping[str, Observations] | None = None,
) -> Run:
    """The mappings are by the root of each project."""
    roots = {each.project.root: each for each in materials if each.project.root in drawn}
    parts, measured = [], []
    for root, material in roots.items():
        with space.apart(material.project):
            measured.append(assess(space, material, (sightings or {}).get(root)) if root in inspections else Measured())
            parts.append(_settle(space, name, material, drawn[root], inspections.get(root), measured[-1]))
    spikes = tuple(each.spike for each in measured if each.spike)
    space.warnings.extend(
        f'A spike followed the last changes. {each.detail} See "dreaming measure".' for each in spikes
    )
    passes = tuple(report for each in inspections.values() for report in each.passes)
    space.warnings.extend(complaints(passes))
    found = tuple(change for changed, _ in parts for change in changed)
    if warning := safety.mass_archive([change for change in found if change.is_open]):
        space.warnings.append(f'{warning} "apply --all" will take it only with --allow-mass-archive.')
    asides = tuple(dict.fromkeys(aside for _, set_aside in parts for aside in set_aside))
    refusals = (f'Refused "{each.title}": {each.reason}.' for each in asides if each.status == "refused")
    return Run(
        name,
        sum(material.size for material in materials),
        (*space.warnings, *refusals),
        found,
        new=sum(change.run == name for change in found),
        net_tokens=sum(change.tokens for change in found if change.is_open),
        set_aside=asides,
        findings=tuple(finding for each in inspections.values() for finding in each.findings),
        passes=passes,
        dry_run=space.dry_run,
        incomplete=space.unread(),
        verdicts=tally(verdict for each in measured for verdict in each.verdicts),
        spikes=spikes,
        recurring=tuple(said for root in roots for said in _recurring(space, roots[root], drawn[root])),
    )
