"""Carrying out the policy's decisions. Each is logged in the transaction that makes it true."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import changes, trail
from dreaming.ledger.database import transaction
from dreaming.pipeline import commit
from dreaming.pipeline.env import Env
from dreaming.planning import decay
from dreaming.policy import breaker
from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change, Proposal, Status
from dreaming.records.times import deadline, is_ahead, later
from dreaming.records.trail import Anomaly, Breaker, Decision, Resumption
from dreaming.stores.project import ProjectMemory
from dreaming.stores.user_level import is_loaded_elsewhere


def policy_input(env: Env, project_memory: ProjectMemory, run_id: str) -> PolicyInput:
    """Return all that the policy needs to know of a project."""
    settings = env.settings.auto
    project_changes = changes.all_changes(env.db, project_memory.project)
    shared = _shared_scopes(project_memory, project_changes)
    memories = []
    for memory in project_memory.in_view:
        if memory.kind == "rule" or (memory.store, memory.scope) in shared:
            continue
        if decay.is_shown(memory, project_memory.by_name[memory.store].store_settings.decay, env.now):
            memories.append(memory)

    roots = {project_memory.project.root}  # Of every clone.
    guards = set()
    for change in project_changes:
        roots.add(change.project)
        if change.guard and change.status == "applied":
            guards.add((change.store, change.memory_id))
    recent_decisions = trail.read(env.db, Decision, later(env.now, days=-settings.rolling_nights))
    # A decision from a clock that was far ahead would otherwise use up the caps on every night until its date.
    horizon = later(env.now, days=settings.rolling_nights)
    return PolicyInput(
        rules=settings,
        now=env.now,
        run=run_id,
        memories=tuple(memories),
        shared=shared,
        dwelling_ahead=_dwelling_ahead(project_changes, recent_decisions, env.now),
        past=tuple(decision for decision in recent_decisions if decision.project in roots and decision.at < horizon),
        guards=frozenset(guards),
    )


def breaker_state(env: Env) -> Breaker:
    """Return whether automatic writing is suspended now, and until when."""
    anomalies = trail.read(env.db, Anomaly)
    resumptions = trail.read(env.db, Resumption)
    return breaker.state(anomalies, resumptions, env.settings.auto, env.now)


def enact(env: Env, decisions: Sequence[Decision]) -> list[str]:
    """Carry out the decisions, and return a message for each that could not be."""
    to_undo = [decision for decision in decisions if decision.outcome == "undo"]
    to_write = [decision for decision in decisions if decision.outcome == "write"]
    ledger_only = [decision for decision in decisions if decision.outcome not in ("undo", "write")]
    with transaction(env.db):
        changes.save(env.db, _decided(env, ledger_only))
        log_decisions(env, ledger_only)
    return _together_or_singly(env, _undo, to_undo) + _together_or_singly(env, _write, to_write)


def log_decisions(env: Env, decisions: Sequence[Decision]) -> None:
    """Add decisions to the audit trail. One that only waits, or only watches, is not logged again each night."""
    if not decisions:
        return
    latest = {decision.change: decision for decision in trail.read(env.db, Decision)}
    for decision in decisions:
        previous = latest.get(decision.change)
        changes_nothing = decision.shadow or decision.outcome == "wait"
        if not (changes_nothing and previous and _is_same(previous, decision)):
            trail.add(env.db, decision)


def _is_same(first: Decision, second: Decision) -> bool:
    return first.outcome == second.outcome and first.code == second.code and first.shadow == second.shadow


def _dwelling_ahead(project_changes: Sequence[Change], decisions: Sequence[Decision], now: str) -> frozenset[str]:
    """Return the ids of the dwelling changes whose dwell began at a time that has not come yet."""
    began_at = {}
    for decision in decisions:  # In the order of writing, so the latest dwell of a change counts.
        if decision.outcome == "dwell" and not decision.shadow:
            began_at[decision.change] = decision.at
    ids = set()
    for change in project_changes:
        if change.status == "dwelling" and is_ahead(began_at.get(change.id, ""), now):
            ids.add(change.id)
    return frozenset(ids)


def _shared_scopes(project_memory: ProjectMemory, project_changes: Sequence[Change]) -> frozenset[tuple[str, str]]:
    """Return the store and scope of each place that other projects load too, of those in use or to be written to."""
    places = {(memory.store, memory.scope) for memory in project_memory.memories}
    for change in project_changes:
        if change.is_open:
            places.update((store, change.scope) for store in (change.store, *change.mirrors))
    return frozenset(place for place in places if is_loaded_elsewhere(project_memory, *place))


def _together_or_singly(
    env: Env, carry_out: Callable[[Env, Sequence[Decision]], None], decisions: Sequence[Decision]
) -> list[str]:
    """Carry them out as one batch. If that fails, try each alone, so that one holds up no other."""
    if not decisions:
        return []
    try:
        carry_out(env, decisions)
    except DreamingError as error:
        if len(decisions) == 1:
            return [f"Could not {decisions[0].outcome} {decisions[0].change}: {error}"]
    else:
        return []
    problems = []
    for decision in decisions:
        problems += _together_or_singly(env, carry_out, [decision])
    return problems


def _write(env: Env, decisions: Sequence[Decision]) -> None:
    steps = commit.draft_steps(env, _proposals_of(env, decisions))
    entry = commit.apply(env, _decided(env, decisions), steps, decisions)
    env.diagnostics.warn_all(entry.warnings)


def _undo(env: Env, decisions: Sequence[Decision]) -> None:
    commit.undo(env, _decided(env, decisions), decisions)


def _proposals_of(env: Env, decisions: Sequence[Decision]) -> list[Proposal]:
    if not decisions:
        return []
    proposal_by_id = {proposal.change.id: proposal for proposal in changes.proposals(env.db, None)}
    return [proposal_by_id[decision.change] for decision in decisions]


def _decided(env: Env, decisions: Sequence[Decision]) -> list[Proposal]:
    """Return the proposals as they will be once the decisions have been carried out."""
    decided = []
    for proposal, decision in zip(_proposals_of(env, decisions), decisions, strict=True):
        change = _after_decision(proposal.change, decision, env.settings.auto.dwell_hours)
        decided.append(replace(proposal, change=change))
    return decided


def _after_decision(change: Change, decision: Decision, dwell_hours: int) -> Change:
    batch = change.batch or decision.run
    match decision.outcome:
        case "dwell":
            return replace(change, status="dwelling", due_at=deadline(decision.at, dwell_hours), batch=batch)
        case "write":
            return replace(change, status="applied", decided_at=decision.at, batch=batch)
        case "wait":
            return replace(change, status="pending", due_at="", batch="")
    # What only shared a batch with a fault was never refused, so it is discarded and may come back.
    is_refused = decision.outcome == "undo" and decision.code != "batch_withdrawn"
    status: Status = "undone" if is_refused else "discarded"
    return replace(change, status=status, decided_at=decision.at, code=decision.code, comment=decision.detail, diff="")
