"""The paid eval's gate, as a night meets it."""

from collections.abc import Iterator

from dreaming.ledger import changes, trail
from dreaming.measure import eval_gate
from dreaming.pipeline.workspace import Workspace
from dreaming.records.changes import Change
from dreaming.records.evals import EvalGate, Evaluation
from dreaming.records.trail import Anomaly


def history(space: Workspace, *, stand_in: bool = False) -> list[Evaluation]:
    """A stand-in's results are a history of their own, and a part of the suite is in neither."""
    return [each for each in trail.read(space.db, Evaluation) if each.stand_in == stand_in and not each.partial]


def _unattended(space: Workspace) -> list[Change]:
    found = (each.change for each in changes.proposals(space.db, None))
    return [each for each in found if each.batch and each.status == "applied" and each.op != "verify"]


def gate(space: Workspace, *, stand_in: bool = False) -> EvalGate:
    writes = [each.decided_at for each in _unattended(space)]
    return eval_gate.gate(history(space, stand_in=stand_in), writes, space.settings(None).eval, space.now, stand_in)


def faults(space: Workspace, found: EvalGate) -> Iterator[Anomaly]:
    """A regression is laid to a batch only if the task loaded that project's memory, and had passed before it."""
    if found.code != "regression" or not found.since:
        return
    last = history(space)[-1]
    for project in sorted({row.project for row in last.rows if row.task in found.tasks} - {""}):
        own = (each for each in _unattended(space) if each.project == project)
        if suspects := tuple(each.id for each in own if found.since <= each.decided_at < last.at):
            yield Anomaly(space.now, last.id, project, "eval_regression", found.reason, suspects)
