"""One project's signals, memories and lessons, and what an answer does to them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.ledger import changes, findings, lessons
from dreaming.mining.citable import citable_by_id
from dreaming.mining.signals.episodes import conversations
from dreaming.pipeline.env import Env
from dreaming.pipeline.mine import Mined
from dreaming.pipeline.missing import without_swept
from dreaming.pipeline.reflect import weigh
from dreaming.pipeline.tidy import learns_strategies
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


class ReflectionState:
    """What a model or an agent is shown of a project, and the lessons that its answers have left."""

    def __init__(self, env: Env, memory: ProjectMemory, evidence: Mined, diagnoses: Sequence[Diagnosis] = ()) -> None:
        self.env = env
        self.memory = memory
        self.project = memory.project
        self.settings = memory.settings
        self.diagnoses = diagnoses  # What tidying found.
        self.mined = evidence.signals
        self._repeats = evidence.repeats
        self.signals = citable_by_id(self.mined)
        self.conversations = conversations(self.mined) if learns_strategies(env, memory) else []
        if not env.settings.episodes:  # They were mined only to give the conversations.
            self.signals = {key: signal for key, signal in self.signals.items() if signal.kind != "episode"}
        self.citable = dict(self.signals)  # With each step of the conversations.
        for conversation in self.conversations:
            self.citable.update({step.id: step for step in conversation})
        self.loaded = memory.in_view
        self.elsewhere = _other_instructions(memory)
        self.memories = tuple(dict.fromkeys([*memory.memories, *self.elsewhere]))
        self.name_of = memory_names.naming(self.memories)
        self.feedback = memory.feedback
        judged = findings.findings(env.db, self.project, "judged")
        self.to_deepen = [item for item in self.feedback if item.verdict == "deepen" and item.id not in judged]
        self.proposals = changes.proposals(env.db, self.project)
        self.lesson_set = LessonSet(lessons.read(env.db, self.project), self.proposals)
        self.skipped: list[Skipped] = []

    def lessons_so_far(self) -> list[Feedback]:
        """Return what became of earlier changes, and then every other lesson that a model has drawn."""
        standing = without_swept(self.env, self.proposals, self.project)
        entries = prompting.feedback(standing, self.feedback)
        listed = {entry.id for entry in entries}
        statuses = {proposal.change.id: proposal.change.status for proposal in standing}
        for lesson in self.lesson_set.everything().values():
            name = self.lesson_set.name(lesson.key)
            if name not in listed and lesson.action and not lesson.withdrawn:
                verdict = prompting.VERDICTS.get(statuses.get(name, ""), "waiting")
                entries.append(Feedback(name, verdict, shorten(lesson.text, 300)))
        return entries

    def take_lessons(self, numbered: Mapping[int, SuggestedLesson], author: str) -> dict[int, str | None]:
        """Check and add each lesson. Return the key of each by its number, or None for one that was refused."""
        keys: dict[int, str | None] = {}
        written = list({Path(memory.file).name for memory in self.memories})
        written.append("\n".join(memory.text for memory in self.memories if memory.kind == "rule"))
        # Of near-duplicates, the surest comes first and gives the words.
        for number, suggestion in sorted(numbered.items(), key=lambda item: -item[1].confidence):
            lesson, skipped = lesson_checks.check_lesson(
                suggestion, self.citable, written, author, self.settings.friction_threshold
            )
            keys[number] = self._add_lesson(lesson, suggestion.known or "") if lesson else None
            if skipped:
                self.skipped.append(skipped)
        return keys

    def _add_lesson(self, lesson: Lesson, known: str) -> str:
        """Add a lesson and return its key. `known` is the model's name for a lesson or memory that says the same."""
        earlier = self.lesson_set.key(known.strip("` "))
        memories = memory_names.memories_named(known, self.memories) if known and not earlier else []
        if memories:
            section = memory_names.section_of(known, memories[0], self.memories)
            memory, _ = memory_names.pinpointed(section, lesson.text, "")
            lesson = replace(lesson, written_in=memory)
            earlier = self.lesson_set.stated_in(memory)
        return self.lesson_set.add(lesson, earlier)

    def take_edits(
        self, edits: Sequence[SuggestedEdit], keys: Mapping[int, str | None], author: str, shown: Sequence[Memory] = ()
    ) -> None:
        """Check each edit, and give its lessons their action. With `shown`, only those memories may be edited."""
        if not edits:
            return
        context = edit_checks.EditContext(
            signals=self.citable,
            memories=shown or self.memories,
            author=author,
            now=self.env.now,
            findings=self._dead_references(),
            applied=self._memories_by_change(),
            subagent_stores=frozenset(store.name for store in self.memory.stores if store.format.is_for_one_subagent),
        )
        self.skipped += edit_checks.apply_edits(edits, keys, self.lesson_set, context)

    def conclude(self, keys: Iterable[str | None]) -> None:
        """Settle each of these lessons that no edit has: it is known where a model saw it written, or else new."""
        edit_checks.settle_lessons(keys, self.lesson_set)

    def save(self) -> None:
        """Write the lessons to the ledger. Call it inside a transaction."""
        lessons.replace_all(self.env.db, self.project, self.lesson_set.lessons.values())

    def result(self, withheld: frozenset[str] = frozenset()) -> ReflectionResult:
        """Return the lessons that hold today. Old ones are weighed again, since the repository has moved on."""
        ready = [lesson for key, lesson in self.lesson_set.lessons.items() if key not in withheld]
        passing, waiting = weigh(ready, self.mined, self.project)
        newly_waiting = [skipped for key, skipped in waiting.items() if key in self.lesson_set.touched]
        return ReflectionResult(
            lessons=tuple(passing),
            skipped=(*self.skipped, *newly_waiting),
            touched=frozenset(self.lesson_set.touched),
            recurring=tuple(recurring_in(self._repeats)),
        )

    def _dead_references(self) -> dict[Memory, list[str]]:
        """Return the messages of the findings that a memory names a path or a command that is gone."""
        messages = defaultdict(list)
        for diagnosis in self.diagnoses:
            if diagnosis.finding.kind in ("dead-path", "dead-command"):
                messages[diagnosis.memories[0]].append(diagnosis.finding.message)
        return messages

    def _memories_by_change(self) -> dict[str, Memory]:
        """Return the memory that each applied change wrote, by the change's id."""
        by_name = {(memory.store, memory.id): memory for memory in self.memories}
        written = {}
        for proposal in self.proposals:
            change = proposal.change
            if change.status == "applied" and change.adds and (change.store, change.targets[0]) in by_name:
                written[change.id] = by_name[change.store, change.targets[0]]
        return written


def _other_instructions(project_memory: ProjectMemory) -> list[Memory]:
    """Return the rules of the repository's other instruction files, less copies of those that a session starts with."""
    repository = Repository(project_memory.location.root)
    seen_texts = {memory.text for memory in project_memory.in_view}
    rules = []
    for store in inventory.all_stores(project_memory, repository.files):
        for memory in store.contents.memories:
            if store.own and memory.kind == "rule" and memory.text not in seen_texts:
                seen_texts.add(memory.text)
                rules.append(memory)
    return rules
