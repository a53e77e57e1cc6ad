"""Runs a whole eval: chooses its tasks, estimates it, runs each task, and saves the record that the gate reads.

Without `--full` it is the smoke eval: fewer tasks, fewer runs, two arms and no judge.
"""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import BusyError, DreamingError
from dreaming.evals import agents, budget, loading
from dreaming.evals.trials import OverBudgetError, TrialRunner, arms_of
from dreaming.ledger import side_files, trail
from dreaming.pipeline import housekeeping
from dreaming.pipeline.auto import eval_history, run_log
from dreaming.pipeline.env import Env, open_env
from dreaming.records.calls import Estimate
from dreaming.records.evals import EvalGate, Evaluation, Task, Trial
from dreaming.records.times import day_of, nights_between
from dreaming.settings import Options

# The runs in each arm of each task, unless --runs says otherwise.
_SMOKE_RUNS = 3
_FULL_RUNS = 5

_EXTRA_CALLS_PER_SESSION = 4  # The cap on a run's calls is raised by this, for the session itself and its judging.


class EvalRequest(Struct, frozen=True):
    """What `dreaming eval` was asked for. Each field is the option of its name."""

    agent: str | None = None
    tasks: Sequence[str] = ()
    only: Sequence[str] = ()
    runs: int | None = None
    max_usd: float | None = None
    full: bool = False
    stand_in: bool = False
    dry_run: bool = False


def evaluate(options: Options, request: EvalRequest) -> Evaluation:
    """Run an eval, save its record, and return it. A dry run returns only the estimate, and saves nothing.

    It takes minutes and writes no memory, so it does not hold the lock.
    """
    with open_env(options, writing=False) as env:
        tasks = _chosen_tasks(env, request)
        evaluation = _new_evaluation(env, request)
        folder = str(_artifacts_folder(env, evaluation))

        agent = None
        try:
            if evaluation.agent:
                agent = agents.resolve(env, evaluation.agent)
        except FileNotFoundError as error:
            if not request.dry_run:
                return _save(env, replace(evaluation, ended="harness_broken", detail=str(error), folder=folder))

        runs = request.runs or (_FULL_RUNS if request.full else _SMOKE_RUNS)
        sessions = len(tasks) * runs * len(arms_of(evaluation))
        has_subscription = agent is not None and agent.has_subscription
        if has_subscription:
            evaluation = replace(evaluation, auth="subscription")
        estimate = budget.estimate_cost(env, tasks, sessions, is_judged=request.full, is_free=has_subscription)
        evaluation = replace(evaluation, estimate=estimate)
        if request.dry_run or agent is None:
            return replace(evaluation, ended="dry_run")

        capped_env = _with_eval_caps(env, request, sessions)
        _notify(env, evaluation.forecast)
        budget.check_caps(capped_env, estimate)
        evaluation = replace(evaluation, folder=folder)
        runner = TrialRunner(capped_env, evaluation, agent, runs)
        return _save(capped_env, _run_tasks(env, evaluation, runner, tasks))


def gate(options: Options, *, stand_in: bool) -> EvalGate:
    """Return the gate that past evals lead to: the real one, or that of the stand-ins."""
    with open_env(options, writing=False) as env:
        return eval_history.gate(env, stand_in=stand_in)


def refresh(options: Options) -> None:
    """Run the smoke eval, if it is due. If it cannot run, record why and return, so that the night goes on."""
    with open_env(options, writing=False) as env:
        settings = env.settings.eval
        if not _is_refresh_due(env):
            return
    try:
        evaluate(options, EvalRequest(max_usd=settings.refresh_cap))
    except DreamingError as error:
        with open_env(options, writing=False) as env:
            evaluation = Evaluation(
                at=env.now,
                id=env.new_id("eval"),
                agent=settings.agent,
                auth="api_key",
                stand_in=False,
                partial=False,
                full=False,
                estimate=Estimate(),
                ended="budget_abort" if isinstance(error, BusyError) else "harness_broken",
                detail=str(error),
            )
            trail.add(env.db, evaluation)


