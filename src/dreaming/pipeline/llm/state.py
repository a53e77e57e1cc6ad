"""One project's signals, memories and lessons, and what an answer does to them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.ledger import changes, findings, lessons
from dreaming.mining.citable import citable_by_id
from dreaming.pipeline.env import Env
from dreaming.pipeline.mine import Mined
from dreaming.pipeline.reflect import weigh
from dreaming.records.answers import SuggestedEdit, SuggestedLesson
from dreaming.records.findings import Diagnosis
from dreaming.records.lessons import Lesson, ReflectionResult, Skipped
from dreaming.records.memories import Memory
from dreaming.records.signals import Feedback
from dreaming.reflection.lesson_set import LessonSet
from dreaming.reflection.llm import memory_names, prompting
from dreaming.reflection.local.recurring import recurring_in
from dreaming.reflection.validate import edit_checks, lesson_checks
from dreaming.repository.checkout import Repository
from dreaming.stores import inventory
from dreaming.stores.project import ProjectMemory
from dreaming.text.redaction import shorten


def _other_instructions(context: ProjectMemory) -> list[Memory]:
    """The rules of the repository's other instruction files, less copies of those that a session starts with."""
    root = context.location.root
    seen = {memory.text for memory in context.in_view}
    rules = []
    for holding in inventory.all_stores(context, Repository(root).files):
        for memory in holding.contents.memories:
            if holding.own and memory.kind == "rule" and memory.text not in seen:
                seen.add(memory.text)
                rules.append(memory)
    return rules


class ReflectionState:
    def __init__(self, env: Env, memory: ProjectMemory, evidence: Mined, diagnoses: Sequence[Diagnosis] = ()) -> None:
        self.env = env
        self.memory = memory
        self.project = memory.project
        self.settings = memory.settings
        self.diagnoses = diagnoses  # What tidying found.
        self.mined = evidence.signals
        self._repeats = evidence.repeats
        self.signals = citable_by_id(self.mined)
        self.loaded = memory.in_view
        self.elsewhere = _other_instructions(memory)
        self.memories = tuple(dict.fromkeys([*memory.memories, *self.elsewhere]))
        self.name_of = memory_names.naming(self.memories)
        self.feedback = [item for contents in memory.contents for item in contents.feedback]
        looked = findings.findings(env.db, self.project, "judged")
        self.to_deepen = [item for item in self.feedback if item.verdict == "deepen" and item.id not in looked]
        self.proposals = changes.proposals(env.db, self.project)
        self.shelf = LessonSet(lessons.read(env.db, self.project), self.proposals)
        self.skipped: list[Skipped] = []

    def lessons_so_far(self) -> list[Feedback]:
        """What became of earlier changes, and then every other lesson that a model has drawn."""
        found = prompting.feedback(self.proposals, self.feedback)
        listed = {item.id for item in found}
        statuses = {proposal.change.id: proposal.change.status for proposal in self.proposals}
        for lesson in self.shelf.everything().values():
            name = self.shelf.name(lesson.key)
            if name not in listed and lesson.action and not lesson.withdrawn:
                verdict = prompting.VERDICTS.get(statuses.get(name, ""), "waiting")
                found.append(Feedback(name, verdict, shorten(lesson.text, 300)))
        return found

    def take_lessons(self, numbered: Mapping[int, SuggestedLesson], author: str) -> dict[int, str | None]:
        """Each one's key on the shelf, or None if it was refused. Of near-duplicates, the surest gives the words."""
        keys: dict[int, str | None] = {}
        written = list({Path(memory.file).name for memory in self.memories})
        written.append("\n".join(memory.text for memory in self.memories if memory.kind == "rule"))
        for number, suggestion in sorted(numbered.items(), key=lambda item: -item[1].confidence):
            lesson, aside = lesson_checks.vet(suggestion, self.signals, written, author)
            keys[number] = self._shelve(lesson, suggestion.known or "") if lesson else None
            if aside:
                self.skipped.append(aside)
        return keys

    def _shelve(self, lesson: Lesson, known: str) -> str:
        """`known` is the model's name for an earlier lesson or a memory that says the same."""
        earlier = self.shelf.key(known.strip("` "))
        memories = memory_names.named(known, self.memories) if known and not earlier else []
        if memories:
            section = memory_names.section_of(known, memories[0], self.memories)
            memory, _ = memory_names.pinpointed(section, lesson.text, "")
            lesson = replace(lesson, written_in=memory)
            earlier = self.shelf.stated_in(memory)
        return self.shelf.add(lesson, earlier)

    def take_edits(
        self, edits: Sequence[SuggestedEdit], keys: Mapping[int, str | None], author: str, shown: Sequence[Memory] = ()
    ) -> None:
        """With `shown`, only those memories may be edited."""
        if edits:
            memories = shown or self.memories
            apart = frozenset(store.name for store in self.memory.stores if store.format.is_for_one_subagent)
            scene = edit_checks.EditContext(
                self.signals, memories, author, self.env.now, self._dead(), self._applied(), apart
            )
            self.skipped += edit_checks.rule(edits, keys, self.shelf, scene)

    def _dead(self) -> dict[Memory, list[str]]:
        messages = defaultdict(list)
        for issue in self.diagnoses:
            if issue.finding.kind in ("dead-path", "dead-command"):
                messages[issue.memories[0]].append(issue.finding.message)
        return messages

    def _applied(self) -> dict[str, Memory]:
        by_name = {(memory.store, memory.id): memory for memory in self.memories}
        written = {}
        for proposal in self.proposals:
            change = proposal.change
            if change.status == "applied" and change.adds and (change.store, change.targets[0]) in by_name:
                written[change.id] = by_name[change.store, change.targets[0]]
        return written

    def conclude(self, keys: Iterable[str | None]) -> None:
        edit_checks.conclude(keys, self.shelf)

    def save(self) -> None:
        lessons.replace_all(self.env.db, self.project, self.shelf.lessons.values())

    def drawn(self, withheld: frozenset[str] = frozenset()) -> ReflectionResult:
        """Every lesson on the shelf is weighed again: the repository and the evidence have moved on."""
        ready = [lesson for key, lesson in self.shelf.lessons.items() if key not in withheld]
        passing, waiting = weigh(ready, self.mined, self.project)
        skipped = (*self.skipped, *(aside for key, aside in waiting.items() if key in self.shelf.touched))
        recurring = recurring_in(self._repeats)
        return ReflectionResult(tuple(passing), skipped, frozenset(self.shelf.touched), tuple(recurring))
