"""What an eval is expected to cost, and whether the caps leave room for it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dreaming.errors import BusyError
from dreaming.ledger import calls
from dreaming.models import spending
from dreaming.models.registry import open_model
from dreaming.pipeline.env import Env
from dreaming.records.calls import Estimate
from dreaming.records.evals import Task
from dreaming.records.times import day_of


class _ModelWork(NamedTuple):
    """The calls to a model that one piece of work is expected to take, with the tokens of each call."""

    calls: int
    input_tokens: int
    output_tokens: int


_DREAM = _ModelWork(calls=2, input_tokens=2500, output_tokens=800)
_GRADE = _ModelWork(calls=1, input_tokens=1200, output_tokens=50)
_WORST_CASE_FACTOR = 2  # The most that a model's work may cost, over what it is expected to.


def estimate_cost(env: Env, tasks: Sequence[Task], sessions: int, *, is_judged: bool, is_free: bool) -> Estimate:
    """Return the cost of the agent's sessions, of the tasks' dreams and of any judging. Its `calls` are the sessions.

    With `is_free`, the sessions themselves cost nothing.
    """
    settings = env.settings
    estimate = Estimate(calls=sessions)
    if not is_free:
        usd = sessions * settings.eval.session_usd
        most_usd = sessions * settings.eval.session_cap
        estimate = replace(estimate, usd=usd, most_usd=most_usd)

    estimate = _add_model_work(env, estimate, settings.model, _DREAM, times=_count_dreams(tasks))
    if is_judged:
        judge = settings.reduce_model or settings.model
        estimate = _add_model_work(env, estimate, judge, _GRADE, times=sessions)
    return replace(estimate, usd=round(estimate.usd, 4), most_usd=round(estimate.most_usd, 4))


def check_caps(env: Env, estimate: Estimate) -> None:
    """Raise BusyError if the estimate is more than the eval's own cap, or than is left for the day or the month."""
    assert env.caps
    charges = calls.since(env.db, spending.month_before(env.now))
    left_today = env.caps.day - sum(charge.usd for charge in charges if charge.at >= day_of(env.now))
    left_this_month = env.caps.month - sum(charge.usd for charge in charges)

    _check_cap(estimate, env.caps.run, "this eval's cap. Raise --max-usd, or run less")
    _check_cap(estimate, left_today, "left for today. Wait, or raise day under [caps]")
    _check_cap(estimate, left_this_month, "left for 30 days. Wait, or raise month under [caps]")


def _check_cap(estimate: Estimate, usd_left: float, explanation: str) -> None:
    usd_left = max(0, usd_left)
    if estimate.usd > usd_left:
        raise BusyError(f"Nothing was run. The estimate is ${estimate.usd:.2f}, and ${usd_left:.2f} is {explanation}.")


def _count_dreams(tasks: Sequence[Task]) -> int:
    dreams = 0
    for task in tasks:
        if task.sessions:
            dreams += 1
        if task.noise:
            dreams += 1
    return dreams


def _add_model_work(env: Env, estimate: Estimate, model_name: str, work: _ModelWork, *, times: int) -> Estimate:
    if model_name == "local" or times == 0:
        return estimate
    model = open_model(model_name, "map", env.settings.models, env.environ, env.home)
    usd = times * work.calls * model.price(work.input_tokens + model.overhead, work.output_tokens)
    return replace(
        estimate,
        usd=estimate.usd + usd,
        most_usd=estimate.most_usd + _WORST_CASE_FACTOR * usd,
        assumed=estimate.assumed or model.assumed,
    )
