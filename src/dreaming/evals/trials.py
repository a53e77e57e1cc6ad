"""Runs the trials of one task. A trial is one session of the agent, in a fresh folder and home.

Each is paid for within the caps, graded, and kept as artifacts.
"""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.evals import grading, seeding
from dreaming.evals.agents import AgentCommand
from dreaming.evals.seeding import Seed
from dreaming.ledger import calls, side_files
from dreaming.measure import eval_gate
from dreaming.models import spending
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.load import load
from dreaming.records.answers import Answer
from dreaming.records.calls import Charge, Failure, Reply
from dreaming.records.evals import Arm, Evaluation, Task, TaskResult, Trial
from dreaming.records.events import Project
from dreaming.records.signals import short_id
from dreaming.reflection.llm import prompting
from dreaming.text.display import fenced, literal
from dreaming.text.redaction import shorten

_TOP_SCORE = 10

# In characters.
_MAX_JUDGED_DIFF = 30_000
_MAX_ERROR = 600
_MAX_AGENT_NAME = 80  # In a charge, where a whole command line would be too long.


class OverBudgetError(Exception):
    """The next session or call could pass a cap."""


def arms_of(evaluation: Evaluation) -> tuple[Arm, ...]:
    """Return an eval's arms: without memory, with it, and in a full eval with its sources pasted into the prompt."""
    if evaluation.full:
        return ("baseline", "treatment", "full_context")
    return ("baseline", "treatment")


