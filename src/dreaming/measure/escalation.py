"""What a verdict calls for: a verify, the next level of enforcement, or retirement when there is none."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import get_args

from msgspec import Struct

from dreaming.measure.detectors import ban_on, banned_by, rule_text
from dreaming.measure.observations import Observations
from dreaming.measure.verdicts import MIN_SESSIONS, RuleHistory, sample_of
from dreaming.records.actions import Action, Archive, Escalate, Verify
from dreaming.records.adherence import Adherence
from dreaming.records.changes import REFUSED, Change, Proposal
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, short_id
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import BlockedCall, CheckedRule, EnforcementLevel, MeasuredRule, Sample, Verdict
from dreaming.reflection.support import quote_memory, strength
from dreaming.text.display import count

_LEVELS: tuple[EnforcementLevel, ...] = get_args(EnforcementLevel)  # The lowest first.
_MAX_INSTRUCTION = 300  # Characters that one line of an instruction file may have.
_MAX_GUARDS = 3  # Proposed in one run.
_EFFECT_OF_LEVEL = {
    "instruction": "Every session would load it.",
    "reminder": "A hook would show it at that moment.",
    "guard": "A hook would block that.",
}


class EscalationInput(Struct, frozen=True):
    """What escalation needs to know about a project."""

    observations: Observations
    past: Sequence[Proposal]
    has_hooks: bool  # Until they are in use, a reminder has not been tried.
    verifiable: frozenset[Memory]  # Those whose store can record that they still hold.
    now: str


class _Step(Struct, frozen=True):
    """The next thing to do about a memory."""

    name: str  # A level, "archive" or "verify".
    action: Action
    advice: str
    evidence: tuple[Evidence, ...]


def lessons_for_verdicts(measured: Sequence[tuple[RuleHistory, Verdict]], inputs: EscalationInput) -> list[Lesson]:
    """Return a lesson, with an action and no words of its own, for each verdict that calls for a change."""
    due = []
    for history, verdict in _without_duplicates(measured):
        if verdict.verdict in ("ineffective", "avoided"):
            lesson = _lesson_for(history, verdict, inputs)
            if lesson:
                due.append(lesson)
    return due


def guards_for_broken_rules(counted: Sequence[tuple[CheckedRule, Adherence]], inputs: EscalationInput) -> list[Lesson]:
    """Return a lesson that proposes a guard for each of the memories whose checks are broken most."""
    by_memory = defaultdict(list)
    for rule, row in sorted(counted, key=lambda pair: -pair[1].after.broken):
        if rule.measured and _calls_for_a_guard(rule, row):
            by_memory[rule.measured.memory].append((rule, row))

    lessons: list[Lesson] = []
    for memory, broken in by_memory.items():
        decided = _decided_changes(memory, inputs.past)
        if len(lessons) < _MAX_GUARDS and not _has_had_a_guard(memory, decided, inputs.past):
            lessons.append(_guard_lesson(memory, broken, len(decided), inputs))
    return lessons


def _calls_for_a_guard(rule: CheckedRule, row: Adherence) -> bool:
    if rule.origin not in ("file", "model") or rule.check.at_end == "session":
        return False  # A flat ban climbs the whole ladder, and the end of a session cannot be blocked.
    return row.standing in ("never kept", "broken often") and not row.note and not rule.is_enforced


def _has_had_a_guard(memory: Memory, decided: Sequence[Change], past: Sequence[Proposal]) -> bool:
    """Return whether a person has decided on a guard for this memory, or has ended one."""
    if any(change.guard for change in decided):
        return True
    for proposal in past:
        change = proposal.change
        if change.checks and not change.guard and (change.store, change.memory_id) == (memory.store, memory.id):
            return True
    return False


def _guard_lesson(
    memory: Memory, broken: Sequence[tuple[CheckedRule, Adherence]], decided_count: int, inputs: EscalationInput
) -> Lesson:
    checks = tuple(rule.check for rule, _ in broken)
    sentences = [f'"{row.rule}" was broken {row.after.broken} of {row.after.total} times.' for _, row in broken]
    if any(check.is_from_project_file for check in checks):
        sentences.append("The check comes from the project's .dreaming.toml, so read it before you accept it.")
    if not inputs.has_hooks:
        sentences.append('A guard needs "dreaming init --hooks".')
    _, most_broken = broken[0]
    action = Escalate(
        targets=(memory,),
        level="guard",
        text="; ".join(check.rule for check in checks),
        checks=checks,
        blocks=inputs.observations.blocked_by(checks),
        needs_a_person=True,
    )
    return Lesson(
        key=_lesson_key(memory, "guard", decided_count),
        title=memory.title,
        when="",
        do="",
        because=f"{memory.place}: {' '.join(sentences)}",
        evidence=most_broken.breaches,
        score=strength(most_broken.breaches, 1) or 1,
        action=action,
        finding="verdict",
    )


def _without_duplicates(measured: Sequence[tuple[RuleHistory, Verdict]]) -> list[tuple[RuleHistory, Verdict]]:
    """Of memories with the same words or the same detector, keep the one at the highest level, or else the latest."""

    def precedence(pair: tuple[RuleHistory, Verdict]) -> tuple[int, str, int]:
        _, verdict = pair
        return _LEVELS.index(verdict.rung), verdict.since, -verdict.memory.line

    # The one to keep comes last, and so takes the place of the others in each table.
    ascending = sorted(measured, key=precedence)
    by_words = {rule_text(verdict.memory): history for history, verdict in ascending}
    by_detector = {}
    for history, verdict in ascending:
        if by_words[rule_text(verdict.memory)] is history:
            by_detector[history.rule.watch, history.rule.agents] = (history, verdict)
    return list(by_detector.values())


def _lesson_for(history: RuleHistory, verdict: Verdict, inputs: EscalationInput) -> Lesson | None:
    memory = verdict.memory
    decided = _decided_changes(memory, inputs.past)
    if decided:  # Each step gets sessions of its own before the next is taken.
        last_decided_at = max(change.decided_at for change in decided)
        if sample_of(history.after(last_decided_at)).sessions < MIN_SESSIONS:
            return None

    if verdict.verdict == "ineffective":
        step = _step_for_ineffective(history, verdict, decided, inputs)
    else:
        step = _step_for_avoided(memory, decided, inputs)
    if step is None:
        return None
    return Lesson(
        key=_lesson_key(memory, step.name, len(decided)),
        title=memory.title,
        when="",
        do="",
        because=f"{_describe_failures(verdict)} {step.advice}",
        evidence=step.evidence,
        score=strength(step.evidence, 1) or 1,
        action=step.action,
        finding="verdict",
    )


def _lesson_key(memory: Memory, step_name: str, number: int) -> str:
    """Return the key of the change that takes this step with a memory, after `number` decided changes to it."""
    return f"verdict-{short_id(memory.store, memory.id)}:{step_name}:{number}"


def _step_name(change: Change) -> str:
    return change.rung or change.op


def _decided_changes(memory: Memory, past: Sequence[Proposal]) -> list[Change]:
    """Return the changes that earlier verdicts on this memory led to, and that have been decided."""
    from_verdicts = [proposal for proposal in past if proposal.change.finding == "verdict"]
    decided = []
    for proposal in from_verdicts:
        change = proposal.change
        if change.status not in (*REFUSED, "applied"):
            continue
        # The number in a key counts earlier changes, so it is below the count of them all.
        for number in range(len(from_verdicts)):
            if proposal.key == _lesson_key(memory, _step_name(change), number):
                decided.append(change)
                break
    return decided


def _describe_failures(verdict: Verdict) -> str:
    unit = "sessions" if verdict.per == "session" else "times"

    def how_often(sample: Sample) -> str:
        return f"{sample.failures} of {sample.opportunities} {unit}"

    since = verdict.rung_since or verdict.since
    description = f"{verdict.memory.place} failed {how_often(verdict.after)} since {since[:10]}"
    if verdict.before.sessions:
        description += f", against {how_often(verdict.before)} before it was written"
    return f"{description}."


def _step_for_avoided(memory: Memory, decided: Sequence[Change], inputs: EscalationInput) -> _Step | None:
    """Return a verify for a memory that works, or None if none is due."""
    if memory not in inputs.verifiable:
        return None
    trust_fades = bool(memory.confidence)  # Only then does a verify need to be renewed.
    for change in decided:
        if _step_name(change) == "verify" and (change.status in REFUSED or not trust_fades):
            return None
    return _Step(
        name="verify",
        action=Verify(targets=(memory,)),
        advice="It seems to work.",
        evidence=(quote_memory(memory, rule_text(memory), inputs.now),),
    )


def _step_for_ineffective(
    history: RuleHistory, verdict: Verdict, decided: Sequence[Change], inputs: EscalationInput
) -> _Step | None:
    """Return the next level for a memory that is being ignored, or its retirement, or None."""
    rule = history.rule
    relies_on_hooks = rule.trigger and rule.rung != "note"
    if relies_on_hooks and not inputs.has_hooks:
        return None

    refused_steps = {_step_name(change) for change in decided if change.status in REFUSED}
    higher_levels = _higher_levels(rule)
    for level in higher_levels:
        if level not in refused_steps:
            return _escalate_to(level, history, verdict, inputs)
    # A level that was turned down has not been tried, so the rule stays.
    if higher_levels or not _may_be_retired(rule, verdict, refused_steps):
        return None
    return _Step(
        name="archive",
        action=Archive(targets=(verdict.memory,)),
        advice="There is no stronger way left to show it to the agent, so it only costs tokens.",
        evidence=verdict.evidence,
    )


def _may_be_retired(rule: MeasuredRule, verdict: Verdict, refused_steps: Collection[str]) -> bool:
    return "archive" not in refused_steps and not (verdict.memory.pinned or rule.watch.cited or rule.watch.check)


def _higher_levels(rule: MeasuredRule) -> list[EnforcementLevel]:
    """Return the levels above a rule's own that it is fit for, the lowest first."""
    above = _LEVELS[_LEVELS.index(rule.rung) + 1 :]
    return [level for level in above if _is_fit_for(rule, level)]


