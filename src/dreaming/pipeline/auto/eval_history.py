"""The results of past evals, and what they mean for writing unattended."""

from collections.abc import Iterator

from dreaming.ledger import changes, trail
from dreaming.measure import eval_gate
from dreaming.pipeline.env import Env
from dreaming.records.changes import Change
from dreaming.records.evals import EvalGate, Evaluation
from dreaming.records.trail import Anomaly


def history(env: Env, *, stand_in: bool = False) -> list[Evaluation]:
    """Return the runs of the whole suite, by a real agent or else by a stand-in. The two are never compared."""
    evaluations = trail.read(env.db, Evaluation)
    return [evaluation for evaluation in evaluations if evaluation.stand_in == stand_in and not evaluation.partial]


def gate(env: Env, *, stand_in: bool = False) -> EvalGate:
    """Return whether the evals allow unattended writes now."""
    write_times = [change.decided_at for change in _unattended_writes(env)]
    return eval_gate.gate(history(env, stand_in=stand_in), write_times, env.settings.eval, env.now, stand_in=stand_in)


def faults(env: Env, closed_gate: EvalGate) -> Iterator[Anomaly]:
    """Yield the batches behind a regression: those written, since a task last passed, to a project that it loads."""
    if closed_gate.code != "regression" or not closed_gate.since:
        return
    latest = history(env)[-1]
    projects = {row.project for row in latest.rows if row.project and row.task in closed_gate.tasks}
    for project in sorted(projects):
        suspects = []
        for change in _unattended_writes(env):
            if change.project == project and closed_gate.since <= change.decided_at < latest.at:
                suspects.append(change.id)
        if suspects:
            yield Anomaly(
                at=env.now,
                run=latest.id,
                project=project,
                code="eval_regression",
                detail=closed_gate.reason,
                changes=tuple(suspects),
            )


def _unattended_writes(env: Env) -> list[Change]:
    writes = []
    for change in changes.all_changes(env.db, None):
        if change.batch and change.status == "applied" and change.op != "verify":
            writes.append(change)
    return writes
