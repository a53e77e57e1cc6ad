"""Carrying out the policy's decisions. Each is logged in the transaction that makes it true."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes, trail
from dreaming.ledger.database import transaction
from dreaming.pipeline import commit
from dreaming.pipeline.env import Env
from dreaming.planning import decay
from dreaming.planning.undo import reverse
from dreaming.policy import breaker
from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change, Proposal, Status
from dreaming.records.times import deadline, later
from dreaming.records.trail import Anomaly, Breaker, Decision, Resumption
from dreaming.stores.project import ProjectMemory


def _shared(context: ProjectMemory) -> frozenset[tuple[str, str]]:
    root, found = context.location.root, set[tuple[str, str]]()
    above = set(map(str, root.parents))
    for store, contents in zip(context.stores, context.contents, strict=True):
        found |= {(store.name, contents.widest)} if contents.widest else set()
        found |= {(store.name, each.scope) for each in contents.memories if each.scope in above}
        found |= {(store.name, each.folder) for each in contents.levels if each.folder in above}
        is_outside = store.format.is_instruction_file and not store.path.is_relative_to(root)
        if (is_outside and store.name not in context.named) or (
            context.one_vault and store.path == context.location.vault
        ):
            found.add((store.name, ""))
    return frozenset(found)


def scene(env: Env, context: ProjectMemory, run: str) -> PolicyInput:
    project, rules = context.project, env.settings.auto
    shared, stores = _shared(context), context.by_name
    own = (each for each in context.in_view if each.kind != "rule" and (each.store, each.scope) not in shared)
    live = tuple(each for each in own if decay.is_shown(each, stores[each.store].store_settings.decay, env.now))
    found = [each.change for each in changes.proposals(env.db, project)]
    roots = {project.root, *(each.project for each in found)}
    guards = frozenset((each.store, each.targets[0]) for each in found if each.guard and each.status == "applied")
    past = trail.read(env.db, Decision, later(env.now, days=-rules.rolling_nights))
    return PolicyInput(rules, env.now, run, live, shared, tuple(each for each in past if each.project in roots), guards)


def breaker_state(env: Env) -> Breaker:
    faults, resumptions = trail.read(env.db, Anomaly), trail.read(env.db, Resumption)
    return breaker.state(faults, resumptions, env.settings.auto, env.now)


def _after(change: Change, decision: Decision, hours: int) -> Change:
    at, batch = decision.at, change.batch or decision.run
    match decision.outcome:
        case "dwell":
            return replace(change, status="dwelling", due_at=deadline(at, hours), batch=batch)
        case "write":
            return replace(change, status="applied", decided_at=at, batch=batch)
        case "wait":
            return replace(change, status="pending", due_at="", batch="")
    # What only shared a batch with a fault was never refused, so it is discarded and may come back.
    is_refused = decision.outcome == "undo" and decision.code != "batch_withdrawn"
    status: Status = "undone" if is_refused else "discarded"
    return replace(change, status=status, decided_at=at, code=decision.code, comment=decision.detail, diff="")


def _decided(env: Env, decisions: Sequence[Decision]) -> tuple[list[Proposal], list[Proposal]]:
    """Before and after."""
    known, rules = {each.change.id: each for each in changes.proposals(env.db, None)}, env.settings.auto
    before = [known[each.change] for each in decisions]
    pairs = zip(before, decisions, strict=True)
    return before, [replace(old, change=_after(old.change, each, rules.dwell_hours)) for old, each in pairs]


def _write(env: Env, decisions: Sequence[Decision]) -> None:
    before, after = _decided(env, decisions)
    steps = commit.draft_steps(env, before)
    done = [replace(each, dream=step.dream) for each, step in zip(after, steps, strict=True)]
    entry = commit.commit(env, "apply", done, commit.net_edits(steps), steps, decisions)
    env.diagnostics.warn_all(each for each in entry.warnings if each not in env.diagnostics.warnings)


def _undo(env: Env, decisions: Sequence[Decision]) -> None:
    edits, redone = reverse(changes.steps(env.db), {each.change for each in decisions}, Draft())
    commit.commit(env, "undo", _decided(env, decisions)[1], edits, redone, decisions)


def enact(env: Env, decisions: Sequence[Decision]) -> list[str]:
    """Returns what could not be done. One change that cannot be written holds up no other."""
    quiet = [each for each in decisions if each.outcome not in ("write", "undo")]
    with transaction(env.db):
        changes.save(env.db, _decided(env, quiet)[1] if quiet else ())
        note(env, quiet)
    problems = []
    for outcome, act in (("undo", _undo), ("write", _write)):
        batch = [each for each in decisions if each.outcome == outcome]
        groups = [batch] if batch else []
        for group in groups:
            try:
                act(env, group)
            except DreamingError as error:
                groups += [[each] for each in group if len(group) > 1]
                problems += [f"Could not {outcome} {group[0].change}: {error}"] * (len(group) == 1)
    return problems


def note(env: Env, decisions: Sequence[Decision]) -> None:
    """What was already said of a change is not said again each night."""
    said = {each.change: each for each in trail.read(env.db, Decision)} if decisions else {}
    for each in decisions:
        last = said.get(each.change)
        is_same = last and (last.outcome, last.code, last.shadow) == (each.outcome, each.code, each.shadow)
        if not (is_same and (each.shadow or each.outcome == "wait")):
            trail.add(env.db, each)
