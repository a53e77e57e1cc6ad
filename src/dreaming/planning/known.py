"""Whether a lesson is already in memory, contradicts it, or has been proposed before."""

from collections.abc import Sequence
from functools import cached_property

from dreaming.files import Draft
from dreaming.records.changes import REFUSED, Proposal
from dreaming.records.lessons import Lesson, split_situation
from dreaming.records.memories import Memory
from dreaming.records.signals import mostly_shared, support
from dreaming.stores.registry import open_store
from dreaming.text.clauses import Clause, parse
from dreaming.text.compare import conflicts, covers, subsumes
from dreaming.text.sentences import markdown_sentences, sentences
from dreaming.text.similarity import ALIKE, Index
from dreaming.text.stance import rivals
from dreaming.text.terms import terms
from dreaming.text.vocabulary import foreign, has


class KnownMemories:
    """The memories of a project, ready to be compared with lessons."""

    def __init__(self, memories: Sequence[Memory]) -> None:
        # What is always loaded comes before what is only in a note.
        self._memories = sorted(memories, key=lambda memory: memory.kind == "note")
        self._stores: dict[str, dict[str, list[Memory]]] = {}
        self._read: set[str] = set()
        self._index(self._memories)

    def _index(self, memories: Sequence[Memory]) -> None:
        for memory in memories:
            self._stores.setdefault(memory.store, {}).setdefault(memory.id, []).append(memory)

    @cached_property
    def _terms(self) -> list[frozenset[str]]:
        texts = (f"{each.title} {each.summary} {each.text}" for each in self._memories)
        return [frozenset((*terms(text), *(tongue.terms(text) if (tongue := foreign(text)) else ()))) for text in texts]

    def find(self, store: str, name: str) -> Memory | None:
        return next(iter(self._stores.get(store, {}).get(name, ())), None)

    def still_has(self, memory: Memory) -> bool:
        """Also in a store, or at a level, that is not loaded at the project's root."""
        if not self.find(memory.store, memory.id) and memory.store not in self._read:
            self._read.add(memory.store)
            self._index(open_store(memory.store).load(Draft()).memories)
        return any(
            (each.text, each.pinned, each.importance, each.scope)
            == (memory.text, memory.pinned, memory.importance, memory.scope)
            for each in self._stores.get(memory.store, {}).get(memory.id, ())
        )

    @cached_property
    def _indexed(self) -> tuple[list[tuple[Memory, str]], Index]:
        found = [(each, text) for each in self._memories for text in _statements(each)]
        return found, Index([text for _, text in found])

    def _restating(self, lesson: Lesson) -> Memory | None:
        """ccgm's prefilter. Its score nominates, and the words decide."""
        statements, index = self._indexed
        near = sorted({position for text in (lesson.do, lesson.text) for _, position in index.near(text, ALIKE)})
        return next(
            (statements[at][0] for at in near if subsumes(statements[at][1], lesson.do, when=lesson.when)), None
        )

    def _mentioning(self, wanted: frozenset[str]) -> list[tuple[Memory, Clause]]:
        return [
            (memory, parse(statement))
            for memory, found in zip(self._memories, self._terms, strict=True)
            if found & wanted
            for statement in _statements(memory)
        ]

    def stating(self, lesson: Lesson) -> Memory | None:
        if lesson.author or (not lesson.terms and not support(lesson.evidence)):
            return self._restating(lesson)
        if not self._memories:
            return None
        wish = parse(lesson.do)
        candidates = self._mentioning(frozenset(term.lstrip("!") for term in lesson.terms))
        return next((memory for memory, statement in candidates if _covers(memory, statement, lesson, wish)), None)

    def contradicting(self, lesson: Lesson) -> Memory | None:
        if lesson.type == "project" or not self._memories:
            return None
        wish = parse(lesson.do)
        candidates = self._mentioning(frozenset(wish.terms) | rivals(wish))
        return next(
            (memory for memory, said in candidates if said.mood == "order" and conflicts(lesson.do, said.text)), None
        )


def _statements(memory: Memory) -> list[str]:
    return [*sentences(memory.summary), *markdown_sentences(memory.text)]


def _covers(memory: Memory, statement: Clause, lesson: Lesson, wish: Clause) -> bool:
    needed = frozenset(lesson.terms)
    if lesson.type == "project":
        # A rule that merely names the missing thing is where the wrong guess came from.
        return needed <= set(statement.terms) and has("refusal", statement.text)
    return covers(statement, wish, key_terms=needed, heading=memory.title)


def same_lesson(proposal: Proposal, lesson: Lesson) -> bool:
    """By subject or by evidence, never by wording alone, so that no rewording brings a rejected lesson back."""
    return proposal.key == lesson.key or mostly_shared(proposal.change.evidence, lesson.evidence)


def refused_in_these_words(proposal: Proposal, lesson: Lesson) -> bool:
    """Whether a person turned down the same lesson when it stood on other messages."""
    change = proposal.change
    if change.status not in REFUSED or change.op != "add" or not lesson.do:
        return False
    when, do = split_situation(change.text)
    return subsumes(change.text, lesson.do, when=lesson.when) and subsumes(lesson.text, do, when=when)
