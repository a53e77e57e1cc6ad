"""The two requests by which a model or an agent writes checks: for new memories, and to confirm breaches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from dreaming.adherence.check_files import as_toml
from dreaming.measure.breaches import opened
from dreaming.measure.habits import habits_in
from dreaming.measure.observations import Observations
from dreaming.pipeline.checked_rules import reading_digest, readings, rule_book, rule_id
from dreaming.pipeline.env import Env
from dreaming.pipeline.measured_rules import rules_to_measure
from dreaming.records.calls import Request, Stage
from dreaming.records.checks import Check, WrittenRule
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.reflection.llm import prompting
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import fenced, literal
from dreaming.text.redaction import excerpt
from dreaming.text.tokens import cautious

_MAX_MEMORY = 4000  # Characters.
_BREACHES_SHOWN = 6  # For one check.
_LINES_OF_HABITS = {"commands": 120, "edits": 40, "tools": 30, "skills": 20}
_ANSWER_TOKENS = 70  # For one entry, on average. Most are descriptions.
_SHARE_FOR_HABITS = 0.3  # Of a request's room, at most.


class CheckRequest(Struct, frozen=True):
    """A request, with the ids of the entries that it asks about."""

    request: Request
    ids: tuple[str, ...]


class CheckRequests:
    """Lays out what is still to be asked about one project's rules."""

    def __init__(self, env: Env, memory: ProjectMemory, observations: Observations) -> None:
        self._env = env
        self._memory = memory
        self._observations = observations
        self._rules = list(rules_to_measure(env, memory))

    def for_new_memories(self, model: str, *, room: int, max_output: int) -> list[CheckRequest]:
        """Return the requests for the memories that no model has read. A project with no session needs no checks."""
        unread = rule_book(self._env, self._memory, self._rules).unread
        if not unread or not self._observations.timelines.all:
            return []
        entries: dict[str, str] = {}
        for memory in sorted(unread, key=lambda memory: (memory.file, memory.line)):
            entries.setdefault(reading_digest(memory), _memory_entry(memory))
        most_entries = max(1, max_output // _ANSWER_TOKENS)
        return list(self._requests("checks", model, "Entries", entries, room, most_entries))

    def for_confirmation(self, model: str, *, room: int, max_output: int) -> list[CheckRequest]:
        """Return the requests for the checks that have found breaches and are not confirmed, or could not be read."""
        reading_by_digest = readings(self._env, self._memory.project)
        entries = {}
        for measured in self._rules:
            reading = reading_by_digest.pop(reading_digest(measured.memory), None)
            for written in getattr(reading, "rules", ()):
                findings = self._findings(written)
                if findings:
                    check_id = rule_id(measured.memory, written.rule)
                    heading = f"### {check_id}: {literal(written.rule)}\n\nThe memory: {_text_of(measured.memory)}"
                    entries[check_id] = f"{heading}\n\n{findings}\n"
        most_entries = max(1, max_output // (3 * _ANSWER_TOKENS))
        return list(self._requests("confirm", model, "Checks", entries, room, most_entries))

    def _findings(self, written: WrittenRule) -> str:
        """Return a check with a few of its breaches, or with its fault. Return "" if there is nothing to confirm."""
        if written.faulty_check:
            toml, fault = written.faulty_check
            return f"{fenced(toml)}\n\nThis check could not be read: {literal(fault)}"
        if written.check is None or written.is_confirmed:
            return ""
        occasions = self._observations.occasions(written.check)
        breaches = [occasion.breach for occasion in occasions if occasion.result == "broken" and occasion.breach]
        if not breaches:
            return ""
        kept_count = sum(occasion.result == "kept" for occasion in occasions)
        without_heading = as_toml(written.check).split("\n", 2)[2]
        lines = [fenced(without_heading), f"\nKept {kept_count} times, and broken {len(breaches)}. Some breaches:"]
        for breach in _spread(breaches):
            lines += self._breach_lines(breach, written.check)
        return "\n".join(lines)

    def _breach_lines(self, evidence: Evidence, check: Check) -> Iterator[str]:
        breach = opened(evidence, check, self._observations.timelines)
        yield f"- {prompting.day_label(evidence.at)}: {literal(f'{evidence.quote} {evidence.context}'.strip())}"
        if breach.prompt:
            yield f"  The person had typed or approved: {literal(breach.prompt)}"
        for step in breach.steps:
            yield f"    {literal(step)}"

    def _requests(
        self, step: Stage, model: str, title: str, entries: dict[str, str], room: int, most_entries: int
    ) -> Iterator[CheckRequest]:
        if not entries:
            return
        habits = self._habits if cautious(self._habits) <= _SHARE_FOR_HABITS * room else ""
        room -= cautious(prompting.instructions(step) + habits)
        for ids in _batches(entries, room, most_entries):
            section = prompting.section(title, [entries[entry_id] for entry_id in ids])
            yield CheckRequest(prompting.request(step, model, habits, section), tuple(ids))

    @cached_property
    def _habits(self) -> str:
        habits = habits_in(self._observations.timelines)
        titles = {"commands": "Commands run here", "edits": "Files edited", "tools": "Other tools", "skills": "Skills"}
        sections = []
        for field, title in titles.items():
            counter: Counter[str] = getattr(habits, field)
            most_common = counter.most_common(_LINES_OF_HABITS[field])
            sections.append(prompting.section(title, [f"{times} {literal(name)}" for name, times in most_common]))
        return "".join(sections)


def _batches(entries: dict[str, str], room: int, most_entries: int) -> Iterator[list[str]]:
    batch: list[str] = []
    tokens = 0
    for entry_id, entry in entries.items():
        entry_tokens = prompting.line_tokens(entry)
        if batch and (tokens + entry_tokens > room or len(batch) == most_entries):
            yield batch
            batch = []
            tokens = 0
        batch.append(entry_id)
        tokens += entry_tokens
    yield batch


def _memory_entry(memory: Memory) -> str:
    where = excerpt(f"{memory.place}, {memory.title}".strip(", "), _MAX_MEMORY)
    return f"- {reading_digest(memory)} {literal(where)}: {_text_of(memory)}"


def _text_of(memory: Memory) -> str:
    text = f"{memory.summary}\n{memory.text}" if memory.is_tree_fact else memory.text
    return literal(excerpt(text, _MAX_MEMORY))


def _spread(breaches: Sequence[Evidence]) -> list[Evidence]:
    """Return a few breaches from all over the history, and from different sessions where there are enough."""
    one_per_session = list({breach.session: breach for breach in breaches}.values())
    pool = one_per_session if len(one_per_session) >= _BREACHES_SHOWN else list(breaches)
    if len(pool) <= _BREACHES_SHOWN:
        return pool
    return [pool[number * (len(pool) - 1) // (_BREACHES_SHOWN - 1)] for number in range(_BREACHES_SHOWN)]
