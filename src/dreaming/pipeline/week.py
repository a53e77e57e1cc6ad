"""The person's week in one project: what they repeated, what was broken, what failed, and what to do next."""

import shlex
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.ledger import changes
from dreaming.mining.evidence import History, build_history
from dreaming.mining.lost_time import seconds_by_failure
from dreaming.mining.signals.friction import SAME_CALL, commonest_error, friction
from dreaming.mining.signals.repeat import repeats
from dreaming.mining.signals.turns import typed_turns
from dreaming.pipeline import routines as routines_stage
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import load
from dreaming.pipeline.measure import Measured, measure
from dreaming.pipeline.read import ProjectSessions
from dreaming.records.changes import Change
from dreaming.records.events import Session
from dreaming.records.routines import Routines, RoutineUse
from dreaming.records.signals import Evidence, mostly_shared, support
from dreaming.records.week import BrokenRule, NextStep, RecurringFailure, Repeated, Week
from dreaming.reflection.local.recurring import recurring_in
from dreaming.routines.use import use_of
from dreaming.text.display import count
from dreaming.text.redaction import shorten

_MAX_LISTED = 10
_MAX_TEXT = 300


class _Period(Struct, frozen=True):
    start: str
    end: str

    def has(self, at: str) -> bool:
        return self.start <= at <= self.end

    def select(self, evidence: Iterable[Evidence]) -> tuple[Evidence, ...]:
        return tuple(item for item in evidence if item.session and self.has(item.at))


def week_of(env: Env, history: ProjectSessions, start: str) -> Week | None:
    """Return what a whole history shows of the time from `start` to now, or None if nothing happened in it."""
    period = _Period(start, env.now)
    sessions = _sessions_in(history.sessions, period)
    past = changes.all_changes(env.db, history.project)
    learned = []
    for change in past:
        if change.status == "applied" and period.has(change.decided_at) and (change.adds or change.skill):
            learned.append(change)
    if not sessions and not learned:
        return None

    memory = load(env, history.project)
    said = build_history(history.sessions)
    local = routines_stage.retyped(history.sessions, typed_turns(said))
    routines = routines_stage.with_those_of_a_model(env, history.project, local)
    open_changes = [change for change in past if change.is_open]
    repeated = _repeated(said, routines, open_changes, period)
    broken, rules_measured = _broken_rules(measure(env, memory, history.observations, with_lessons=False), period)
    failures = _recurring_failures(sessions)
    uses = _routine_uses(past, routines)
    week = Week(
        project=history.project.root,
        sessions=len(sessions),
        messages=len(period.select(turn.evidence for turn in said.said)),
        repeated=tuple(repeated[:_MAX_LISTED]),
        broken=tuple(broken[:_MAX_LISTED]),
        rules_measured=rules_measured,
        failures=tuple(failures[:_MAX_LISTED]),
        learned=tuple(learned),
        routines=tuple(uses),
        next=NextStep("Nothing needs doing."),
    )
    return replace(week, next=_next_step(week, open_changes, period, has_unread=bool(history.marks)))


def _sessions_in(sessions: Sequence[Session], period: _Period) -> list[Session]:
    """Return the sessions that have events in the period, with only those events."""
    selected = []
    for session in sessions:
        threads = []
        for thread in session.threads:
            threads.append(tuple(event for event in thread if period.has(event.at)))
        if any(threads):
            selected.append(replace(session, threads=tuple(threads)))
    return selected


def _repeated(said: History, routines: Routines, open_changes: Sequence[Change], period: _Period) -> list[Repeated]:
    """Return the routines and requests that came up again in the period, each message under one of them only."""
    candidates = [(routine.description, routine.evidence, True) for routine in routines.found]
    recent_repeats = [repeat for repeat in repeats(said) if period.select(repeat.evidence)]
    recent_repeats.sort(key=lambda repeat: -support(period.select(repeat.evidence)))
    candidates += [(recurring.text, recurring.evidence, False) for recurring in recurring_in(recent_repeats)]

    listed: list[Repeated] = []
    listed_marks: set[str] = set()
    for text, evidence, is_routine in candidates:
        recent = period.select(evidence)
        already_listed = [item for item in recent if item.mark in listed_marks]
        if len(already_listed) >= len(recent) / 2:
            continue
        listed_marks.update(item.mark for item in recent)
        remedies = [change.id for change in open_changes if mostly_shared(change.evidence, evidence)]
        remedy = remedies[0] if remedies else ""
        listed.append(Repeated(text, is_routine, support(recent), support(evidence), recent, remedy))
    return sorted(listed, key=lambda item: (-item.sessions, -item.sessions_ever))


