"""The measure stage: a verdict on each of a project's rules, from the sessions before and after it was written."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.registry import AGENTS, HOOKS
from dreaming.ledger import calls, changes, lessons, trail
from dreaming.measure import detectors, escalation
from dreaming.measure import verdicts as recurrence
from dreaming.measure.observations import Observations
from dreaming.pipeline import resting
from dreaming.pipeline.env import Env
from dreaming.records import hook_files
from dreaming.records.actions import Known
from dreaming.records.changes import Proposal
from dreaming.records.events import Project
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.records.trail import Anomaly
from dreaming.records.verdicts import DerivedDetector, Detector, EnforcementLevel, MeasuredRule, Verdict, VerdictKind
from dreaming.stores.dates import Dates
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import open_store


class Measured(Struct, frozen=True):
    verdicts: tuple[Verdict, ...] = ()
    lessons: tuple[Lesson, ...] = ()  # What the verdicts call for.
    spike: Anomaly | None = None


def digest(memory: Memory) -> str:
    return short_id(memory.title, detectors.asks(memory))


def tally(verdicts: Iterable[Verdict]) -> dict[str, int]:
    found = Counter(each.verdict for each in verdicts)
    return {name: found[name] for name in get_args(VerdictKind) if found[name]}


def _agents(memory: Memory, context: ProjectMemory, *, has_hooks: bool) -> tuple[str, ...] | None:
    """Return the agents whose sessions can say something of a memory: those that get to see it."""
    if not context.store_by_name[memory.store].format.is_preloaded:
        return None  # Any of them may look it up.
    agents = [name for name in AGENTS if context.loads(name, memory)]
    if not agents and has_hooks and memory.kind != "rule":
        return tuple(HOOKS)
    return tuple(agents)


class AppliedHistory:
    """Our applied changes, by the memory that each left. Only with `everything` do those count that keep its words."""

    def __init__(self, proposals: Iterable[Proposal], *, everything: bool = False) -> None:
        self._written: dict[tuple[str, str], list[Proposal]] = {}
        for each in sorted(proposals, key=lambda each: each.change.decided_at):
            change = each.change
            is_remark = change.report or change.op in ("verify", "contest", "archive")
            for store in (
                (change.store, *change.mirrors) if change.status == "applied" and (everything or not is_remark) else ()
            ):
                self._written.setdefault((store, change.targets[0]), []).append(each)

    def lineage(self, memory: Memory) -> list[Proposal]:
        """Oldest first. A supersede starts a new rule; a move or a rewording does not."""
        found: list[Proposal] = []
        while own := [each for each in self._written.get((memory.store, memory.id), ()) if each not in found]:
            found = own + found
            if own[0].change.op == "supersede" or not own[0].change.touched:
                break
            memory = own[0].change.touched[0]
        return found


def _rule(
    memory: Memory,
    lineage: Sequence[Proposal],
    derived: dict[str, DerivedDetector],
    citations: "_Citations",
    dates: Dates,
    label: str,
) -> MeasuredRule:
    done = [each.change for each in lineage]
    first = next((each for each in lineage if each.change.adds), None)
    hook = next((each for each in reversed(done) if each.trigger), None)
    trigger = (first and first.change.trigger) or memory.trigger
    watch = detectors.derive(
        memory,
        first.key if first else "",
        trigger,
        guard=bool(first and first.change.guard),
        by_command=bool(first and first.change.is_by_command),
    )
    watch = Detector() if detectors.is_counterexample(memory, label) else watch
    if not watch.is_usable and digest(memory) in derived:
        watch = derived[digest(memory)].watch
    rung: EnforcementLevel = "note" if memory.kind == "note" and not memory.hooked else "instruction"
    rung = "guard" if hook and hook.guard else "reminder" if hook and rung != "note" else rung
    rule = MeasuredRule(memory, watch, "", True, rung, trigger=hook.trigger if hook else None)
    rule = citations.added_to(rule, lineage)
    since, dated = "", False
    if first:
        since, dated = first.change.decided_at, True
    elif rule.watch.is_usable:
        since, dated = dates.seen_from(memory)
    rule = replace(rule, since=max(since, memory.dwell_until), dated=dated)
    if last := next((each for each in reversed(done) if each.op == "escalate"), first and first.change):
        climbed = last.decided_at if last.decided_at > rule.since else ""
        rule = replace(rule, rung_since=climbed, change=last.id, batch=last.batch or last.decided_at)
    return rule


class _Citations:
    """The messages in which a model found the person asking for each memory."""

    def __init__(self, env: Env, project: Project, proposals: Sequence[Proposal]) -> None:
        self._by_key: dict[str, set[str]] = {}
        self._by_memory: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        times = [proposal.change.proposed_at for proposal in proposals if proposal.change.author]
        for lesson in lessons.read(env.db, project):
            marks = {item.mark for item in lesson.evidence if item.typed}
            self._by_key[lesson.key] = marks
            times.append(lesson.evidence[-1].at)
            if isinstance(lesson.action, Known):
                for memory in lesson.action.targets:
                    self._by_memory[memory.store, memory.id] |= marks
        for call in calls.since(env.db, "") if self._by_key else ():
            if (call.project, call.step, call.outcome) == (project.root, "map", "ok"):
                times.append(call.at)
        self._read_until = max(times, default="")

    def added_to(self, rule: MeasuredRule, lineage: Sequence[Proposal]) -> MeasuredRule:
        """A rule whose breach shows in the agent's calls needs none."""
        marks = set(self._by_memory.get((rule.memory.store, rule.memory.id), ()))
        for proposal in lineage:
            marks |= self._by_key.get(proposal.key, set())
        if not marks or rule.watch.mistake:
            return rule
        watch = replace(rule.watch, cited=tuple(sorted(marks)), wishes=(), phrases=None)
        return replace(rule, watch=watch, read_until=self._read_until)


