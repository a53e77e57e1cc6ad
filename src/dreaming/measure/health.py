"""Health, worked out from the ledger and the clock. Only an alarm outlasts its cause."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from dreaming.records.calls import Charge, Failure
from dreaming.records.changes import Change
from dreaming.records.evals import Evaluation
from dreaming.records.health import Colour, Health, Reason, Schedule
from dreaming.records.times import hours_between, later, nights_between
from dreaming.records.trail import Alarm, Anomaly, Breaker, Gate, RunRecord
from dreaming.text.display import count

_AGING, _STALE = 26, 36  # Hours since a good run.
_LONG, _WEEK = 3, 7  # Nights.
_NEAR, _NEARER = 0.6, 0.8  # Of the budget.
_CODES = {"project": "project_failed", "write": "write_failed", "crash": "run_failed"}


class HealthInput(Struct, frozen=True):
    now: str
    mode: str  # As the settings have it, if they do.
    pulses: Sequence[RunRecord]  # Without one that is still running.
    checks: Sequence[Gate]
    changes: Sequence[Change]
    charges: Sequence[Charge]  # Of 30 days.
    budget: float
    breaker: Breaker
    anomalies: Sequence[Anomaly]  # Since the last resumption.
    alarms: Sequence[Alarm]  # Not acknowledged.
    schedule: Schedule | None
    missing: Sequence[str]  # Files that the scheduled job needs.
    expiring: int  # Unread transcripts that the agent will soon delete.
    hook_fault: Alarm | None
    evaluations: Sequence[Evaluation] = ()  # By the real agent.

    @property
    def last_mode(self) -> str:
        return next((each.mode for each in reversed(self.pulses) if each.mode), self.mode or "propose")

    @property
    def is_watched(self) -> bool:
        """Whether the policy is in use."""
        return self.mode != "off" and bool({self.mode, self.last_mode} & {"auto", "shadow"})

    @property
    def is_nightly(self) -> bool:
        has_run = any(each.mode == "auto" for each in self.pulses)
        return bool(self.schedule) or (has_run and self.mode != "off" and "auto" in (self.mode, self.last_mode))

    @property
    def gates(self) -> list[tuple[str, Gate]]:
        """Newest first, each with the time of its run."""
        found = [(each.at, each.gate) for each in reversed(self.pulses) if each.gate and self.is_watched]
        by_hand = [(each.at, each) for each in self.checks if found and each.at >= found[0][0]]
        if found and found[0][1].is_paid:  # A newer eval may have opened it. The next run finds out.
            return [] if any(each.at > found[0][0] for each in self.evaluations) else found
        return by_hand[-1:] + found

    def standing(self) -> list[RunRecord]:
        """The last run over all projects, and each later one that is the last of its project."""
        found: dict[str, RunRecord] = {}
        for pulse in self.pulses:
            found = (found if pulse.project else {}) | {pulse.project: pulse}
        return [each for each in found.values() if nights_between(each.at, self.now) < _WEEK]

    def failures(self) -> list[tuple[RunRecord, Failure]]:
        pulses = self.standing()
        again = {each.project for each in pulses} - {""}
        return [(each, one) for each in pulses for one in each.failures if each.project or one.project not in again]

    def rerun(self, project: str = "") -> str:
        if self.schedule and not project:
            return "dreaming night"
        scope = f"--project {shlex.quote(project)}" if project else "--all-projects"
        return f"dreaming run {scope}" + " --mode auto" * (self.last_mode == "auto" and not self.mode)


def _is_good(pulse: RunRecord, *excused: str) -> bool:
    return pulse.ended and all(each.project or each.code in excused for each in pulse.failures)


def _last_night(facts: HealthInput) -> str:
    """A run by hand on one project does not hide a job that never starts. One that a cap stopped did start."""
    good = [each.at for each in facts.pulses if _is_good(each, "cap") and not (facts.schedule and each.project)]
    return max([*good, facts.schedule.installed_at] if facts.schedule else good or [facts.pulses[0].at])


def _hooks(facts: HealthInput) -> Iterator[Reason]:
    if (fault := facts.hook_fault) and fault.at > later(facts.now, days=-1):
        yield Reason("hook_failed", "yellow", f"{fault.message} The agent went on without it.", "dreaming init --hooks")


def _missed_nights(facts: HealthInput) -> Iterator[Reason]:
    if not facts.is_nightly:
        return
    hours = hours_between(_last_night(facts), facts.now)
    fix = facts.rerun("" if facts.schedule else facts.pulses[-1].project)
    message = f"No {'nightly ' * bool(facts.schedule)}run has succeeded for {hours:.0f} hours."
    if hours > _STALE:
        yield Reason("no_recent_success", "red", message, fix)
    elif hours > _AGING:
        yield Reason("success_aging", "yellow", message, fix)


def _failed_runs(facts: HealthInput) -> Iterator[Reason]:
    for pulse, failure in facts.failures():
        if failure.code != "cap":
            code = _CODES.get(failure.code, "analyze_failed")
            yield Reason(code, "red", failure.message, facts.rerun(failure.project or pulse.project))
    for pulse in facts.standing():
        if not pulse.ended:
            message = f"The run of {pulse.at[:10]} was killed before it ended."
            yield Reason("run_failed", "red", message, facts.rerun(pulse.project))
        if pulse.unread:
            message = f"{pulse.unread[0]} could not be read, so nothing is written to its project unattended."
            scope = f"--project {shlex.quote(pulse.project)}" if pulse.project else "--all-projects"
            yield Reason("memory_unreadable", "red", message, f"dreaming check {scope}")


def _schedule(facts: HealthInput) -> Iterator[Reason]:
    if facts.schedule and facts.missing:
        fix = f"dreaming init --schedule --at {facts.schedule.at} --scheduler {facts.schedule.scheduler}"
        yield Reason("schedule_broken", "red", f"The nightly job needs {facts.missing[0]}, which is gone.", fix)


def _breaker(facts: HealthInput) -> Iterator[Reason]:
    if not (facts.is_watched and facts.anomalies):
        return
    last, state = facts.anomalies[-1], facts.breaker
    if state.since:
        colour: Colour = "red" if nights_between(state.since, facts.now) >= _LONG else "yellow"
        message = f"Nothing is written unattended since {state.since[:10]}. {last.detail} It resumes on {state.until}."
        yield Reason("breaker_suspended", colour, message, "dreaming auto resume")
    elif nights_between(last.at, facts.now) <= 1:
        message = f"A batch for {last.project} was withdrawn. {last.detail}"
        yield Reason("content_fault", "yellow", message, "dreaming report --since 2d")


def _gate(facts: HealthInput) -> Iterator[Reason]:
    if shut := list(takewhile(lambda each: each[1].state != "open", facts.gates)):
        gate, nights = shut[0][1], nights_between(shut[-1][0], facts.now) + 1
        who, fix = ("eval", "dreaming eval") if gate.is_paid else ("self-check", "dreaming auto gate --again")
        message = f"The {who} has kept the gate {gate.state} for {count(nights, 'night')}. {gate.detail}"
        yield Reason(f"gate_{gate.state}", "red" if nights >= _LONG else "yellow", message, fix)


def _evals(facts: HealthInput) -> Iterator[Reason]:
    for last in facts.evaluations[-1:]:
        if last.ended == "budget_abort" and nights_between(last.at, facts.now) < _WEEK:
            yield Reason(
                "eval_budget_abort", "red", f"The eval of {last.at[:10]} stopped. {last.detail}", "dreaming eval"
            )


def _backlog(facts: HealthInput) -> Iterator[Reason]:
    waiting = [each.due_at or each.proposed_at for each in facts.changes if each.is_open and facts.is_watched]
    nights = nights_between(min(waiting), facts.now) if waiting else 0
    moving = any(each.decided_at > later(facts.now, days=-_WEEK) for each in facts.changes)
    message, fix = f"A change has been open for {nights} nights.", "dreaming auto close-backlog --all-projects"
    if nights >= _WEEK and not moving:
        yield Reason("no_terminal_outcomes", "red", f"{message} None was written or discarded in a week.", fix)
    elif nights >= _LONG:
        yield Reason("pending_backlog", "yellow", message, fix)


def _spending(facts: HealthInput) -> Iterator[Reason]:
    spent, fix = sum(each.usd for each in facts.charges), "dreaming report --since 30d"
    capped = [(pulse, each) for pulse, each in facts.failures() if each.code == "cap"]
    message = f"${spent:.2f} of the ${facts.budget:.2f} for 30 days is spent."
    if spent >= facts.budget > 0 or any(each.cap == "month" for _, each in capped):
        first = next((each.at for each in facts.charges if each.usd), "")
        frees = f"It starts to free up on {later(first, days=30)[:10]}, or raise" if first else "Raise"
        yield Reason("budget_paused", "yellow", f"{message} No model is called. {frees} month under [caps].", fix)
    elif spent > _NEAR * facts.budget > 0:
        yield Reason("spend_near_budget", "red" if spent > _NEARER * facts.budget else "yellow", message, fix)
    for pulse, failure in capped:
        if failure.cap != "month" and nights_between(pulse.at, facts.now) < 1:
            yield Reason("daily_cap_reached", "yellow", failure.message, "dreaming report")


def _transcripts(facts: HealthInput) -> Iterator[Reason]:
    for alarm in facts.alarms:
        yield Reason(alarm.code, "red", f"{alarm.at[:10]}: {alarm.message}", "dreaming status --acknowledge")
    if facts.expiring:
        message = f"Claude Code will soon delete {count(facts.expiring, 'transcript')} that no run has read."
        yield Reason("transcripts_expiring", "yellow", message, facts.rerun())
    for pulse in facts.standing() if facts.is_nightly else ():
        if _is_good(pulse) and not (pulse.sessions or pulse.project or pulse.mode == "off"):
            yield Reason(
                "no_transcripts", "yellow", "The last night found no sessions.", "dreaming mine --all-projects"
            )


_CHECKS = (_schedule, _failed_runs, _missed_nights, _transcripts, _breaker, _gate, _evals, _backlog, _spending, _hooks)


def assess(facts: HealthInput) -> Health:
    found = dict.fromkeys(reason for check in _CHECKS for reason in check(facts))
    reasons, week = tuple(sorted(found, key=lambda each: each.status != "red")), later(facts.now, days=-_WEEK)
    return Health(
        reasons[0].status if reasons else "green",
        facts.now,
        max((each.at for each in facts.pulses if _is_good(each)), default=None),
        reasons,
        facts.mode or facts.last_mode,
        f"{facts.schedule.scheduler} at {facts.schedule.at}" if facts.schedule else "",
        next((gate for _, gate in facts.gates), None),
        facts.breaker,
        sum(each.status == "pending" for each in facts.changes),
        sum(each.status == "dwelling" for each in facts.changes),
        round(sum(each.usd for each in facts.charges if each.at >= week), 4),
        round(sum(each.usd for each in facts.charges), 4),
        facts.budget,
        later(_last_night(facts), hours=_STALE) if facts.is_nightly else "",
        next((each.verdicts for each in reversed(facts.pulses) if each.verdicts), {}),
    )


def broken(now: str, code: str, message: str) -> Health:
    """When health itself cannot be worked out."""
    return Health("red", now, None, (Reason(code, "red", message, "dreaming status"),))
