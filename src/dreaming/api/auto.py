"""What a person can ask of the policy: its reasons, its gate, its breaker, and an end to a backlog."""

import os
from typing import NamedTuple

from dreaming.errors import DreamingError
from dreaming.ledger import changes, trail
from dreaming.pipeline.auto import run_log, self_test
from dreaming.pipeline.auto.carry_out import breaker_state, enact, scene
from dreaming.pipeline.commit import project_of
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
    changes: list[Change]
    decisions: list[Decision]


def explain(options: Options) -> DecidedChanges:
    """What `auto` would do now with each open change, and each term of its score."""
    with open_env(options, writing=False) as env:
        proposals, decisions = changes.proposals(env.db, env.project), list[Decision]()
        for project in dict.fromkeys(project_of(each) for each in proposals if each.change.is_open):
            if os.path.isdir(project.root):
                own, setting = (
                    [each.change for each in proposals if project_of(each) == project],
                    scene(env, load(env, project), ""),
                )
                found = [*night.judge(own, setting)[0], *night.release(own, setting)]
                judged = {each.change for each in found}
                decisions += found + [admit(each, setting) for each in own if each.is_open and each.id not in judged]
        decided = {each.change for each in decisions}
        return DecidedChanges([each.change for each in proposals if each.change.id in decided], decisions)


def check_gate(options: Options, *, again: bool) -> Gate:
    with open_env(options, writing=True) as env:
        return self_test.check(env, sandbox_runner(env.new_id("run")), again=again)[0]


def resume(options: Options) -> Breaker:
    """Returns the breaker as it was."""
    with open_env(options, writing=True) as env:
        if (was := breaker_state(env)).since:
            trail.add(env.db, Resumption(env.now, len(trail.read(env.db, Anomaly)), by_hand=True))
            run_log.publish(env)
        return was


def revert(run: str, options: Options) -> DecidedChanges:
    """Take back all that a run let through, written or not, as a content fault."""
    with open_env(options, writing=True) as env:
        found = [each for each in changes.proposals(env.db, None) if run and each.change.batch == run]
        batch = [each.change for each in found if each.change.status in ("dwelling", "applied")]
        if not batch:
            raise DreamingError(
                f'"{run}" let nothing through that still stands. "dreaming report --week" names the runs.'
            )
        ids, detail = tuple(each.id for each in batch), f"A person took back what {run} let through."
        fault = Anomaly(env.now, run, batch[0].project, "reported_by_hand", detail, ids)
        decisions = list(night.withdraw(batch, fault, PolicyInput(env.settings.auto, env.now, run)))
        if not any(each.run == run for each in trail.read(env.db, Anomaly)):
            trail.add(env.db, fault)
        problems = enact(env, decisions)
        run_log.publish(env)
        if problems:
            raise DreamingError(f"{' '.join(problems)} The rest was taken back.")
        return DecidedChanges(batch, decisions)


def close_backlog(options: Options, *, apply: bool) -> DecidedChanges:
    with open_env(options, writing=apply) as env:
        backlog = [each.change for each in changes.proposals(env.db, env.project) if each.change.is_open]
        setting = PolicyInput(env.settings.auto, env.now, env.new_id("close"))
        decisions = [
            setting.decide(each, "discard", "backlog_closed", "A person closed the backlog.") for each in backlog
        ]
        if apply:
            enact(env, decisions)
            run_log.publish(env)
        return DecidedChanges(backlog, decisions)
