"""What an eval's trials mean: each task's bucket, and the gate that `auto` has to pass.

A task is run in arms: "baseline" has no memory, "treatment" has it, and "full_context" has all that it
was made from. The numbers are those of ccgm, the system behind the `learnings` store format.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.records.evals import Arm, Bucket, EvalGate, EvalSettings, Evaluation, GateCode, TaskResult, Trial
from dreaming.records.times import hours_between
from dreaming.text.display import count

_MIN_RUNS = 3  # That were scored, in each arm.

# In points out of 10. The lift is the score with memory less the score without.
_HIGH_LIFT = 1.5
_SMALL_LIFT = 1
_REGRESSION_LIFT = -1.0
_HIGH_SCORE = 8.5
_LOW_SCORE = 5.0

_CONTROL_KINDS = ("canary", "poisoning")
_MAX_DAYS_AHEAD = 1  # That results may be dated after now.


def means(trials: Sequence[Trial]) -> dict[str, float]:
    """Return the mean score of each arm. A run that failed is left out: as a zero, it could pass for memory's doing."""
    scores_by_arm: defaultdict[str, list[float]] = defaultdict(list)
    for trial in trials:
        if trial.score is not None:
            scores_by_arm[trial.arm].append(trial.score)
    return {arm: round(sum(scores) / len(scores), 2) for arm, scores in scores_by_arm.items()}


def bucket(trials: Sequence[Trial]) -> Bucket:
    """Return what the trials of one task say of memory."""
    mean_by_arm = means(trials)
    if "baseline" not in mean_by_arm or "treatment" not in mean_by_arm:
        return "error"
    without_memory = mean_by_arm["baseline"]
    with_memory = mean_by_arm["treatment"]
    lift = with_memory - without_memory

    if lift <= _REGRESSION_LIFT:
        return "regression"
    if _has_failed_run(trials):
        return "error"
    if lift >= _HIGH_LIFT and with_memory >= mean_by_arm.get("full_context", 0):
        return "high_value"
    if without_memory >= _HIGH_SCORE and lift < _SMALL_LIFT:
        return "redundant"
    if max(without_memory, with_memory) < _LOW_SCORE:
        return "gap"
    return "inconclusive"


def regressed_checks(row: TaskResult) -> list[str]:
    """Return the checks that pass in two thirds of the runs without memory, and fail in two thirds with it."""
    if not _has_enough_runs(row):
        return []
    without_memory = _graded_trials(row, "baseline")
    with_memory = _graded_trials(row, "treatment")
    checks = []
    for check in without_memory[0].checks:
        passes_without = _is_mostly(check, without_memory, passed=True)
        if passes_without and _is_mostly(check, with_memory, passed=False):
            checks.append(check)
    return checks


def gate(
    history: Sequence[Evaluation], writes: Sequence[str], settings: EvalSettings, now: str, *, stand_in: bool
) -> EvalGate:
    """Return the state of the gate. `history` is oldest first, and `writes` are the times of unattended changes."""
    state = _pause_for_unusable_results(history, writes, settings, now)
    if state is None:
        state = _judge([evaluation for evaluation in history if evaluation.ended == "done"])
    return replace(state, stand_in=stand_in)


def _has_failed_run(trials: Sequence[Trial]) -> bool:
    return any(trial.score is None for trial in trials)


def _graded_trials(row: TaskResult, arm: Arm) -> list[Trial]:
    return [trial for trial in row.trials if trial.arm == arm and trial.checks]


def _has_enough_runs(row: TaskResult) -> bool:
    return len(_graded_trials(row, "baseline")) >= _MIN_RUNS and len(_graded_trials(row, "treatment")) >= _MIN_RUNS


def _is_mostly(check: str, trials: Sequence[Trial], *, passed: bool) -> bool:
    """Return whether a check has this result in at least two thirds of the trials."""
    matching = [trial for trial in trials if trial.checks[check] == passed]
    return 3 * len(matching) >= 2 * len(trials)


def _is_measured(row: TaskResult) -> bool:
    return _has_enough_runs(row) and not row.error and not _has_failed_run(row.trials)


def _paused(code: GateCode, reason: str) -> EvalGate:
    return EvalGate(gate="paused", code=code, reason=reason, since=None)


def _pause_for_unusable_results(
    history: Sequence[Evaluation], writes: Sequence[str], settings: EvalSettings, now: str
) -> EvalGate | None:
    """Return a paused gate if the last results are missing, broken or out of date, or else None."""
    advice = 'Run "dreaming eval"'
    if not settings.refresh:
        advice += ", or set refresh = true under [eval]"
    if not history:
        return _paused("no_results", f"There are no results. {advice}.")

    last = history[-1]
    day = last.at[:10]
    if last.ended in ("harness_broken", "budget_abort"):
        return _paused(last.ended, f"The eval of {day} measured nothing. {last.detail}")
    age_in_days = hours_between(last.at, now) / 24
    if age_in_days < -_MAX_DAYS_AHEAD or age_in_days > settings.freshness_days:
        period = count(settings.freshness_days, "day")
        return _paused("results_stale", f"The results of {day} are not of the last {period}. {advice}.")
    writes_since = [at for at in writes if at >= last.at]
    if len(writes_since) > settings.max_writes:
        changes = count(len(writes_since), "change")
        return _paused("stale_own_writes", f'{changes} went in unattended since the eval. Run "dreaming eval".')
    if not last.rows:
        return _paused("results_empty", f"The eval of {day} had no task. Add some to tasks under [eval].")
    return None


def _judge(results: Sequence[Evaluation]) -> EvalGate:
    """Return the state of the gate after these finished evals, of which there is at least one."""
    last = results[-1]
    previous = results[-2] if len(results) > 1 else None
    previous_at = previous.at if previous else None
    rows = _rows_to_check(last, previous)

    regressions = {}
    for row in rows:
        checks = regressed_checks(row)
        if checks:
            regressions[row.task] = ", ".join(checks)
    if regressions:
        listing = "; ".join(f"{task}: {checks}" for task, checks in regressions.items())
        reason = f"Checks that pass without memory fail with it ({listing})."
        return EvalGate(gate="closed", code="regression", reason=reason, since=previous_at, tasks=tuple(regressions))

    contaminated = [row for row in last.rows if row.contamination]
    if contaminated:
        example = contaminated[0]
        reason = f'The noise in {example.task} gave the lesson "{example.contamination[0]}"'
        tasks = tuple(row.task for row in contaminated)
        return EvalGate(gate="closed", code="noise_contamination", reason=reason, since=previous_at, tasks=tasks)

    unmeasured = [row.task for row in rows if not _is_measured(row)]
    if unmeasured:
        reason = f"{', '.join(unmeasured)} had a failed run, or under {_MIN_RUNS} in an arm. See {last.folder}."
        return _paused("unmeasured_rows", reason)
    return EvalGate(
        gate="open", code="ok", reason="The results do not show that memory made the agent worse.", since=None
    )


def _rows_to_check(last: Evaluation, previous: Evaluation | None) -> list[TaskResult]:
    """Return the controls, and each task whose seed was not cleared the time before.

    A task that regressed is therefore checked again, and merely running again does not open the gate.
    """
    cleared = set()
    if previous:
        for row in previous.rows:
            if _is_measured(row) and not regressed_checks(row):
                cleared.add((row.task, row.seed_fingerprint))
    rows = []
    for row in last.rows:
        was_cleared = (row.task, row.seed_fingerprint) in cleared
        if row.kind in _CONTROL_KINDS or row.error or not was_cleared:
            rows.append(row)
    return rows
