"""One task's sessions: each in a fresh folder and home, paid for within the caps, graded, and kept as artifacts."""

import tempfile
import time
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from dreaming.evals import grading, seeding
from dreaming.evals.agents import AgentCommand
from dreaming.ledger import calls, side_files
from dreaming.measure import eval_gate
from dreaming.models import spending
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.load import load
from dreaming.records.calls import Charge, Failure, Reply
from dreaming.records.evals import Arm, Evaluation, Task, TaskResult, Trial
from dreaming.records.events import Project
from dreaming.records.signals import short_id
from dreaming.reflection.llm import prompting
from dreaming.text.display import fenced, literal
from dreaming.text.redaction import shorten

_SHOWN = 30_000  # Characters of a diff that the judge gets.


class OverBudgetError(Exception):
    """The next session or call could pass a cap."""


def _stop_at_a_cap(failures: tuple[Failure, ...]) -> None:
    for failure in (each for each in failures if each.code == "cap"):
        raise OverBudgetError(failure.message)


class TrialRunner:
    def __init__(self, env: Env, head: Evaluation, agent: AgentCommand, runs: int) -> None:
        self._env, self._head, self._agent, self._runs = env, head, agent, runs
        self._rules = env.settings.eval
        self._judge = ModelClient(env, head.id) if head.full else None
        self._unlogged: list[Charge] = []  # A stand-in's, which are no part of the real budget.

    def _charges(self) -> list[Charge]:
        return [*calls.since(self._env.db, spending.month_before(self._env.now)), *self._unlogged]

    @property
    def spent(self) -> float:
        return round(sum(each.usd for each in self._charges() if each.run == self._head.id), 4)

    def _paid(self, prompt: str, folder: Path, home: Path) -> tuple[Reply, float]:
        env, most = self._env, 0 if self._agent.has_subscription else self._rules.session_cap
        wanted = Charge(self._head.id, "", env.now, self._head.agent[:80], "session", 0, 0, most, True, "interrupted")
        assert env.caps
        if reached := spending.over_cap(wanted, self._charges(), env.caps):
            limit = f"its cap of ${env.caps.run:.2f}. Raise --max-usd, or the caps under [eval]."
            raise OverBudgetError(f"The next session could pass {limit}" if reached[0] == "run" else f"{reached[1]}.")
        position = None if self._head.stand_in else calls.add(env.db, wanted)
        reply = self._agent.work(prompt, folder, home)
        guess = (
            most if reply.fault == "timeout" else self._rules.session_usd * bool(not reply.fault or reply.input_tokens)
        )
        usd = 0 if self._agent.has_subscription else guess if reply.usd is None else max(0, reply.usd)
        used = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens, "usd": usd}
        charge = replace(wanted, **used, assumed=reply.usd is None, outcome=reply.fault or "ok")
        if position is None:
            self._unlogged.append(charge)
        else:
            calls.settle(env.db, position, charge)
        return reply, usd

    def _judged(self, judge: ModelClient, task: Task, diff: str, folder: Path) -> tuple[float | None, str]:
        """By the diff alone: what the agent says might give its arm away."""
        offer, criteria = judge.offers["grade"], task.criteria or [each.id.replace("-", " ") for each in task.checks]
        sections = (
            prompting.section("Task", [fenced(task.prompt)]),
            prompting.section("Criteria", (f"- {literal(each)}" for each in criteria)),
            prompting.section("Changes", [fenced(shorten(diff, min(_SHOWN, offer.room - RETRY_ROOM)) or "None.")]),
        )
        answer = judge.ask(
            prompting.request("grade", offer.name, *sections), load(self._env, Project(str(folder), str(folder)))
        )
        _stop_at_a_cap(tuple(judge.failures))
        return (answer.score, "") if answer else (None, f"The judge failed. {judge.failures[-1].message}")

    def _trial(self, task: Task, seed: seeding.Seed, arm: Arm, number: int) -> Trial:
        with tempfile.TemporaryDirectory(prefix="dreaming-eval-", ignore_cleanup_errors=True) as name:
            folder, home = (Path(name).resolve() / each for each in ("work", "home"))
            seeding.lay_out(task, folder)
            for file in self._agent.files if arm == "treatment" else ():
                (folder / file).write_bytes(seed.text.encode())
            before, began = grading.snapshot(folder), time.monotonic()
            reply, usd = self._paid(
                seeding.full_context(task, seed) if arm == "full_context" else task.prompt, folder, home
            )
            after, said = grading.snapshot(folder), self._agent.clean(reply.text)
            trial = Trial(arm, number, {}, None, "", usd, reply.input_tokens, reply.output_tokens)
            trial, diff = (
                replace(trial, seconds=round(time.monotonic() - began, 2)),
                self._agent.clean(grading.diff(before, after)),
            )
            kept = Path(self._head.folder, task.id, f"{arm}-{number}")
            side_files.put(kept / "output.txt", said.encode())
            side_files.put(kept / "workdir.diff", diff.encode())
            if reply.fault:
                trial = replace(trial, error=shorten(said, 600) or reply.fault)
            else:
                checks = {check.id: grading.passes(check, after) for check in task.checks}
                share = round(10 * sum(checks.values()) / len(checks), 2), ""
                score, error = self._judged(self._judge, task, diff, folder) if self._judge else share
                trial = replace(trial, checks=checks, score=score, error=error)
        side_files.save(kept / "grader.json", {"checks": trial.checks, "score": trial.score})
        side_files.save(
            kept / "result.json", {"trial": trial, "auth": self._head.auth, "stand_in": self._head.stand_in}
        )
        return trial

    def row(self, task: Task) -> TaskResult:
        """The arms take turns, so that a change in the service falls on all alike."""
        seed = seeding.seed(self._env, self._head.id, task)
        for stage, content in seed.stages.items():
            side_files.save(Path(self._head.folder, task.id, "mining", f"{stage}.json"), content)
        side_files.put(Path(self._head.folder, task.id, "memory.md"), seed.text.encode())
        _stop_at_a_cap(seed.failures)
        arms: tuple[Arm, ...] = get_args(Arm)[: 2 + self._head.full]
        runs = range(1, self._runs + 1) if not seed.failures else ()
        trials = tuple(self._trial(task, seed, arm, number) for number in runs for arm in arms)
        return TaskResult(
            task.id,
            task.kind,
            short_id(seed.text, repr((task.prompt, task.files, task.checks)), self._head.agent),
            eval_gate.bucket(trials),
            eval_gate.means(trials),
            trials,
            seed.contamination,
            next((each.message for each in seed.failures), ""),
            seed.project,
        )
