"""Health, worked out from the ledger, the clock and what the stores hold. Only an alarm outlasts its cause."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.measure import missing_lessons
from dreaming.records.calls import Charge, Failure
from dreaming.records.changes import Change
from dreaming.records.evals import Evaluation
from dreaming.records.health import Colour, Health, Reason, Schedule
from dreaming.records.missing import MissingLesson
from dreaming.records.times import hours_between, is_ahead, later, nights_between
from dreaming.records.trail import Alarm, Anomaly, Breaker, Gate, RunRecord
from dreaming.text.display import count

# Hours since the last good run.
_YELLOW_AFTER_HOURS = 26
_RED_AFTER_HOURS = 36
# The shares of the budget that have been spent.
_YELLOW_ABOVE_SHARE = 0.6
_RED_ABOVE_SHARE = 0.8

_LASTING_NIGHTS = 3  # After so many, a state is no longer a passing one.
_WEEK = 7  # Nights.
_BUDGET_DAYS = 30

# The code of the reason for each code of a failure. Any other failure is a model's.
_REASON_CODES = {"project": "project_failed", "write": "write_failed", "crash": "run_failed"}


class HealthInput(Struct, frozen=True):
    """The facts that health is worked out from. Records are oldest first."""

    now: str
    mode: str  # As the settings have it, if they do.
    runs: Sequence[RunRecord]  # Without one that is still running.
    checks: Sequence[Gate]  # The results of the self-check.
    changes: Sequence[Change]
    charges: Sequence[Charge]  # Of the last 30 days.
    budget: float  # For those days.
    breaker: Breaker
    anomalies: Sequence[Anomaly]  # Since the breaker was last resumed.
    alarms: Sequence[Alarm]  # That have not been acknowledged.
    schedule: Schedule | None
    missing: Sequence[str]  # Files that the scheduled job needs.
    expiring: int  # Unread transcripts that the agent will soon delete.
    hook_fault: Alarm | None
    evaluations: Sequence[Evaluation] = ()  # By the real agent.
    missing_lessons: Sequence[MissingLesson] = ()  # That have not been acknowledged.


class _GateState(Struct, frozen=True):
    """The gate as a run, or a check by hand, found it."""

    at: str
    gate: Gate


class _RunFailure(Struct, frozen=True):
    """A failure, with the run that had it."""

    run: RunRecord
    failure: Failure


def assess(facts: HealthInput) -> Health:
    """Return the health of the installation, with every reason why it is not green."""
    reasons = list(_check_clock(facts))
    # A run that is dated ahead would pass for the latest good run on every night until its date.
    facts = replace(facts, runs=[run for run in facts.runs if not is_ahead(run.at, facts.now)])
    for check in _CHECKS:
        for reason in check(facts):
            if reason not in reasons:
                reasons.append(reason)
    reasons.sort(key=lambda reason: reason.status != "red")

    schedule = ""
    if facts.schedule:
        schedule = f"{facts.schedule.scheduler} at {facts.schedule.at}"
    red_at = ""
    if _runs_nightly(facts):
        red_at = later(_last_good_night(facts), hours=_RED_AFTER_HOURS)
    gate_states = _gate_states(facts)
    statuses = [change.status for change in facts.changes]
    week_ago = later(facts.now, days=-_WEEK)
    return Health(
        status=reasons[0].status if reasons else "green",
        generated_at=facts.now,
        last_success_at=max((run.at for run in facts.runs if _succeeded(run)), default=None),
        reasons=tuple(reasons),
        mode=facts.mode or _last_mode(facts),
        schedule=schedule,
        gate=gate_states[0].gate if gate_states else None,
        breaker=facts.breaker,
        pending=statuses.count("pending"),
        dwelling=statuses.count("dwelling"),
        spend_7d=round(_spent_since(facts, week_ago), 4),
        spend_30d=round(_spent_since(facts, ""), 4),
        budget_30d=facts.budget,
        red_at=red_at,
        verdicts=_last_verdict_counts(facts),
    )


def health_on_error(now: str, code: str, message: str) -> Health:
    """Return the health to report when health itself cannot be worked out."""
    reason = Reason(code, "red", message, fix="dreaming status")
    return Health(status="red", generated_at=now, last_success_at=None, reasons=(reason,))


# The checks. Each yields its reasons, if it has any.


def _check_clock(facts: HealthInput) -> Iterator[Reason]:
    if facts.runs and is_ahead(facts.runs[-1].at, facts.now):
        last_run = facts.runs[-1]
        message = (
            f"The last run is dated {last_run.at[:10]}, and today is {facts.now[:10]}, so the clock was wrong then or "
            "is wrong now. Changes from that run are waiting for that date. Check the clock, and run again."
        )
        yield Reason("clock_ahead", "yellow", message, _command_to_run_again(facts, last_run.project))


def _check_schedule(facts: HealthInput) -> Iterator[Reason]:
    if facts.schedule and facts.missing:
        message = f"The nightly job needs {facts.missing[0]}, which is gone."
        fix = f"dreaming init --schedule --at {facts.schedule.at} --scheduler {facts.schedule.scheduler}"
        yield Reason("schedule_broken", "red", message, fix)


def _check_failed_runs(facts: HealthInput) -> Iterator[Reason]:
    for failed in _current_failures(facts):
        failure = failed.failure
        if failure.code != "cap":
            code = _REASON_CODES.get(failure.code, "analyze_failed")
            fix = _command_to_run_again(facts, failure.project or failed.run.project)
            yield Reason(code, "red", failure.message, fix)
    for run in _current_runs(facts):
        if not run.ended:
            message = f"The run of {run.at[:10]} was killed before it ended."
            yield Reason("run_failed", "red", message, _command_to_run_again(facts, run.project))
        if run.unread:
            message = f"{run.unread[0]} could not be read, so nothing is written to its project unattended."
            yield Reason("memory_unreadable", "red", message, f"dreaming check {_project_option(run.project)}")


def _check_missed_nights(facts: HealthInput) -> Iterator[Reason]:
    if not _runs_nightly(facts):
        return
    hours = hours_between(_last_good_night(facts), facts.now)
    if facts.schedule:
        message = f"No nightly run has succeeded for {hours:.0f} hours."
        fix = _command_to_run_again(facts)
    else:
        message = f"No run has succeeded for {hours:.0f} hours."
        fix = _command_to_run_again(facts, facts.runs[-1].project)
    if hours > _RED_AFTER_HOURS:
        yield Reason("no_recent_success", "red", message, fix)
    elif hours > _YELLOW_AFTER_HOURS:
        yield Reason("success_aging", "yellow", message, fix)


def _check_transcripts(facts: HealthInput) -> Iterator[Reason]:
    for alarm in facts.alarms:
        message = f"{alarm.at[:10]}: {alarm.message}"
        yield Reason(alarm.code, "red", message, "dreaming status --acknowledge")
    if facts.expiring:
        message = f"Claude Code will soon delete {count(facts.expiring, 'transcript')} that no run has read."
        yield Reason("transcripts_expiring", "yellow", message, _command_to_run_again(facts))
    if not _runs_nightly(facts):
        return
    for run in _current_runs(facts):
        looked_everywhere = not run.project and run.mode != "off"
        if _succeeded(run) and looked_everywhere and not run.sessions:
            message = "The last night found no sessions."
            yield Reason("no_transcripts", "yellow", message, "dreaming mine --all-projects")


def _check_breaker(facts: HealthInput) -> Iterator[Reason]:
    if not _uses_policy(facts) or not facts.anomalies:
        return
    anomaly = facts.anomalies[-1]
    breaker = facts.breaker
    if breaker.since:
        message = (
            f"Nothing is written unattended since {breaker.since[:10]}. {anomaly.detail} It resumes on {breaker.until}."
        )
        colour = _colour_after(nights_between(breaker.since, facts.now))
        yield Reason("breaker_suspended", colour, message, "dreaming auto resume")
    elif nights_between(anomaly.at, facts.now) <= 1:
        message = f"One night's changes to {anomaly.project} were taken back. {anomaly.detail}"
        yield Reason("content_fault", "yellow", message, "dreaming report --since 2d")


def _check_gate(facts: HealthInput) -> Iterator[Reason]:
    since_last_open = []
    for state in _gate_states(facts):
        if state.gate.state == "open":
            break
        since_last_open.append(state)
    if not since_last_open:
        return

    gate = since_last_open[0].gate
    nights = nights_between(since_last_open[-1].at, facts.now) + 1
    if gate.is_paid:
        test = "eval"
        fix = "dreaming eval"
    else:
        test = "self-test"
        fix = "dreaming auto gate --again"
    message = (
        f"Nothing has been written automatically for {count(nights, 'night')}, because the {test} has not passed. "
        f"{gate.detail}"
    )
    yield Reason(f"gate_{gate.state}", _colour_after(nights), message, fix)


def _check_last_eval(facts: HealthInput) -> Iterator[Reason]:
    if not facts.evaluations:
        return
    last = facts.evaluations[-1]
    if last.ended == "budget_abort" and nights_between(last.at, facts.now) < _WEEK:
        message = f"The eval of {last.at[:10]} stopped. {last.detail}"
        yield Reason("eval_budget_abort", "red", message, "dreaming eval")


def _check_backlog(facts: HealthInput) -> Iterator[Reason]:
    if not _uses_policy(facts):
        return
    waiting_since = []
    for change in facts.changes:
        if change.is_open:
            waiting_since.append(change.due_at or change.proposed_at)
    if not waiting_since:
        return
    nights = nights_between(min(waiting_since), facts.now)
    week_ago = later(facts.now, days=-_WEEK)
    is_moving = any(change.decided_at > week_ago for change in facts.changes)

    message = f"A change has been open for {nights} nights."
    fix = "dreaming auto close-backlog --all-projects"
    if nights >= _WEEK and not is_moving:
        yield Reason("no_terminal_outcomes", "red", f"{message} None was written or discarded in a week.", fix)
    elif nights >= _LASTING_NIGHTS:
        yield Reason("pending_backlog", "yellow", message, fix)


def _check_budget(facts: HealthInput) -> Iterator[Reason]:
    spent = _spent_since(facts, "")
    message = f"${spent:.2f} of the ${facts.budget:.2f} for 30 days is spent."
    fix = "dreaming report --since 30d"
    has_budget = facts.budget > 0
    was_stopped = any(capped.failure.cap == "month" for capped in _stopped_by_a_cap(facts))
    if was_stopped or (has_budget and spent >= facts.budget):
        yield Reason("budget_paused", "yellow", f"{message} No model is called. {_budget_advice(facts)}", fix)
    elif has_budget and spent > _RED_ABOVE_SHARE * facts.budget:
        yield Reason("spend_near_budget", "red", message, fix)
    elif has_budget and spent > _YELLOW_ABOVE_SHARE * facts.budget:
        yield Reason("spend_near_budget", "yellow", message, fix)


def _check_daily_caps(facts: HealthInput) -> Iterator[Reason]:
    for capped in _stopped_by_a_cap(facts):
        was_today = nights_between(capped.run.at, facts.now) < 1
        if capped.failure.cap != "month" and was_today:
            yield Reason("daily_cap_reached", "yellow", capped.failure.message, "dreaming report")


def _check_hooks(facts: HealthInput) -> Iterator[Reason]:
    fault = facts.hook_fault
    if fault and fault.at > later(facts.now, days=-1):
        message = f"{fault.message} The agent went on without it."
        yield Reason("hook_failed", "yellow", message, "dreaming init --hooks")


def _check_lessons(facts: HealthInput) -> Iterator[Reason]:
    yield from missing_lessons.reasons(facts.missing_lessons)


# Reasons of one colour are shown in this order.
_CHECKS = (
    _check_schedule,
    _check_failed_runs,
    _check_missed_nights,
    _check_transcripts,
    _check_breaker,
    _check_gate,
    _check_last_eval,
    _check_backlog,
    _check_budget,
    _check_daily_caps,
    _check_hooks,
    _check_lessons,
)


# What the facts come to


def _last_mode(facts: HealthInput) -> str:
    """Return the mode of the last run that recorded one, or else the mode that a run would have."""
    for run in reversed(facts.runs):
        if run.mode:
            return run.mode
    return facts.mode or "propose"


def _last_verdict_counts(facts: HealthInput) -> dict[str, int]:
    for run in reversed(facts.runs):
        if run.verdicts:
            return run.verdicts
    return {}


def _is_in_mode(facts: HealthInput, mode: str) -> bool:
    """Return whether the settings or the last run have this mode, and the settings have not switched all off."""
    return facts.mode != "off" and mode in (facts.mode, _last_mode(facts))


def _uses_policy(facts: HealthInput) -> bool:
    return _is_in_mode(facts, "auto") or _is_in_mode(facts, "shadow")


def _runs_nightly(facts: HealthInput) -> bool:
    """Return whether a run is to be expected every night."""
    if facts.schedule:
        return True
    return _is_in_mode(facts, "auto") and any(run.mode == "auto" for run in facts.runs)


def _succeeded(run: RunRecord, *, despite_caps: bool = False) -> bool:
    """Return whether a run ended with no failure, other than that of a single project."""
    if not run.ended:
        return False
    for failure in run.failures:
        is_excused = failure.project or (despite_caps and failure.code == "cap")
        if not is_excused:
            return False
    return True


def _last_good_night(facts: HealthInput) -> str:
    """Return the time from which missed nights are counted."""
    # A run that a cap stopped did start.
    good_runs = [run for run in facts.runs if _succeeded(run, despite_caps=True)]
    if facts.schedule:
        # A run by hand on one project does not hide a job that never starts.
        times = [run.at for run in good_runs if not run.project]
        return max([*times, facts.schedule.installed_at])
    if good_runs:
        return max(run.at for run in good_runs)
    return facts.runs[0].at


def _current_runs(facts: HealthInput) -> list[RunRecord]:
    """Return, of the past week, the last run over all projects and each later one that is its project's last."""
    last_by_project: dict[str, RunRecord] = {}
    for run in facts.runs:
        if not run.project:
            last_by_project.clear()
        last_by_project[run.project] = run
    return [run for run in last_by_project.values() if nights_between(run.at, facts.now) < _WEEK]


