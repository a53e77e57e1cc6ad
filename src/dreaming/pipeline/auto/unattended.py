"""The end of a run in `auto` or `shadow`: the gate, the breaker, and then each project's night."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from dreaming.ledger import changes, trail
from dreaming.ledger.database import transaction
from dreaming.pipeline.auto import eval_history, self_test
from dreaming.pipeline.auto.carry_out import breaker_state, enact, note, scene
from dreaming.pipeline.workspace import Workspace
from dreaming.policy import breaker, night
from dreaming.records.calls import Failure
from dreaming.records.changes import Change, Run
from dreaming.records.events import Project
from dreaming.records.times import later
from dreaming.records.trail import Anomaly, Decision, Gate, PassingCode, Resumption


def _changes(space: Workspace, project: Project) -> list[Change]:
    """A store's own setting speaks for that store alone."""
    found = [each.change for each in changes.proposals(space.db, project)]
    if not found or space.settings(None).mode:
        return found
    own = {space.context(project).destination.name}
    return [each for each in found if each.stores == own]


def preview(space: Workspace, project: Project, run: str) -> list[Decision]:
    found, setting = _changes(space, project), scene(space, project, run)
    decisions = [*night.judge(found, setting)[0], *night.release(found, setting)]
    return [replace(each, shadow=True) for each in decisions]


def _take_back(space: Workspace, project: Project, run: str, fault: Anomaly) -> tuple[list[Decision], list[str]]:
    """Only what was written unattended. A person's own choice is theirs to undo."""
    found = _changes(space, project)
    batches = {each.batch for each in found if each.id in fault.changes} - {""}
    batch = [each for each in found if each.batch in batches and each.status == "applied"]
    if not batch:
        return [], []
    decisions = list(night.withdraw(batch, fault, scene(space, project, run)))
    if not any((each.run, each.project) == (fault.run, fault.project) for each in trail.read(space.db, Anomaly)):
        trail.add(space.db, fault)
    space.warnings.append(f"What {' and '.join(sorted(batches))} wrote to {project.root} was undone. {fault.detail}")
    return decisions, enact(space, decisions)


def _act(space: Workspace, project: Project, run: str) -> tuple[list[Decision], list[str]]:
    decisions, fault = night.judge(_changes(space, project), scene(space, project, run))
    if fault:
        tonight = trail.read(space.db, Anomaly, space.now[:10])
        if not any(each.project == fault.project for each in tonight):  # One batch is one fault.
            trail.add(space.db, fault)
        space.warnings.append(f"Tonight's changes to {project.root} were withdrawn. {fault.detail}")
    problems = enact(space, decisions)
    if breaker_state(space).since:
        return decisions, problems
    due = night.release(_changes(space, project), scene(space, project, run))
    return decisions + due, problems + enact(space, due)


def _night(space: Workspace, project: Project, run: str, is_paused: bool, faults: Sequence[Anomaly]) -> list[Decision]:
    is_unread = any(each.unread for each in space.context(project).contents)
    is_paused = is_paused or is_unread or bool(breaker_state(space).since)
    if space.mode(project) == "shadow" or space.dry_run:
        decisions = [] if is_paused else preview(space, project, run)
        with transaction(space.db):
            note(space, () if space.dry_run else decisions)
        return decisions
    steps = [_take_back(space, project, run, each) for each in faults if each.project == project.root and not is_unread]
    # Tonight's plan was made with the harmful batch still in memory.
    steps += [] if is_paused or any(undone for undone, _ in steps) else [_act(space, project, run)]
    decisions, problems = [one for each, _ in steps for one in each], [one for _, each in steps for one in each]
    space.failures.extend(Failure("write", each, project.root) for each in problems)
    expired = list(night.expire(_changes(space, project), scene(space, project, run)))
    enact(space, expired)
    return decisions + expired


def _resume(space: Workspace) -> None:
    faults, resumptions = trail.read(space.db, Anomaly), trail.read(space.db, Resumption)
    if breaker.tripped(faults, resumptions, space.settings(None).auto).since and not breaker_state(space).since:
        trail.add(space.db, Resumption(space.now, len(faults), by_hand=False))


def _retain(space: Workspace) -> None:
    """Whatever an undo or a refusal rests on is kept for good."""
    rules = space.settings(None).auto
    before = later(space.now, days=-max(rules.retention_days, rules.rolling_nights))
    found = (each.change for each in changes.proposals(space.db, None))
    old = {
        each.id
        for each in found
        if each.code in get_args(PassingCode) and each.status == "discarded" and each.day < before
    }
    with transaction(space.db):
        changes.forget(space.db, before, old)
        trail.forget(space.db, before, old)


def integrate(space: Workspace, result: Run, projects: Sequence[Project], pipeline: self_test.Pipeline) -> Run:
    """A spent budget stops calls, not writes. Any other failure of the model pauses this night."""
    is_acting = not space.dry_run and any(space.mode(each) == "auto" for each in projects)
    failed = {each.project for each in result.failures if each.code != "cap"}
    is_paused, faults = "" in failed, list(result.spikes)
    if is_acting:
        _resume(space)
    if not is_paused and not space.dry_run:
        found, rehearsal = self_test.check(space, pipeline)
        if (
            found.state == "open"
            and space.settings(None).eval.is_on
            and (paid := eval_history.gate(space)).code != "ok"
        ):
            found = Gate(space.now, "eval", paid.gate, paid.code, paid.reason)
            faults += eval_history.faults(space, paid)
        result, is_paused = replace(result, gate=found), found.state != "open"
        if rehearsal:
            failures = tuple(dict.fromkeys(result.failures + rehearsal.failures))
            result = replace(result, calls=result.calls + rehearsal.calls, failures=failures)
    said, decisions = len(space.warnings), list[Decision]()
    for project in projects:
        with space.apart(project):
            decisions += _night(space, project, result.run, is_paused or project.root in failed, faults)
    if is_acting:
        _retain(space)
    names = {*(each.id for each in result.changes), *(each.change for each in decisions)}
    known = {each.change.id: each.change for each in changes.proposals(space.db, None) if each.change.id in names}
    listed = result.changes if space.dry_run else tuple((({each.id: each for each in result.changes}) | known).values())
    return replace(
        result,
        changes=listed,
        warnings=(*result.warnings, *space.warnings[said:]),
        net_tokens=sum(each.tokens for each in listed if each.is_open or each.status == "applied"),
        decisions=tuple(decisions),
        breaker=breaker_state(space),
    )
