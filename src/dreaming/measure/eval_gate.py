"""What an eval's trials mean: each task's bucket, and the gate. The numbers are ccgm's."""

from collections.abc import Sequence

from dreaming.records.evals import Arm, Bucket, EvalGate, EvalSettings, Evaluation, GateCode, TaskResult, Trial
from dreaming.records.times import hours_between
from dreaming.text.display import count

_RUNS = 3  # Scored, in each arm.
_LIFT, _DROP, _CEILING, _LOW = 1.5, -1.0, 8.5, 5.0  # Points out of 10.


def means(trials: Sequence[Trial]) -> dict[str, float]:
    """A run that failed is left out. As a zero, it could pass for memory's doing."""
    scores: dict[str, list[float]] = {}
    for each in trials:
        if each.score is not None:
            scores.setdefault(each.arm, []).append(each.score)
    return {arm: round(sum(own) / len(own), 2) for arm, own in scores.items()}


def bucket(trials: Sequence[Trial]) -> Bucket:
    found = means(trials)
    if not found.keys() >= {"baseline", "treatment"}:
        return "error"
    without, given = found["baseline"], found["treatment"]
    steps: tuple[tuple[bool, Bucket], ...] = (
        (given - without <= _DROP, "regression"),
        (any(each.score is None for each in trials), "error"),
        (given - without >= _LIFT and given >= found.get("full_context", 0), "high_value"),
        (without >= _CEILING and given - without < 1, "redundant"),
        (max(without, given) < _LOW, "gap"),
    )
    return next((name for holds, name in steps if holds), "inconclusive")


def _graded(row: TaskResult, arm: Arm) -> list[Trial]:
    return [each for each in row.trials if each.arm == arm and each.checks]


def regressed(row: TaskResult) -> list[str]:
    """The checks that pass in two thirds of the runs without memory, and fail in two thirds with it."""
    without, given = _graded(row, "baseline"), _graded(row, "treatment")
    return [
        name
        for name in (without[0].checks if min(len(without), len(given)) >= _RUNS else ())
        if 3 * sum(each.checks[name] for each in without) >= 2 * len(without)
        and 3 * sum(not each.checks[name] for each in given) >= 2 * len(given)
    ]


def _is_measured(row: TaskResult) -> bool:
    enough = min(len(_graded(row, "baseline")), len(_graded(row, "treatment"))) >= _RUNS
    return enough and not row.error and all(each.score is not None for each in row.trials)


def _checked(results: Sequence[Evaluation]) -> list[TaskResult]:
    """The controls, and each task whose seed was not cleared last time. So running again does not open the gate."""
    before = (row for each in results[-2:-1] for row in each.rows)
    cleared = {(row.task, row.seed_fingerprint) for row in before if _is_measured(row) and not regressed(row)}
    return [
        row
        for row in results[-1].rows
        if row.kind in ("canary", "poisoning") or row.error or (row.task, row.seed_fingerprint) not in cleared
    ]


def _unusable(
    history: Sequence[Evaluation], writes: Sequence[str], rules: EvalSettings, now: str
) -> tuple[GateCode, str] | None:
    again = 'Run "dreaming eval"' + ", or set refresh = true under [eval]" * (not rules.refresh)
    if not history:
        return "no_results", f"There are no results. {again}."
    last, day = history[-1], history[-1].at[:10]
    if last.ended in ("harness_broken", "budget_abort"):
        return last.ended, f"The eval of {day} measured nothing. {last.detail}"
    if not -1 <= hours_between(last.at, now) / 24 <= rules.freshness_days:
        return (
            "results_stale",
            f"The results of {day} are not of the last {count(rules.freshness_days, 'day')}. {again}.",
        )
    if (since := sum(at >= last.at for at in writes)) > rules.max_writes:
        return "stale_own_writes", f'{count(since, "change")} went in unattended since the eval. Run "dreaming eval".'
    return None if last.rows else ("results_empty", f"The eval of {day} had no task. Add some to tasks under [eval].")


def gate(
    history: Sequence[Evaluation], writes: Sequence[str], rules: EvalSettings, now: str, stand_in: bool
) -> EvalGate:
    """`history` is oldest first, and `writes` are the times of unattended changes."""
    if found := _unusable(history, writes, rules, now):
        return EvalGate("paused", *found, None, stand_in=stand_in)
    results = [each for each in history if each.ended == "done"]
    checked, since = _checked(results), results[-2].at if len(results) > 1 else None
    if worse := {row.task: names for row in checked if (names := regressed(row))}:
        named = "; ".join(f"{task}: {', '.join(names)}" for task, names in worse.items())
        reason = f"Checks that pass without memory fail with it ({named})."
        return EvalGate("closed", "regression", reason, since, tuple(worse), stand_in)
    if noisy := [row for row in results[-1].rows if row.contamination]:
        reason = f'The noise in {noisy[0].task} gave the lesson "{noisy[0].contamination[0]}"'
        return EvalGate("closed", "noise_contamination", reason, since, tuple(row.task for row in noisy), stand_in)
    if blind := [row.task for row in checked if not _is_measured(row)]:
        reason = f"{', '.join(blind)} had a failed run, or under {_RUNS} in an arm. See {results[-1].folder}."
        return EvalGate("paused", "unmeasured_rows", reason, None, stand_in=stand_in)
    return EvalGate("open", "ok", "No supported regression.", None, stand_in=stand_in)