def _current_failures(facts: HealthInput) -> list[_RunFailure]:
    """Return the failures of the current runs, less those of a project that has had a run of its own since."""
    runs = _current_runs(facts)
    projects_run_since = {run.project for run in runs if run.project}
    failures = []
    for run in runs:
        for failure in run.failures:
            if run.project or failure.project not in projects_run_since:
                failures.append(_RunFailure(run, failure))
    return failures


def _stopped_by_a_cap(facts: HealthInput) -> list[_RunFailure]:
    return [failed for failed in _current_failures(facts) if failed.failure.code == "cap"]


def _gate_states(facts: HealthInput) -> list[_GateState]:
    """Return the gate as each run found it, newest first, after any check by hand that is newer still."""
    if not _uses_policy(facts):
        return []
    states = []
    for run in reversed(facts.runs):
        if run.gate:
            states.append(_GateState(run.at, run.gate))
    if not states:
        return []

    latest = states[0]
    if latest.gate.is_paid:
        if any(evaluation.at > latest.at for evaluation in facts.evaluations):
            return []  # A newer eval may have opened it. The next run finds out.
        return states
    for check in reversed(facts.checks):
        if check.at >= latest.at:
            return [_GateState(check.at, check), *states]
    return states


def _spent_since(facts: HealthInput, start: str) -> float:
    return sum(charge.usd for charge in facts.charges if charge.at >= start)


def _budget_advice(facts: HealthInput) -> str:
    for charge in facts.charges:
        if charge.usd:
            day = later(charge.at, days=_BUDGET_DAYS)[:10]
            return f"It starts to free up on {day}, or raise month under [caps]."
    return "Raise month under [caps]."


def _colour_after(nights: int) -> Colour:
    return "red" if nights >= _LASTING_NIGHTS else "yellow"


def _project_option(project: str) -> str:
    if project:
        return f"--project {shlex.quote(project)}"
    return "--all-projects"


def _command_to_run_again(facts: HealthInput, project: str = "") -> str:
    if facts.schedule and not project:
        return "dreaming night"
    command = f"dreaming run {_project_option(project)}"
    if _last_mode(facts) == "auto" and not facts.mode:
        command += " --mode auto"
    return command
