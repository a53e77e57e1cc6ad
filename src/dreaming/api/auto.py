"""What a person can ask of the policy: its reasons, its gate, its breaker, and an end to a backlog."""

import os
from typing import NamedTuple

from dreaming.errors import DreamingError
from dreaming.ledger import changes, trail
from dreaming.pipeline.auto import run_log, self_test
from dreaming.pipeline.auto.carry_out import breaker_state, enact, policy_input
from dreaming.pipeline.commit import project_of, projects_of
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.run import sandbox_runner
from dreaming.policy import night
from dreaming.policy.admission import admit
from dreaming.policy.inputs import PolicyInput
from dreaming.records.changes import Change
from dreaming.records.trail import Anomaly, Breaker, Decision, Gate, Resumption
from dreaming.settings import Options


class DecidedChanges(NamedTuple):
    """Some changes, and the policy's decisions on them."""

    changes: list[Change]
    decisions: list[Decision]


def explain(options: Options) -> DecidedChanges:
    """Return what `auto` would do now with each open change, with each term of its score."""
    with open_env(options, writing=False) as env:
        proposals = changes.proposals(env.db, env.project)
        decisions: list[Decision] = []
        for project in projects_of(changes.open_proposals(env.db, env.project)):
            if os.path.isdir(project.root):
                project_changes = [proposal.change for proposal in proposals if project_of(proposal) == project]
                decisions += _decide_all(project_changes, policy_input(env, load(env, project), run_id=""))
        decided_ids = {decision.change for decision in decisions}
        decided = [proposal.change for proposal in proposals if proposal.change.id in decided_ids]
        return DecidedChanges(decided, decisions)


def _decide_all(project_changes: list[Change], inputs: PolicyInput) -> list[Decision]:
    """Return tonight's decisions, and then one for each open change that tonight would leave as it is."""
    judged, _ = night.judge(project_changes, inputs)
    decisions = [*judged, *night.release(project_changes, inputs)]
    decided_ids = {decision.change for decision in decisions}
    for change in project_changes:
        if change.is_open and change.id not in decided_ids:
            decisions.append(admit(change, inputs))
    return decisions


def check_gate(options: Options, *, again: bool) -> Gate:
    """Return the result of the self-test. It is run if it has not been, or `again`."""
    with open_env(options, writing=True) as env:
        gate, _ = self_test.check(env, sandbox_runner(env.new_id("run")), again=again)
        return gate


def resume(options: Options) -> Breaker:
    """End a suspension of automatic writing. Return the breaker as it was."""
    with open_env(options, writing=True) as env:
        breaker = breaker_state(env)
        if breaker.since:
            trail.add(env.db, Resumption(env.now, faults=len(trail.read(env.db, Anomaly)), by_hand=True))
            run_log.publish(env)
        return breaker


def revert(run: str, options: Options) -> DecidedChanges:
    """Take back all that a run let through, written or not. It counts toward the breaker."""
    with open_env(options, writing=True) as env:
        batch = []
        for change in changes.all_changes(env.db, None):
            if run and change.batch == run and change.status in ("dwelling", "applied"):
                batch.append(change)
        if not batch:
            raise DreamingError(
                f'"{run}" let nothing through that still stands. "dreaming report --week" names the runs.'
            )
        fault = Anomaly(
            at=env.now,
            run=run,
            project=batch[0].project,
            code="reported_by_hand",
            detail=f"A person took back what {run} let through.",
            changes=tuple(change.id for change in batch),
        )
        decisions = list(night.withdraw(batch, fault, PolicyInput(env.settings.auto, env.now, run)))
        if not any(anomaly.run == run for anomaly in trail.read(env.db, Anomaly)):
            trail.add(env.db, fault)
        problems = enact(env, decisions)
        run_log.publish(env)
        if problems:
            raise DreamingError(f"{' '.join(problems)} The rest was taken back.")
        return DecidedChanges(batch, decisions)


def close_backlog(options: Options, *, apply: bool) -> DecidedChanges:
    """Return a decision to discard each open change. Only with `apply` are they carried out."""
    with open_env(options, writing=apply) as env:
        backlog = [proposal.change for proposal in changes.open_proposals(env.db, env.project)]
        inputs = PolicyInput(env.settings.auto, env.now, env.new_id("close"))
        decisions = []
        for change in backlog:
            decisions.append(inputs.decide(change, "discard", "backlog_closed", "A person closed the backlog."))
        if apply:
            enact(env, decisions)
            run_log.publish(env)
        return DecidedChanges(backlog, decisions)
