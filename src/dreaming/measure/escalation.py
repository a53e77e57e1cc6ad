"""What a verdict calls for: a verify, the next rung, or retirement when there is none."""

from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec import Struct

from dreaming.measure.detectors import asks
from dreaming.measure.observations import Observations
from dreaming.measure.verdicts import MINIMUM, RuleHistory, sample
from dreaming.records.actions import (
    Action,
    Archive,
    Escalate,
    Verify,
)
from dreaming.records.changes import REFUSED, Change, Proposal
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, short_id
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import EnforcementLevel, MeasuredRule, Sample, Verdict
from dreaming.reflection.support import strength
from dreaming.text.display import count
from dreaming.text.redaction import excerpt

_RUNGS: tuple[EnforcementLevel, ...] = get_args(EnforcementLevel)
_LINE = 300  # Characters that one line of an instruction file may have.
_NEXT = {
    "instruction": "Every session would load it.",
    "reminder": "A hook would show it at that moment.",
    "guard": "A hook would block that.",
}


class EscalationInput(Struct, frozen=True):
    """What the ladder is told of a project."""

    sightings: Observations
    past: Sequence[Proposal]
    hooks: bool  # They are in use. Until then a reminder has not been tried.
    verifiable: frozenset[Memory]
    now: str


def _key(memory: Memory, step: str, number: int) -> str:
    """Return the key of the change that takes this step with a memory, after `number` decided changes to it."""
    return f"verdict-{short_id(memory.store, memory.id)}:{step}:{number}"


def _decided_steps(memory: Memory, past: Sequence[Proposal]) -> list[tuple[str, Change]]:
    """Return the changes that earlier verdicts on this memory led to and that have been decided, each with its step."""
    from_verdicts = [proposal for proposal in past if proposal.change.finding == "verdict"]
    steps: list[tuple[str, Change]] = []
    for proposal in from_verdicts:
        change = proposal.change
        step = change.rung or change.op
        keys = [_key(memory, step, number) for number in range(len(from_verdicts))]
        if proposal.key in keys and change.status in (*REFUSED, "applied"):
            steps.append((step, change))
    return steps


def _trigger(rule: MeasuredRule, rung: EnforcementLevel) -> Trigger | None:
    """A reminder is best before the mistake. A guard needs a call that is wrong in itself."""
    watch = rule.watch
    if rung == "guard":
        # A path that was missing may yet be created, and a model's pattern may be about an error.
        is_path = watch.mistake and watch.mistake.kind == "path_glob"
        return watch.mistake if (watch.only == "edits" or not is_path) and watch.mistake != watch.phrases else None
    return watch.situation or watch.mistake or watch.phrases if rung == "reminder" else rule.trigger


def _open_rungs(rule: MeasuredRule) -> Iterator[EnforcementLevel]:
    for rung in _RUNGS[_RUNGS.index(rule.rung) + 1 :]:
        if rung == "instruction":
            yield from [rung] * (0 < len(asks(rule.memory)) <= _LINE)
        elif _trigger(rule, rung) and not (rung == "reminder" and rule.trigger):
            yield rung


def _times(found: Sample, verdict: Verdict) -> str:
    return f"{found.failures} of {found.opportunities} {'sessions' if verdict.per == 'session' else 'times'}"


def _figures(verdict: Verdict) -> str:
    before = f", against {_times(verdict.before, verdict)} before it was written" * bool(verdict.before.sessions)
    since = (verdict.rung_since or verdict.since)[:10]
    return f"{verdict.memory.place} failed {_times(verdict.after, verdict)} since {since}{before}."


def _climb(
    seen: RuleHistory, verdict: Verdict, refused: set[str], standing: EscalationInput
) -> tuple[str, Action, str] | None:
    rule, memory, rungs = seen.rule, verdict.memory, list(_open_rungs(seen.rule))
    if rule.trigger and rule.rung != "note" and not standing.hooks:
        return None
    if rung := next((each for each in rungs if each not in refused), None):
        trigger = _trigger(rule, rung)
        failures = [item for each in seen.sightings for item in each.evidence]
        blocks = standing.sightings.blocked_by(trigger, failures) if trigger and rung == "guard" else ()
        action = Escalate(
            targets=(memory,),
            level=rung,
            text=asks(memory),
            trigger=trigger,
            blocks=blocks,
            needs_a_person=memory.kind == "rule",
        )
        harmless = sum(each.harmless for each in blocks)
        advice = f" It would have blocked {count(len(blocks), 'past call')}, {harmless} harmless." * (rung == "guard")
        advice += ' That needs "dreaming init --hooks".' * (rung != "instruction" and not standing.hooks)
        return rung, action, f"{_NEXT[rung]}{advice}"
    # A rung that was turned down has not been tried. Nor is a rule given up while it may yet be halving the failures.
    may_help = (
        verdict.interval and verdict.before.sessions >= MINIMUM and verdict.interval[0] <= -verdict.before.rate / 2
    )
    if rungs or may_help or "archive" in refused or memory.pinned or rule.watch.cited:
        return None
    return "archive", Archive(targets=(memory,)), "No rung is left, so it only costs tokens."


def _lesson(seen: RuleHistory, verdict: Verdict, standing: EscalationInput) -> Lesson | None:
    memory = verdict.memory
    steps = _decided_steps(memory, standing.past)
    if steps and sample(seen.after(max(change.decided_at for _, change in steps))).sessions < MINIMUM:
        return None
    if verdict.verdict == "ineffective":
        found = _climb(seen, verdict, {step for step, change in steps if change.status in REFUSED}, standing)
        evidence = verdict.evidence
    else:
        # Only trust that fades needs to be renewed.
        done = [
            change for step, change in steps if step == "verify" and (change.status in REFUSED or not memory.confidence)
        ]
        is_due = memory in standing.verifiable and not done
        found = ("verify", Verify(targets=(memory,)), "It seems to work.") if is_due else None
        evidence = (Evidence("", None, standing.now, excerpt(asks(memory), 400), memory.place),)
    if found is None:
        return None
    key, because, score = _key(memory, found[0], len(steps)), f"{_figures(verdict)} {found[2]}", strength(evidence, 1)
    return Lesson(key, memory.title, "", "", because, evidence, score or 1, action=found[1], finding="verdict")


def lessons(measured: Sequence[tuple[RuleHistory, Verdict]], standing: EscalationInput) -> list[Lesson]:
    """Of several memories that ask the same thing, only the one that has climbed highest, or else the latest."""
    ranked = sorted(measured, key=lambda each: (_RUNGS.index(each[1].rung), each[1].since, -each[1].memory.line))
    by_text = {asks(verdict.memory): (seen, verdict) for seen, verdict in ranked}
    leaders = {
        (seen.rule.watch, seen.rule.agents): (seen, verdict)
        for seen, verdict in ranked
        if by_text[asks(verdict.memory)][0] is seen
    }
    due = (each for each in leaders.values() if each[1].verdict in ("ineffective", "avoided"))
    return [lesson for seen, verdict in due if (lesson := _lesson(seen, verdict, standing))]