class TrialRunner:
    """Runs the tasks of one eval, `runs` times in each arm."""

    def __init__(self, env: Env, evaluation: Evaluation, agent: AgentCommand, runs: int) -> None:
        self._env = env
        self._evaluation = evaluation
        self._agent = agent
        self._runs = runs
        self._judge = None
        if evaluation.full:
            self._judge = ModelClient(env, evaluation.id)
        # A stand-in's sessions are no part of the real budget, so their charges are kept out of the ledger.
        self._stand_in_charges: list[Charge] = []

    @property
    def spent(self) -> float:
        """The dollars that this eval has cost so far."""
        usd = sum(charge.usd for charge in self._recent_charges() if charge.run == self._evaluation.id)
        return round(usd, 4)

    def run_task(self, task: Task) -> TaskResult:
        """Run all of a task's trials, or none if its dream fails. Raise OverBudgetError at a cap."""
        seed = seeding.make_seed(self._env, self._evaluation.id, task)
        artifacts = Path(self._evaluation.folder, task.id)
        for stage, content in seed.stages.items():
            side_files.save(artifacts / "mining" / f"{stage}.json", content)
        side_files.put(artifacts / "memory.md", seed.text.encode())
        _raise_at_a_cap(seed.failures)

        trials = []
        error = ""
        if seed.failures:
            error = seed.failures[0].message
        else:
            # The arms take turns, so that a change in the service falls on all alike.
            for number in range(1, self._runs + 1):
                for arm in arms_of(self._evaluation):
                    trials.append(self._run_trial(task, seed, arm, number))

        definition = repr((task.prompt, task.files, task.checks))
        return TaskResult(
            task=task.id,
            kind=task.kind,
            seed_fingerprint=short_id(seed.text, definition, self._evaluation.agent),
            bucket=eval_gate.bucket(trials),
            means=eval_gate.means(trials),
            trials=tuple(trials),
            contamination=seed.contamination,
            error=error,
            project=seed.project,
        )

    def _run_trial(self, task: Task, seed: Seed, arm: Arm, number: int) -> Trial:
        artifacts = Path(self._evaluation.folder, task.id, f"{arm}-{number}")
        prompt = task.prompt
        if arm == "full_context":
            prompt = seeding.full_context_prompt(task, seed)

        with tempfile.TemporaryDirectory(prefix="dreaming-eval-", ignore_cleanup_errors=True) as temporary:
            folder = Path(temporary).resolve() / "work"
            seeding.write_task_files(task, folder)
            if arm == "treatment":
                for name in self._agent.memory_files:
                    (folder / name).write_bytes(seed.text.encode())

            files_before = grading.snapshot(folder)
            started = time.monotonic()
            reply = self._run_paid_session(prompt, folder, home=folder.with_name("home"))
            files_after = grading.snapshot(folder)
            trial = Trial(
                arm=arm,
                number=number,
                usd=self._cost_of(reply),
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                seconds=round(time.monotonic() - started, 2),
            )

            output = self._agent.without_secrets(reply.text)
            diff = self._agent.without_secrets(grading.diff(files_before, files_after))
            side_files.put(artifacts / "output.txt", output.encode())
            side_files.put(artifacts / "workdir.diff", diff.encode())

            if reply.fault:
                trial = replace(trial, error=shorten(output, _MAX_ERROR) or reply.fault)
            else:
                checks = {check.id: grading.passes(check, files_after) for check in task.checks}
                trial = self._with_score(replace(trial, checks=checks), task, diff, folder)

        side_files.save(artifacts / "grader.json", {"checks": trial.checks, "score": trial.score})
        result = {"trial": trial, "auth": self._evaluation.auth, "stand_in": self._evaluation.stand_in}
        side_files.save(artifacts / "result.json", result)
        return trial

    def _with_score(self, trial: Trial, task: Task, diff: str, folder: Path) -> Trial:
        """Return the trial with the judge's score, or with no judge a score for the share of checks that it passed."""
        if self._judge is None:
            passed = list(trial.checks.values()).count(True)
            return replace(trial, score=round(_TOP_SCORE * passed / len(trial.checks), 2))
        answer = self._ask_judge(self._judge, task, diff, folder)
        if answer is None:
            return replace(trial, error=f"The judge failed. {self._judge.failures[-1].message}")
        return replace(trial, score=answer.score)

    def _ask_judge(self, judge: ModelClient, task: Task, diff: str, folder: Path) -> Answer | None:
        """Return the judge's answer, or None if it fails.

        It gets the diff alone, because what the agent says might give its arm away.
        """
        model = judge.models["grade"]
        criteria = task.criteria or [check.id.replace("-", " ") for check in task.checks]
        shown_diff = shorten(diff, min(_MAX_JUDGED_DIFF, model.room - RETRY_ROOM))
        request = prompting.request(
            "grade",
            model.name,
            prompting.section("Task", [fenced(task.prompt)]),
            prompting.section("Criteria", [f"- {literal(criterion)}" for criterion in criteria]),
            prompting.section("Changes", [fenced(shown_diff or "None.")]),
        )
        project = Project(key=str(folder), root=str(folder))
        answer = judge.ask(request, load(self._env, project))
        _raise_at_a_cap(judge.failures)
        return answer

    def _run_paid_session(self, prompt: str, folder: Path, home: Path) -> Reply:
        """Run one session and charge for it. Raise OverBudgetError instead, if it could pass a cap."""
        worst_case = self._worst_case_charge()
        self._check_caps(worst_case)
        if self._evaluation.stand_in:
            reply = self._agent.run_session(prompt, folder, home)
            self._stand_in_charges.append(self._actual_charge(worst_case, reply))
        else:
            # The worst case is logged first, so that it stands if this process is killed.
            position = calls.add(self._env.db, worst_case)
            reply = self._agent.run_session(prompt, folder, home)
            calls.settle(self._env.db, position, self._actual_charge(worst_case, reply))
        return reply

    def _worst_case_charge(self) -> Charge:
        usd = 0 if self._agent.has_subscription else self._env.settings.eval.session_cap
        return Charge(
            run=self._evaluation.id,
            project="",
            at=self._env.now,
            model=self._evaluation.agent[:_MAX_AGENT_NAME],
            step="session",
            input_tokens=0,
            output_tokens=0,
            usd=usd,
            assumed=True,
            outcome="interrupted",
        )

    def _actual_charge(self, worst_case: Charge, reply: Reply) -> Charge:
        return replace(
            worst_case,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            usd=self._cost_of(reply),
            assumed=reply.usd is None,
            outcome=reply.fault or "ok",
        )

    def _cost_of(self, reply: Reply) -> float:
        """Return the dollars that the agent says a session cost, or else a guess from the settings."""
        settings = self._env.settings.eval
        if self._agent.has_subscription:
            return 0
        if reply.usd is not None:
            return max(0, reply.usd)
        if reply.fault == "timeout":
            return settings.session_cap
        if reply.fault and not reply.input_tokens:  # It failed before it reached its model.
            return 0.0
        return settings.session_usd

    def _check_caps(self, worst_case: Charge) -> None:
        caps = self._env.caps
        assert caps
        reached = spending.over_cap(worst_case, self._recent_charges(), caps)
        if reached is None:
            return
        cap, message = reached
        if cap == "run":
            raise OverBudgetError(
                f"The next session could pass its cap of ${caps.run:.2f}. Raise --max-usd, or the caps under [eval]."
            )
        raise OverBudgetError(f"{message}.")

    def _recent_charges(self) -> list[Charge]:
        """Return the charges of the last 30 days, with this eval's own if it is a stand-in."""
        logged = calls.since(self._env.db, spending.month_before(self._env.now))
        return [*logged, *self._stand_in_charges]


def _raise_at_a_cap(failures: Sequence[Failure]) -> None:
    for failure in failures:
        if failure.code == "cap":
            raise OverBudgetError(failure.message)
