"""The measure stage: each rule's counts and verdict, from the sessions before and after it was written."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from dreaming.ledger import changes, trail
from dreaming.measure import escalation
from dreaming.measure import verdicts as verdict_rules
from dreaming.measure.observations import Observations
from dreaming.pipeline import resting
from dreaming.pipeline.checked_rules import rule_book
from dreaming.pipeline.counted_rules import count_rules, unchecked_rules, with_checks
from dreaming.pipeline.env import Env
from dreaming.pipeline.measured_rules import rules_to_measure, without_repeats
from dreaming.records.adherence import Adherence, UncheckedRule
from dreaming.records.events import Project
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.trail import Anomaly
from dreaming.records.verdicts import CheckedRule, Verdict, VerdictKind
from dreaming.stores.exposure import was_passed_over
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import open_store


class Measured(Struct, frozen=True):
    """What measuring one project gives."""

    verdicts: tuple[Verdict, ...] = ()
    lessons: tuple[Lesson, ...] = ()  # What the verdicts call for.
    spike: Anomaly | None = None
    counted: tuple[tuple[CheckedRule, Adherence], ...] = ()  # Each rule whose check counts, with its row.
    unchecked: tuple[UncheckedRule, ...] = ()
    unread: int = 0  # The memories that no model has read for rules.


def measure(env: Env, memory: ProjectMemory, observations: Observations, *, with_lessons: bool = True) -> Measured:
    """Return each rule's counts and verdict, and the changes that they call for."""
    rules = list(rules_to_measure(env, memory))
    book = rule_book(env, memory, rules)
    counted, unconfirmed = count_rules(book, memory, observations, has_hooks=env.has_hooks)
    rules = with_checks(rules, counted, book)
    histories = [verdict_rules.history_of(rule, observations) for rule in without_repeats(rules)]
    if not env.has_hooks:  # Our own hooks show a memory whether or not its store's system does.
        histories = [_where_it_was_shown(history, memory) for history in histories]
    spike = _find_spike(env, memory.project, histories)

    verdicts = []
    to_act_on = []
    verifiable = set()
    for history in histories:
        verdict = verdict_rules.verdict(history)
        if spike and history.rule.change in spike.changes:
            verdict = replace(verdict, verdict="spike", reason=spike.detail)
        verdicts.append(verdict)
        if _may_act_on(env, memory, verdict):
            to_act_on.append((history, verdict))
        if _is_verifiable(verdict):
            verifiable.add(verdict.memory)

    inputs = escalation.EscalationInput(
        observations=observations,
        past=changes.proposals(env.db, memory.project),
        has_hooks=env.has_hooks,
        verifiable=frozenset(verifiable),
        now=env.now,
    )
    lessons = []
    if with_lessons:
        lessons += escalation.lessons_for_verdicts(to_act_on, inputs)
        may_be_guarded = [pair for pair in counted if pair[0].measured and _is_on(env, memory, pair[0].measured.memory)]
        lessons += escalation.guards_for_broken_rules(may_be_guarded, inputs)
    return Measured(
        verdicts=tuple(verdicts),
        lessons=tuple(lessons),
        spike=spike,
        counted=tuple(counted),
        unchecked=(*unconfirmed, *unchecked_rules(book, verdicts)),
        unread=len(book.unread),
    )


def tally(verdicts: Iterable[Verdict]) -> dict[str, int]:
    """Return how many verdicts there are of each kind, the gravest first."""
    counts = Counter(verdict.verdict for verdict in verdicts)
    return {kind: counts[kind] for kind in get_args(VerdictKind) if counts[kind]}


def _where_it_was_shown(history: verdict_rules.RuleHistory, memory: ProjectMemory) -> verdict_rules.RuleHistory:
    kept = []
    for observation in history.observations:
        if not was_passed_over(memory, history.rule.memory, observation.session, observation.start):
            kept.append(observation)
    return replace(history, observations=kept)


def _find_spike(env: Env, project: Project, histories: Sequence[verdict_rules.RuleHistory]) -> Anomaly | None:
    """Return a rise in failures that followed a batch of changes and is not on record yet, if there is one."""
    last_spike_at = ""
    for anomaly in trail.read(env.db, Anomaly):
        if anomaly.code == "recurrence_spike" and anomaly.project == project.root:
            last_spike_at = max(last_spike_at, anomaly.at)
    spike = verdict_rules.spike(histories, env.now, last_spike_at)
    if spike is None:
        return None
    return Anomaly(
        at=env.now,
        run=spike.batch,
        project=project.root,
        code="recurrence_spike",
        detail=spike.detail,
        changes=spike.changes,
    )


def _is_on(env: Env, project_memory: ProjectMemory, memory: Memory) -> bool:
    return not resting.is_switched_off(project_memory.by_name[memory.store], env.options)


def _may_act_on(env: Env, memory: ProjectMemory, verdict: Verdict) -> bool:
    if not _is_on(env, memory, verdict.memory):
        return False
    # That a person keeps asking for a rule of their own is reported once, by the lesson that cites them.
    return not (verdict.watch.cited and verdict.memory.kind == "rule")


def _is_verifiable(verdict: Verdict) -> bool:
    """Return whether the memory works, and its store has a way to record that."""
    memory = verdict.memory
    return verdict.verdict == "avoided" and not memory.read_only and open_store(memory.store).supports("verify", memory)
