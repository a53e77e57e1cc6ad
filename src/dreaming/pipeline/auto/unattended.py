"""The end of a run in `auto` or `shadow`: the gate, the breaker, and then each project's night."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from dreaming.ledger import changes, trail
from dreaming.ledger.database import transaction
from dreaming.pipeline.auto import eval_history, self_test
from dreaming.pipeline.auto.carry_out import breaker_state, enact, note, scene
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import load
from dreaming.policy import breaker, night
from dreaming.policy.inputs import PolicyInput
from dreaming.records.calls import Failure
from dreaming.records.changes import Change, Run
from dreaming.records.events import Project
from dreaming.records.times import later
from dreaming.records.trail import Anomaly, Decision, Gate, PassingCode, Resumption
from dreaming.stores.project import ProjectMemory


class _Night:
    """One project's night, with its memory kept up to date as changes are written and undone."""

    def __init__(self, env: Env, project: Project, run_id: str) -> None:
        self._env = env
        self._run_id = run_id
        self._root = project.root
        self._memory = load(env, project)  # Afresh: other commands may have written during the self-test.
        self._decisions: list[Decision] = []

    def carry_out(self, faults: Sequence[Anomaly], *, is_paused: bool) -> list[Decision]:
        """Undo what a fault points at, let through what may go ahead, and drop what has waited too long."""
        is_unread = bool(self._memory.unread)
        is_paused = is_paused or is_unread or bool(breaker_state(self._env).since)
        if self._memory.mode == "shadow" or self._env.dry_run:
            return [] if is_paused else self._only_log()
        for fault in faults:
            if fault.project == self._root and not is_unread:
                self._take_back(fault)
        # After an undo, tonight's plan is not to be trusted: it was made with the harmful batch still in memory.
        if not is_paused and not self._decisions:
            self._let_through()
        self._enact(list(night.expire(self._changes(), self._inputs())))
        return self._decisions

    def _changes(self) -> list[Change]:
        """Return the changes that the policy may decide on. A store's own `auto` speaks for that store alone."""
        everything = [proposal.change for proposal in changes.proposals(self._env.db, self._memory.project)]
        if self._env.settings.mode:
            return everything
        return [change for change in everything if change.stores == {self._memory.destination.name}]

    def _inputs(self) -> PolicyInput:
        return scene(self._env, self._memory, self._run_id)

    def _enact(self, decisions: Sequence[Decision]) -> None:
        self._decisions += decisions
        for problem in enact(self._env, decisions):
            self._env.diagnostics.failures.append(Failure("write", problem, self._root))
        if any(decision.outcome in ("write", "undo") for decision in decisions):
            self._memory = load(self._env, self._memory.project)

    def _only_log(self) -> list[Decision]:
        candidates = self._changes()
        inputs = self._inputs()
        judged, _ = night.judge(candidates, inputs)
        decisions = [replace(decision, shadow=True) for decision in (*judged, *night.release(candidates, inputs))]
        if not self._env.dry_run:
            with transaction(self._env.db):
                note(self._env, decisions)
        return decisions

    def _take_back(self, fault: Anomaly) -> None:
        """Undo the batches that a fault points at. What a person applied is theirs to undo."""
        candidates = self._changes()
        batches = {change.batch for change in candidates if change.batch and change.id in fault.changes}
        written = [change for change in candidates if change.batch in batches and change.status == "applied"]
        if not written:
            return
        decisions = list(night.withdraw(written, fault, self._inputs()))
        logged = trail.read(self._env.db, Anomaly)
        if not any(earlier.run == fault.run and earlier.project == fault.project for earlier in logged):
            trail.add(self._env.db, fault)
        runs = " and ".join(sorted(batches))
        self._env.diagnostics.warn(f"What {runs} wrote to {self._root} was undone. {fault.detail}")
        self._enact(decisions)

    def _let_through(self) -> None:
        """Start the dwell of new changes, and write those whose dwell is over."""
        decisions, fault = night.judge(self._changes(), self._inputs())
        if fault:
            tonight = trail.read(self._env.db, Anomaly, self._env.now[:10])
            if not any(earlier.project == fault.project for earlier in tonight):  # One batch is one fault.
                trail.add(self._env.db, fault)
            self._env.diagnostics.warn(f"Tonight's changes to {self._root} were withdrawn. {fault.detail}")
        self._enact(decisions)
        if not breaker_state(self._env).since:
            self._enact(night.release(self._changes(), self._inputs()))


def _resume(env: Env) -> None:
    faults, resumptions = trail.read(env.db, Anomaly), trail.read(env.db, Resumption)
    if breaker.tripped(faults, resumptions, env.settings.auto).since and not breaker_state(env).since:
        trail.add(env.db, Resumption(env.now, len(faults), by_hand=False))


def _retain(env: Env) -> None:
    """Whatever an undo or a refusal rests on is kept for good."""
    rules = env.settings.auto
    before = later(env.now, days=-max(rules.retention_days, rules.rolling_nights))
    found = (each.change for each in changes.proposals(env.db, None))
    old = {
        each.id
        for each in found
        if each.code in get_args(PassingCode) and each.status == "discarded" and each.day < before
    }
    with transaction(env.db):
        changes.forget(env.db, before, old)
        trail.forget(env.db, before, old)


def integrate(env: Env, result: Run, memories: Sequence[ProjectMemory], pipeline: self_test.Pipeline) -> Run:
    """A spent budget stops calls, not writes. Any other failure of the model pauses this night."""
    is_acting = not env.dry_run and any(memory.mode == "auto" for memory in memories)
    failed = {each.project for each in result.failures if each.code != "cap"}
    is_paused, faults = "" in failed, list(result.spikes)
    if is_acting:
        _resume(env)
    if not is_paused and not env.dry_run:
        found, rehearsal = self_test.check(env, pipeline)
        if found.state == "open" and env.settings.eval.is_on and (paid := eval_history.gate(env)).code != "ok":
            found = Gate(env.now, "eval", paid.gate, paid.code, paid.reason)
            faults += eval_history.faults(env, paid)
        result, is_paused = replace(result, gate=found), found.state != "open"
        if rehearsal:
            failures = tuple(dict.fromkeys(result.failures + rehearsal.failures))
            result = replace(result, calls=result.calls + rehearsal.calls, failures=failures)
    said, decisions = len(env.diagnostics.warnings), list[Decision]()
    for memory in memories:
        project = memory.project
        with env.isolate_failure(project):
            decisions += _Night(env, project, result.run).carry_out(
                faults, is_paused=is_paused or project.root in failed
            )
    if is_acting:
        _retain(env)
    names = {*(each.id for each in result.changes), *(each.change for each in decisions)}
    known = {each.change.id: each.change for each in changes.proposals(env.db, None) if each.change.id in names}
    listed = result.changes if env.dry_run else tuple((({each.id: each for each in result.changes}) | known).values())
    return replace(
        result,
        changes=listed,
        warnings=(*result.warnings, *env.diagnostics.warnings[said:]),
        net_tokens=sum(each.tokens for each in listed if each.is_open or each.status == "applied"),
        decisions=tuple(decisions),
        breaker=breaker_state(env),
    )
