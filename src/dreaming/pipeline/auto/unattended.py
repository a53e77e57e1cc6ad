"""The end of a run in `auto` or `shadow`: the gate, the breaker, and then each project's night."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from dreaming.ledger import changes, trail
from dreaming.ledger.database import transaction
from dreaming.pipeline.auto import eval_history, self_test
from dreaming.pipeline.auto.carry_out import breaker_state, enact, log_decisions, policy_input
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


def integrate(env: Env, run: Run, memories: Sequence[ProjectMemory], pipeline: self_test.Pipeline) -> Run:
    """Let the policy act on each of these projects, and return the run with what it decided."""
    is_acting = not env.dry_run and any(memory.mode == "auto" for memory in memories)
    if is_acting:
        _resume_if_due(env)

    # A spent budget stops calls, not writes. Any other failure pauses its project, or with no project the night.
    failed_projects = {failure.project for failure in run.failures if failure.code != "cap"}
    is_paused = "" in failed_projects
    faults = list(run.spikes)
    if not is_paused and not env.dry_run:
        gate, test_run = self_test.check(env, pipeline)
        if gate.state == "open" and env.settings.eval.is_on:
            eval_gate = eval_history.gate(env)
            if eval_gate.code != "ok":
                gate = Gate(env.now, "eval", eval_gate.gate, eval_gate.code, eval_gate.reason)
                faults += eval_history.faults(env, eval_gate)
        is_paused = gate.state != "open"
        run = _with_gate(run, gate, test_run)

    warnings_before = len(env.diagnostics.warnings)
    decisions: list[Decision] = []
    for memory in memories:
        project = memory.project
        with env.isolate_failure(project):
            project_night = _Night(env, project, run.run)
            decisions += project_night.carry_out(faults, is_paused=is_paused or project.root in failed_projects)
    if is_acting:
        _forget_old_records(env)

    listed = run.changes if env.dry_run else _changes_as_they_stand(env, run, decisions)
    return replace(
        run,
        changes=listed,
        warnings=(*run.warnings, *env.diagnostics.warnings[warnings_before:]),
        net_tokens=sum(change.tokens for change in listed if change.is_open or change.status == "applied"),
        decisions=tuple(decisions),
        breaker=breaker_state(env),
    )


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
        everything = changes.all_changes(self._env.db, self._memory.project)
        if self._env.settings.mode:
            return everything
        return [change for change in everything if change.stores == {self._memory.destination.name}]

    def _inputs(self) -> PolicyInput:
        return policy_input(self._env, self._memory, self._run_id)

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
                log_decisions(self._env, decisions)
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


def _resume_if_due(env: Env) -> None:
    """Record that the breaker has closed again, if its time has run out."""
    anomalies = trail.read(env.db, Anomaly)
    resumptions = trail.read(env.db, Resumption)
    has_tripped = breaker.tripped(anomalies, resumptions, env.settings.auto).since
    if has_tripped and not breaker_state(env).since:
        trail.add(env.db, Resumption(env.now, len(anomalies), by_hand=False))


def _with_gate(run: Run, gate: Gate, test_run: Run | None) -> Run:
    if test_run is None:
        return replace(run, gate=gate)
    failures = tuple(dict.fromkeys(run.failures + test_run.failures))
    return replace(run, gate=gate, calls=run.calls + test_run.calls, failures=failures)


def _changes_as_they_stand(env: Env, run: Run, decisions: Sequence[Decision]) -> tuple[Change, ...]:
    """Return the run's changes and any others that were decided on, each with its new status."""
    change_by_id = {change.id: change for change in run.changes}
    decided_ids = {decision.change for decision in decisions}
    for change in changes.all_changes(env.db, None):
        if change.id in change_by_id or change.id in decided_ids:
            change_by_id[change.id] = change
    return tuple(change_by_id.values())


def _forget_old_records(env: Env) -> None:
    """Drop old discards that said nothing against their lesson. What an undo or a refusal rests on is kept for good."""
    settings = env.settings.auto
    cutoff = later(env.now, days=-max(settings.retention_days, settings.rolling_nights))
    old_ids = set()
    for change in changes.all_changes(env.db, None):
        if change.status == "discarded" and change.code in get_args(PassingCode) and change.day < cutoff:
            old_ids.add(change.id)
    with transaction(env.db):
        changes.forget(env.db, cutoff, old_ids)
        trail.forget(env.db, cutoff, old_ids)