def rules(env: Env, context: ProjectMemory) -> Iterator[MeasuredRule]:
    project = context.project
    proposals = changes.proposals(env.db, project)
    has_hooks = (env.data / hook_files.INDEXES).is_dir()
    past = AppliedHistory(proposals)
    citations = _Citations(env, project, proposals)
    derived, alike = {each.digest: each for each in trail.read(env.db, DerivedDetector)}, set()
    texts = {each.id: each.text for each in context.in_view}
    for memory in context.in_view:
        rule = _rule(memory, past.lineage(memory), derived, citations, context.dates, texts.get(memory.lead, ""))
        rule = replace(rule, agents=_agents(memory, context, has_hooks=has_hooks))
        # The lines of one section that were written together, and ask the same, are one rule.
        mark = (memory.file, memory.title, rule.since, rule.watch)
        if not (rule.watch.is_usable and memory.kind == "rule" and mark in alike and not rule.change):
            yield rule
        alike.add(mark)


def measure(env: Env, memory: ProjectMemory, sightings: Observations) -> Measured:
    project = memory.project
    seen = [recurrence.see(rule, sightings) for rule in rules(env, memory)]
    faults = (each for each in trail.read(env.db, Anomaly) if each.code == "recurrence_spike")
    last = max((each.at for each in faults if each.project == project.root), default="")
    spike = recurrence.spike(seen, env.now, last)
    verdicts = [recurrence.verdict(each, env.now) for each in seen]
    for at, each in enumerate(seen):
        if spike and each.rule.change in spike.changes:
            verdicts[at] = replace(verdicts[at], verdict="spike", reason=spike.detail)
    stores = memory.by_name
    active = [
        each
        for each in zip(seen, verdicts, strict=True)
        if not resting.is_switched_off(stores[each[1].memory.store], env.options)
    ]
    # That a person keeps asking for a rule of their own is reported once, by the lesson that cites them.
    active = [
        (found, verdict) for found, verdict in active if not (verdict.watch.cited and verdict.memory.kind == "rule")
    ]
    working = (each.memory for each in verdicts if each.verdict == "avoided" and not each.memory.read_only)
    standing = escalation.EscalationInput(
        sightings,
        changes.proposals(env.db, project),
        (env.data / hook_files.INDEXES).is_dir(),
        frozenset(each for each in working if open_store(each.store).can("verify", each)),
        env.now,
    )
    fault = (
        Anomaly(env.now, spike.batch, project.root, "recurrence_spike", spike.detail, spike.changes) if spike else None
    )
    return Measured(tuple(verdicts), tuple(escalation.lessons(active, standing)), fault)