def _broken_rules(measured: Measured, period: _Period) -> tuple[list[BrokenRule], int]:
    """Return the rules that were broken in the period, the most often first, and how many rules have a check."""
    broken = []
    for _, row in measured.counted:
        breaches = period.select(row.breaches)
        if breaches:
            broken.append(BrokenRule(shorten(row.rule, _MAX_TEXT), row.path, row.line, support(breaches), breaches))
    for unchecked in measured.unchecked:
        repeats = period.select(unchecked.repeats)
        if repeats:
            rule = shorten(unchecked.rule, _MAX_TEXT)
            broken.append(BrokenRule(rule, unchecked.path, unchecked.line, support(repeats), repeats))
    return sorted(broken, key=lambda rule: -rule.sessions), len(measured.counted)


def _recurring_failures(sessions: Sequence[Session]) -> list[RecurringFailure]:
    """Return the commonest error of each tool or command, if several sessions met it. The costliest comes first."""
    seconds = seconds_by_failure(sessions)
    failures = []
    for cluster in friction(History(sessions, said=())):
        evidence = commonest_error(cluster.evidence)
        if support(evidence) < 2 or not evidence[-1].context:
            continue
        moments = {(item.session, item.at) for item in evidence}
        failure = RecurringFailure(
            call=evidence[-1].context,
            error=shorten(" ".join(evidence[-1].quote.split()), _MAX_TEXT),
            times=len(evidence),
            sessions=support(evidence),
            seconds=round(sum(seconds[key] for key in moments)),
            worked="" if cluster.worked == SAME_CALL else cluster.worked,
            evidence=tuple(evidence),
        )
        failures.append(failure)
    return sorted(failures, key=lambda failure: (-failure.seconds, -failure.sessions))


def _routine_uses(past: Sequence[Change], routines: Routines) -> list[RoutineUse]:
    uses = []
    for change in past:
        if change.skill and change.status == "applied":
            same = [routine for routine in routines.found if mostly_shared(routine.evidence, change.evidence)]
            uses.append(use_of(change, same[0] if same else None, routines.starts))
    return uses


def _next_step(week: Week, open_changes: Sequence[Change], period: _Period, *, has_unread: bool) -> NextStep:
    """Return the open change that would have helped most in the period, or else the command that gets one."""
    in_project = f" --project {shlex.quote(week.project)}"
    writable = [change for change in open_changes if not change.report]
    best = max(writable, key=lambda change: (support(period.select(change.evidence)), change.sessions), default=None)
    sessions = support(period.select(best.evidence)) if best else 0
    if best and sessions:
        what = f"the skill {best.title}" if best.skill else f'"{shorten(best.text, _MAX_TEXT)}"'
        reason = f"Accept {what}. It came up in {count(sessions, 'session')} of this period."
        return NextStep(reason, f"dreaming apply {best.id}", best.id)

    if has_unread and week.sessions:
        return NextStep("Get changes to accept from these sessions.", f"dreaming run{in_project}")
    for use in week.routines:
        if period.select(use.evidence):
            return NextStep(f"Type {use.command} in the place of the prompt that it stands for.")
    if open_changes:
        return NextStep(f"Decide on {count(len(open_changes), 'open change')}.", f"dreaming review{in_project}")
    if week.broken:
        return NextStep("See how often each rule is kept.", f"dreaming measure{in_project}")
    if week.repeated:
        return NextStep('If something that you repeated should always hold, save it with "dreaming remember".')
    return week.next