def _is_fit_for(rule: MeasuredRule, level: EnforcementLevel) -> bool:
    if level == "instruction":
        return 0 < len(rule_text(rule.memory)) <= _MAX_INSTRUCTION
    if level == "reminder" and rule.trigger:
        return False  # Hooks show it already.
    return _trigger_at(rule, level) is not None


def _trigger_at(rule: MeasuredRule, level: EnforcementLevel) -> Trigger | None:
    """Return the trigger that hooks would use for a rule at this level, or None if it has none."""
    detector = rule.watch
    if level == "reminder":  # Which is best before the mistake.
        return detector.situation or detector.mistake or detector.phrases
    if level != "guard":
        return rule.trigger
    return banned_by(detector)


def _escalate_to(level: EnforcementLevel, history: RuleHistory, verdict: Verdict, inputs: EscalationInput) -> _Step:
    memory = verdict.memory
    trigger = _trigger_at(history.rule, level)
    advice = _EFFECT_OF_LEVEL[level]

    blocked: tuple[BlockedCall, ...] = ()
    if level == "guard" and trigger:
        failures: list[Evidence] = []
        for observation in history.observations:
            failures += observation.evidence
        blocked = inputs.observations.blocked_by([ban_on(trigger, rule_text(memory))], failures)
        harmless = [call for call in blocked if call.harmless]
        advice += f" It would have blocked {count(len(blocked), 'past call')}, {len(harmless)} harmless."
    if level != "instruction" and not inputs.has_hooks:
        advice += ' That needs "dreaming init --hooks".'

    action = Escalate(
        targets=(memory,),
        level=level,
        text=rule_text(memory),
        trigger=trigger,
        blocks=blocked,
        needs_a_person=memory.kind == "rule",
    )
    return _Step(name=level, action=action, advice=advice, evidence=verdict.evidence)
