"""A whole eval: the estimate, each task, and the record that the gate reads."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import BusyError, DreamingError
from dreaming.evals import agents, loading
from dreaming.evals.trials import OverBudgetError, TrialRunner
from dreaming.ledger import calls, side_files, trail
from dreaming.models import spending
from dreaming.models.registry import open_model
from dreaming.pipeline.auto import eval_history, run_log
from dreaming.pipeline.env import Env, open_env
from dreaming.records.calls import Estimate
from dreaming.records.evals import EvalGate, Evaluation, Task, TaskResult
from dreaming.records.times import nights_between
from dreaming.settings import Options

_SMOKE_RUNS, _FULL_RUNS = 3, 5
_DREAM, _GRADE = (2, 2500, 800), (1, 1200, 50)  # Calls to a model, with the tokens in and out of each.


class EvalRequest(Struct, frozen=True):
    """What `dreaming eval` was asked for."""

    agent: str | None = None
    tasks: Sequence[str] = ()
    only: Sequence[str] = ()
    runs: int | None = None
    max_usd: float | None = None
    full: bool = False
    stand_in: bool = False
    dry_run: bool = False


def _chosen(env: Env, order: EvalRequest) -> list[Task]:
    found = loading.tasks(env.settings.eval, order.tasks, env.home, env.user_file.parent)
    if unknown := set(order.only) - {each.id for each in found}:
        known = ", ".join(each.id for each in found)
        raise DreamingError(f'There is no task "{min(unknown)}". Nothing was run. The tasks are {known}.')
    return [each for each in found if (each.id in order.only if order.only else each.smoke or order.full)]


def _estimate(env: Env, tasks: Sequence[Task], sessions: int, *, judged: bool, free: bool) -> Estimate:
    settings, dreams = env.settings, sum(bool(each.sessions) + bool(each.noise) for each in tasks)
    usd, most = (sessions * price * (not free) for price in (settings.eval.session_usd, settings.eval.session_cap))
    found = Estimate(sessions, 0, 0, usd, most)
    for name, times, (number, read, written) in (
        (settings.model, dreams, _DREAM),
        (settings.reduce_model or settings.model, sessions * judged, _GRADE),
    ):
        if name != "local" and times:
            offer = open_model(name, "map", settings.models, env.environ, env.home)
            price = times * number * offer.price(read + offer.overhead, written)
            found = replace(found, usd=found.usd + price, most_usd=found.most_usd + 2 * price, assumed=offer.assumed)
    return replace(found, usd=round(found.usd, 4), most_usd=round(found.most_usd, 4))


def _afford(env: Env, estimate: Estimate) -> None:
    assert env.caps
    spent = calls.since(env.db, spending.month_before(env.now))
    left = {
        "this eval's cap. Raise --max-usd, or run less": env.caps.run,
        "left for today. Wait, or raise day under [caps]": env.caps.day
        - sum(each.usd for each in spent if each.at >= env.now[:10]),
        "left for 30 days. Wait, or raise month under [caps]": env.caps.month - sum(each.usd for each in spent),
    }
    for name, room in left.items():
        if estimate.usd > max(0, room):
            raise BusyError(f"Nothing was run. The estimate is ${estimate.usd:.2f}, and ${max(0, room):.2f} is {name}.")


def _carry_out(env: Env, head: Evaluation, bench: TrialRunner, tasks: Sequence[Task]) -> Evaluation:
    rows: list[TaskResult] = []
    try:
        for task in tasks:
            rows.append(bench.row(task))
            if env.options.notify:
                env.options.notify(f"{task.id}: {rows[-1].bucket}")
    except OverBudgetError as error:
        head = replace(head, ended="budget_abort", detail=str(error))
    trials = [each for row in rows for each in row.trials]
    if trials and not any(each.checks for each in trials):
        head = replace(
            head, ended="harness_broken", detail=f"Every run of the agent failed. The first: {trials[0].error}"
        )
    return replace(head, rows=tuple(rows), usd=bench.spent)


def _keep(env: Env, found: Evaluation) -> Evaluation:
    side_files.save(Path(found.folder, "results.json"), found)
    trail.add(env.db, found)
    run_log.publish(env)
    return found


def evaluate(options: Options, order: EvalRequest) -> Evaluation:
    """It takes minutes and writes no memory, so it does not hold the lock."""
    with open_env(options, writing=False) as env:
        settings, name = env.settings, env.new_id("eval")
        rules, tasks = settings.eval, _chosen(env, order)
        agent = (order.agent or rules.agent).strip()
        if not agent and not order.dry_run:
            raise DreamingError(
                "An eval spends money, so it needs an agent. Give --agent claude, codex or a command line."
            )
        if order.full and settings.model == "local":
            raise DreamingError("--full needs a model as its judge. Nothing was run. Choose one with --model.")
        # Any command could be a script. Only the user's own settings can say that one is their agent.
        is_real = (agents.is_known(agent) or agent == rules.agent.strip()) and not settings.model.startswith("replay:")
        stand_in, runs = order.stand_in or not is_real, order.runs or (_FULL_RUNS if order.full else _SMOKE_RUNS)
        folder = env.data / "evals" / ("stand-in" * stand_in) / f"{env.now[:10]}-{name}"
        head = Evaluation(env.now, name, agent, "api_key", stand_in, bool(order.only), order.full, Estimate())
        try:
            found = agents.resolve(agent, rules, env) if agent else None
        except FileNotFoundError as error:
            if not order.dry_run:
                return _keep(env, replace(head, ended="harness_broken", detail=str(error), folder=str(folder)))
            found = None
        free, sessions = bool(found and found.has_subscription), len(tasks) * runs * (2 + order.full)
        estimate = _estimate(env, tasks, sessions, judged=order.full, free=free)
        head = replace(head, auth="subscription" if free else "api_key", estimate=estimate)
        if order.dry_run or not found:
            return replace(head, ended="dry_run")
        cap = rules.cap if order.max_usd is None else order.max_usd
        env = replace(env, caps=replace(settings.caps, run=cap, calls=settings.caps.calls + 4 * sessions))
        if env.options.notify:
            env.options.notify(head.forecast)
        _afford(env, estimate)
        head = replace(head, folder=str(folder))
        return _keep(env, _carry_out(env, head, TrialRunner(env, head, found, runs), tasks))


def gate(options: Options, *, stand_in: bool) -> EvalGate:
    with open_env(options, writing=False) as env:
        return eval_history.gate(env, stand_in=stand_in)


def refresh(options: Options) -> None:
    """The smoke, if it is due. One that cost money is not tried again sooner. Whatever stops it, the night goes on."""
    with open_env(options, writing=False) as env:
        rules, tried = (
            env.settings.eval,
            [each for each in eval_history.history(env) if each.usd or each.ended == "done"],
        )
        if tried and 0 <= nights_between(tried[-1].at, env.now) < rules.refresh_days:
            return
    try:
        evaluate(options, EvalRequest(max_usd=rules.refresh_cap))
    except DreamingError as error:
        with open_env(options, writing=False) as env:
            head = Evaluation(env.now, env.new_id("eval"), rules.agent, "api_key", False, False, False, Estimate())
            ended = "budget_abort" if isinstance(error, BusyError) else "harness_broken"
            trail.add(env.db, replace(head, ended=ended, detail=str(error)))