def _is_refresh_due(env: Env) -> bool:
    """Return whether `refresh_days` have passed since the last eval that finished, or that cost money."""
    for evaluation in reversed(eval_history.history(env)):
        if evaluation.usd or evaluation.ended == "done":
            is_recent = 0 <= nights_between(evaluation.at, env.now) < env.settings.eval.refresh_days
            return not is_recent
    return True


def _chosen_tasks(env: Env, request: EvalRequest) -> list[Task]:
    tasks = loading.load_tasks(env.settings.eval, request.tasks, env.home, env.user_file.parent)
    ids = [task.id for task in tasks]
    unknown_ids = set(request.only).difference(ids)
    if unknown_ids:
        raise DreamingError(f'There is no task "{min(unknown_ids)}". Nothing was run. The tasks are {", ".join(ids)}.')
    if request.only:
        return [task for task in tasks if task.id in request.only]
    if request.full:
        return tasks
    return [task for task in tasks if task.smoke]


def _new_evaluation(env: Env, request: EvalRequest) -> Evaluation:
    """Return the record of an eval that has not started. Raise if it needs an agent or a judge, and has none."""
    agent = (request.agent or env.settings.eval.agent).strip()
    if not agent and not request.dry_run:
        raise DreamingError("An eval spends money, so it needs an agent. Give --agent claude, codex or a command line.")
    if request.full and env.settings.model == "local":
        raise DreamingError("--full needs a model as its judge. Nothing was run. Choose one with --model.")
    return Evaluation(
        at=env.now,
        id=env.new_id("eval"),
        agent=agent,
        auth="api_key",
        stand_in=request.stand_in or not _is_real(env, agent),
        partial=bool(request.only),
        full=request.full,
        estimate=Estimate(),
    )


def _is_real(env: Env, agent: str) -> bool:
    """Return whether an eval with this agent may count toward the real gate."""
    if env.settings.model.startswith("replay:"):
        return False
    # Any command could be a script. Only the user's own settings can say that one is their agent.
    return agents.is_known(agent) or agent == env.settings.eval.agent.strip()


def _artifacts_folder(env: Env, evaluation: Evaluation) -> Path:
    parent = env.data / "evals"
    if evaluation.stand_in:
        parent /= "stand-in"
    return parent / f"{day_of(evaluation.at)}-{evaluation.id}"


def _with_eval_caps(env: Env, request: EvalRequest, sessions: int) -> Env:
    """Return the environment with this eval's caps in the place of a run's."""
    max_usd = request.max_usd
    if max_usd is None:
        max_usd = env.settings.eval.cap
    caps = env.settings.caps
    max_calls = caps.calls + _EXTRA_CALLS_PER_SESSION * sessions
    return replace(env, caps=replace(caps, run=max_usd, calls=max_calls))


def _run_tasks(env: Env, evaluation: Evaluation, runner: TrialRunner, tasks: Sequence[Task]) -> Evaluation:
    """Return the evaluation with the result of each task that was finished within the caps."""
    results = []
    trials: list[Trial] = []
    try:
        for task in tasks:
            result = runner.run_task(task)
            results.append(result)
            trials += result.trials
            _notify(env, f"{task.id}: {result.bucket}")
    except OverBudgetError as error:
        evaluation = replace(evaluation, ended="budget_abort", detail=str(error))

    # A trial has no checks if its session failed.
    if trials and not any(trial.checks for trial in trials):
        detail = f"Every run of the agent failed. The first: {trials[0].error}"
        evaluation = replace(evaluation, ended="harness_broken", detail=detail)
    return replace(evaluation, rows=tuple(results), usd=runner.spent)


def _notify(env: Env, message: str) -> None:
    if env.options.notify:
        env.options.notify(message)


def _save(env: Env, evaluation: Evaluation) -> Evaluation:
    """Save an evaluation beside its artifacts and in the ledger, and return it."""
    side_files.save(Path(evaluation.folder, "results.json"), evaluation)
    trail.add(env.db, evaluation)
    housekeeping.drop_old_eval_folders(env, Path(evaluation.folder).parent)
    run_log.publish(env)
    return evaluation
