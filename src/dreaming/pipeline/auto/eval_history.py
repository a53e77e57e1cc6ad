"""The paid eval's gate, as a night meets it."""

from collections.abc import Iterator

from dreaming.ledger import changes, trail
from dreaming.measure import eval_gate
from dreaming.pipeline.env import Env
from dreaming.records.changes import Change
from dreaming.records.evals import EvalGate, Evaluation
from dreaming.records.trail import Anomaly


def history(env: Env, *, stand_in: bool = False) -> list[Evaluation]:
    """A stand-in's results are a history of their own, and a part of the suite is in neither."""
    return [each for each in trail.read(env.db, Evaluation) if each.stand_in == stand_in and not each.partial]


def _unattended(env: Env) -> list[Change]:
    found = (each.change for each in changes.proposals(env.db, None))
    return [each for each in found if each.batch and each.status == "applied" and each.op != "verify"]


def gate(env: Env, *, stand_in: bool = False) -> EvalGate:
    writes = [each.decided_at for each in _unattended(env)]
    return eval_gate.gate(history(env, stand_in=stand_in), writes, env.settings.eval, env.now, stand_in)


def faults(env: Env, found: EvalGate) -> Iterator[Anomaly]:
    """A regression is laid to a batch only if the task loaded that project's memory, and had passed before it."""
    if found.code != "regression" or not found.since:
        return
    last = history(env)[-1]
    for project in sorted({row.project for row in last.rows if row.task in found.tasks} - {""}):
        own = (each for each in _unattended(env) if each.project == project)
        if suspects := tuple(each.id for each in own if found.since <= each.decided_at < last.at):
            yield Anomaly(env.now, last.id, project, "eval_regression", found.reason, suspects)
