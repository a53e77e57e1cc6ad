"""One project's signals, memories and lessons, and what an answer does to them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from dreaming.intake.gather import Material
from dreaming.language.redaction import shorten
from dreaming.ledger import audits, changes, lessons
from dreaming.mining.citable import citable
from dreaming.mining.signals import mine_signals
from dreaming.records.answers import Revision, Suggestion
from dreaming.records.events import Project
from dreaming.records.lessons import Aside, Drawn, Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Feedback, Signal
from dreaming.reflection import gates, naming, prompting, rulings, vetting
from dreaming.reflection.recurring import recurring_in
from dreaming.reflection.shelf import Shelf
from dreaming.repository.checkout import Repository
from dreaming.stores import inventory
from dreaming.stores.context import Context
from dreaming.surveying import Inspection, inspect, without_resting
from dreaming.workspace import Workspace


def weighed(
    found: Sequence[Lesson], signals: Sequence[Signal], project: Project
) -> tuple[list[Lesson], dict[str, Aside]]:
    """A model's lessons, held against the repository and the evidence as they are now."""
    repository = Repository(Path(project.root))
    return gates.weigh(found, signals, gates.Checkout(repository.has_path, repository.has_command))


def _other_instructions(context: Context, project: Project) -> list[Memory]:
    """The rules of the repository's other instruction files, less copies of those that a session starts with."""
    root = Path(project.root)
    seen = {memory.text for memory in context.in_view}
    rules = []
    for holding in inventory.holdings(context, root, context.site.claude, Repository(root).files):
        for memory in holding.contents.memories:
            if holding.own and memory.kind == "rule" and memory.text not in seen:
                seen.add(memory.text)
                rules.append(memory)
    return rules


class Desk:
    def __init__(self, space: Workspace, material: Material) -> None:
        self.space = space
        self.project = material.project
        self.settings = space.settings(self.project)
        self.mined = mine_signals(material.sessions, windows=self.settings.episodes)
        self.signals = citable(self.mined)
        context = space.context(self.project)
        self.loaded = context.in_view
        self.elsewhere = _other_instructions(context, self.project)
        self.memories = tuple(dict.fromkeys([*context.memories, *self.elsewhere]))
        self.as_loaded = context.memories  # To tell later whether memory has changed.
        self.name_of = naming.naming(self.memories)
        self.feedback = [item for contents in context.contents for item in contents.feedback]
        looked = audits.findings(space.db, self.project, "judged")
        self.to_deepen = [item for item in self.feedback if item.verdict == "deepen" and item.id not in looked]
        self.proposals = changes.proposals(space.db, self.project)
        self.shelf = Shelf(lessons.shelf(space.db, self.project), self.proposals)
        self.asides: list[Aside] = []

    @cached_property
    def inspection(self) -> Inspection:
        return self.inspect()

    def inspect(self) -> Inspection:
        return without_resting(self.space, self.project, inspect(self.space, self.project, self.mined))

    def lessons_so_far(self) -> list[Feedback]:
        """What became of earlier changes, and then every other lesson that a model has drawn."""
        found = prompting.feedback(self.proposals, self.feedback)
        listed = {item.id for item in found}
        statuses = {proposal.change.id: proposal.change.status for proposal in self.proposals}
        for lesson in self.shelf.everything().values():
            name = self.shelf.name(lesson.key)
            if name not in listed and lesson.ruling and not lesson.withdrawn:
                verdict = prompting.VERDICTS.get(statuses.get(name, ""), "waiting")
                found.append(Feedback(name, verdict, shorten(lesson.text, 300)))
        return found

    def take_lessons(self, numbered: Mapping[int, Suggestion], author: str) -> dict[int, str | None]:
        """Each one's key on the shelf, or None if it was refused. Of near-duplicates, the surest gives the words."""
        keys: dict[int, str | None] = {}
        written = list({Path(memory.file).name for memory in self.memories})
        written.append("\n".join(memory.text for memory in self.memories if memory.kind == "rule"))
        for number, suggestion in sorted(numbered.items(), key=lambda item: -item[1].confidence):
            lesson, aside = vetting.vet(suggestion, self.signals, written, author)
            keys[number] = self._shelve(lesson, suggestion.known or "") if lesson else None
            if aside:
                self.asides.append(aside)
        return keys

    def _shelve(self, lesson: Lesson, known: str) -> str:
        """`known` is the model's name for an earlier lesson or a memory that says the same."""
        earlier = self.shelf.key(known.strip("` "))
        memories = naming.named(known, self.memories) if known and not earlier else []
        if memories:
            section = naming.section_of(known, memories[0], self.memories)
            memory, _ = naming.pinpointed(section, lesson.text, "")
            lesson = replace(lesson, written_in=memory)
            earlier = self.shelf.stated_in(memory)
        return self.shelf.add(lesson, earlier)

    def take_edits(
        self, edits: Sequence[Revision], keys: Mapping[int, str | None], author: str, shown: Sequence[Memory] = ()
    ) -> None:
        """With `shown`, only those memories may be edited."""
        if edits:
            memories = shown or self.memories
            scene = rulings.Scene(self.signals, memories, author, self.space.now, self._dead(), self._applied())
            self.asides += rulings.rule(edits, keys, self.shelf, scene)

    def _dead(self) -> dict[Memory, list[str]]:
        messages = defaultdict(list)
        for issue in self.inspection.issues:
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
        rulings.conclude(keys, self.shelf)

    def save(self) -> None:
        lessons.shelve(self.space.db, self.project, self.shelf.lessons.values())

    def drawn(self, withheld: frozenset[str] = frozenset()) -> Drawn:
        """Every lesson on the shelf is weighed again: the repository and the evidence have moved on."""
        ready = [lesson for key, lesson in self.shelf.lessons.items() if key not in withheld]
        passing, waiting = weighed(ready, self.mined, self.project)
        asides = (*self.asides, *(aside for key, aside in waiting.items() if key in self.shelf.touched))
        recurring = recurring_in(signal for signal in self.mined if signal.kind == "repeat")
        return Drawn(tuple(passing), asides, frozenset(self.shelf.touched), tuple(recurring))
