"""What it takes to measure a memory: what to look for, since when, and in which agents' sessions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from dreaming.agents.registry import AGENTS, HOOKS
from dreaming.ledger import calls, changes, lessons, trail
from dreaming.measure import detectors
from dreaming.pipeline import guards
from dreaming.pipeline.env import Env
from dreaming.records.actions import Known
from dreaming.records.changes import Change, Proposal
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.records.verdicts import DerivedDetector, Detector, EnforcementLevel, MeasuredRule
from dreaming.stores.dates import Dates
from dreaming.stores.project import ProjectMemory


def rules_to_measure(env: Env, project_memory: ProjectMemory) -> Iterator[MeasuredRule]:
    """Yield each of the project's memories with what it takes to measure it."""
    proposals = changes.proposals(env.db, project_memory.project)
    history = AppliedHistory(proposals)
    citations = _Citations(env, project_memory.project, proposals)
    derived = {record.digest: record.watch for record in trail.read(env.db, DerivedDetector)}
    text_by_id = {memory.id: memory.text for memory in project_memory.in_view}
    has_hooks = env.has_hooks
    enforced = guards.enforced_checks([proposal.change for proposal in proposals])

    for memory in project_memory.in_view:
        lineage = history.lineage(memory)
        detector = _detector(memory, lineage, label=text_by_id.get(memory.lead, ""))
        if not detector.is_usable:
            detector = derived.get(_wording_digest(memory), detector)
        hook_change = _last_with_a_trigger(lineage)
        rule = MeasuredRule(
            memory,
            detector,
            since="",
            dated=False,
            rung="guard" if (memory.store, memory.id) in enforced else _level(memory, hook_change),
            agents=_agents_that_see(memory, project_memory, has_hooks=has_hooks),
            trigger=hook_change.trigger if hook_change else None,
            package=history.package_of(memory),
        )
        rule = citations.added_to(rule, lineage)
        yield _with_dates(rule, lineage, project_memory.dates)


def without_repeats(rules: Iterable[MeasuredRule]) -> Iterator[MeasuredRule]:
    """Yield the rules, with one for those lines of a section that were written together and ask the same."""
    seen = set()
    for rule in rules:
        memory = rule.memory
        identity = (memory.file, memory.title, rule.since, rule.watch)
        is_repeat = identity in seen and rule.watch.is_usable and memory.kind == "rule" and not rule.change
        if not is_repeat:
            yield rule
        seen.add(identity)


def _wording_digest(memory: Memory) -> str:
    """Return a digest of what a memory asks. A model's detector for it is kept under that."""
    return short_id(memory.title, detectors.rule_text(memory))


class AppliedHistory:
    """Our applied changes, by the memory that each left."""

    def __init__(self, proposals: Iterable[Proposal], *, everything: bool = False) -> None:
        """Index the changes that wrote a memory's words. With `everything`, remarks on it count too."""
        self._by_memory: defaultdict[tuple[str, str], list[Proposal]] = defaultdict(list)
        for proposal in sorted(proposals, key=lambda proposal: proposal.change.decided_at):
            change = proposal.change
            is_remark = change.report or change.op in ("verify", "contest", "archive")
            if change.status != "applied" or (is_remark and not everything):
                continue
            for store in (change.store, *change.mirrors):
                self._by_memory[store, change.memory_id].append(proposal)

    def lineage(self, memory: Memory) -> list[Proposal]:
        """Return the changes behind a memory, oldest first. A supersede starts a new rule; a move does not."""
        lineage: list[Proposal] = []
        while True:
            earlier = [proposal for proposal in self._by_memory[memory.store, memory.id] if proposal not in lineage]
            if not earlier:
                return lineage
            lineage = earlier + lineage
            first_change = earlier[0].change
            sources = [first_change.promotes] if first_change.promotes else first_change.touched
            if first_change.op == "supersede" or not sources:
                return lineage
            memory = sources[0]

    def package_of(self, memory: Memory) -> str:
        """Return the package that we wrote a memory for, or "" if it holds in the whole project."""
        origin = _first_that_adds(self.lineage(memory))
        return origin.change.package if origin else ""

    def is_for_all_projects(self, memory: Memory) -> bool:
        """Return whether we wrote a memory as a lesson for all projects."""
        origin = _first_that_adds(self.lineage(memory))
        return bool(origin and origin.change.projects)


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
        if self._by_key:
            for call in calls.since(env.db, ""):
                if call.project == project.root and call.step == "map" and call.outcome == "ok":
                    times.append(call.at)
        self._read_until = max(times, default="")

    def added_to(self, rule: MeasuredRule, lineage: Sequence[Proposal]) -> MeasuredRule:
        """Return the rule with these messages as its detector, unless its breach shows in the agent's calls."""
        marks = set(self._by_memory[rule.memory.store, rule.memory.id])
        for proposal in lineage:
            marks |= self._by_key.get(proposal.key, set())
        if not marks or rule.watch.mistake:
            return rule
        detector = replace(rule.watch, cited=tuple(sorted(marks)), wishes=(), phrases=None)
        return replace(rule, watch=detector, read_until=self._read_until)


def _first_that_adds(lineage: Sequence[Proposal]) -> Proposal | None:
    for proposal in lineage:
        if proposal.change.adds:
            return proposal
    return None


def _last_with_a_trigger(lineage: Sequence[Proposal]) -> Change | None:
    for proposal in reversed(lineage):
        if proposal.change.trigger:
            return proposal.change
    return None


def _detector(memory: Memory, lineage: Sequence[Proposal], label: str) -> Detector:
    """Return what local rules would look for. `label` is the text that the memory hangs under."""
    if detectors.is_counterexample(memory, label):
        return Detector()
    origin = _first_that_adds(lineage)
    if origin is None:
        return detectors.derive(memory, "", memory.trigger, guard=False, by_command=False)
    change = origin.change
    trigger = change.trigger or memory.trigger
    return detectors.derive(memory, origin.key, trigger, guard=change.guard, by_command=change.is_by_command)


def _level(memory: Memory, hook_change: Change | None) -> EnforcementLevel:
    if hook_change and hook_change.guard:
        return "guard"
    if memory.kind == "note" and not memory.is_tree_fact:
        return "note"
    return "reminder" if hook_change else "instruction"


def _agents_that_see(memory: Memory, project_memory: ProjectMemory, *, has_hooks: bool) -> tuple[str, ...] | None:
    """Return the agents whose sessions can say something of a memory, or None if that is all of them."""
    if not project_memory.store_by_name[memory.store].format.is_preloaded:
        return None  # Any of them may look it up.
    agents = [name for name in AGENTS if project_memory.loads(name, memory)]
    if not agents and has_hooks and memory.kind != "rule":
        return tuple(HOOKS)
    in_use = project_memory.audience.in_use
    if in_use and not set(in_use) & set(agents):
        return ()
    return tuple(agents)


def _with_dates(rule: MeasuredRule, lineage: Sequence[Proposal], dates: Dates) -> MeasuredRule:
    """Return the rule with when agents could first see it, and with the change that put it at its level."""
    origin = _first_that_adds(lineage)
    since = ""
    is_dated = False
    if origin:
        since = origin.change.decided_at
        is_dated = True
    elif rule.watch.is_usable:
        since, is_dated = dates.seen_from(rule.memory)
    rule = replace(rule, since=max(since, rule.memory.dwell_until), dated=is_dated)

    level_change = origin.change if origin else None
    for proposal in lineage:
        if proposal.change.op == "escalate":
            level_change = proposal.change
    if level_change is None:
        return rule
    if level_change.decided_at > rule.since:
        rule = replace(rule, rung_since=level_change.decided_at)
    return replace(rule, change=level_change.id, batch=level_change.batch or level_change.decided_at)
