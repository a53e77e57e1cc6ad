"""Whether a lesson is already in memory, or contradicts it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from dreaming.files import Draft
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import support
from dreaming.stores.registry import open_store
from dreaming.text.clauses import Clause, parse
from dreaming.text.compare import conflicts, covers, subsumes
from dreaming.text.sentences import markdown_sentences, sentences
from dreaming.text.similarity import ALIKE, Index
from dreaming.text.stance import rivals
from dreaming.text.terms import terms
from dreaming.text.vocabulary import foreign, has


class _Sentence(Struct, frozen=True):
    """One sentence of a memory."""

    memory: Memory
    text: str


class KnownMemories:
    """The memories of a project, ready to be compared with lessons."""

    def __init__(self, memories: Sequence[Memory], least_likeness: float = ALIKE) -> None:
        self._least_likeness = least_likeness  # From which a model's lesson is compared with a sentence.
        # What is always loaded comes before what is only in a note.
        self._memories = sorted(memories, key=lambda memory: memory.kind == "note")
        # By store and id. One id can stand for several, such as a rule that a file has twice.
        self._by_id: defaultdict[tuple[str, str], list[Memory]] = defaultdict(list)
        self._stores_read: set[str] = set()
        self._add_by_id(self._memories)

    def find(self, store: str, memory_id: str) -> Memory | None:
        """Return the memory with this id in this store, or None."""
        memories = self._by_id.get((store, memory_id))
        return memories[0] if memories else None

    def still_has(self, memory: Memory) -> bool:
        """Return whether a memory is still there, and as it was.

        It may be in a store, or at a level, that is not loaded at the project's root. That store is then read.
        """
        if not self.find(memory.store, memory.id) and memory.store not in self._stores_read:
            self._stores_read.add(memory.store)
            self._add_by_id(open_store(memory.store).load(Draft()).memories)
        for current in self._by_id.get((memory.store, memory.id), ()):
            if _is_unchanged(memory, current):
                return True
        return False

    def stating(self, lesson: Lesson) -> Memory | None:
        """Return a memory that says what the lesson says, or None."""
        is_from_a_file = not lesson.terms and not support(lesson.evidence)
        if lesson.author or is_from_a_file:
            return self._subsuming(lesson)
        if not self._memories:
            return None

        wish = parse(lesson.do)
        key_terms = frozenset(term.lstrip("!") for term in lesson.terms)
        for sentence in self._sentences_of_memories_with(key_terms):
            if _covers(sentence, lesson, wish):
                return sentence.memory
        return None

    def contradicting(self, lesson: Lesson) -> Memory | None:
        """Return a memory that gives an order against the lesson, or None."""
        if lesson.type == "project" or not self._memories:
            return None
        wish = parse(lesson.do)
        for sentence in self._sentences_of_memories_with(frozenset(wish.terms) | rivals(wish)):
            clause = parse(sentence.text)
            if clause.mood == "order" and conflicts(lesson.do, clause.text):
                return sentence.memory
        return None

    def _add_by_id(self, memories: Sequence[Memory]) -> None:
        for memory in memories:
            self._by_id[memory.store, memory.id].append(memory)

    def _subsuming(self, lesson: Lesson) -> Memory | None:
        """Return a memory with a sentence that asks all that the lesson does, or None.

        Similarity only nominates, as in the prefilter of ccgm (the `learnings` format). The words decide.
        """
        positions = set()
        for text in (lesson.do, lesson.text):
            for _, position in self._sentence_index.near(text, self._least_likeness):
                positions.add(position)
        for position in sorted(positions):
            sentence = self._all_sentences[position]
            if subsumes(sentence.text, lesson.do, when=lesson.when):
                return sentence.memory
        return None

    def _sentences_of_memories_with(self, wanted_terms: frozenset[str]) -> Iterator[_Sentence]:
        """Yield every sentence of each memory that has any of these terms."""
        for memory, memory_terms in zip(self._memories, self._terms_of_each_memory, strict=True):
            if memory_terms & wanted_terms:
                yield from _sentences_of(memory)

    @cached_property
    def _terms_of_each_memory(self) -> list[frozenset[str]]:
        return [_terms_of(memory) for memory in self._memories]

    @cached_property
    def _all_sentences(self) -> list[_Sentence]:
        all_sentences = []
        for memory in self._memories:
            all_sentences += _sentences_of(memory)
        return all_sentences

    @cached_property
    def _sentence_index(self) -> Index:
        return Index([sentence.text for sentence in self._all_sentences])


def _is_unchanged(old: Memory, current: Memory) -> bool:
    return (
        current.text == old.text
        and current.pinned == old.pinned
        and current.importance == old.importance
        and current.scope == old.scope
    )


def _terms_of(memory: Memory) -> frozenset[str]:
    """Return a memory's terms as English, and also as its own language if that is another."""
    text = f"{memory.title} {memory.summary} {memory.text}"
    memory_terms = set(terms(text))
    language = foreign(text)
    if language:
        memory_terms.update(language.terms(text))
    return frozenset(memory_terms)


def _sentences_of(memory: Memory) -> list[_Sentence]:
    texts = sentences(memory.summary) + markdown_sentences(memory.text)
    return [_Sentence(memory, text) for text in texts]


def _covers(sentence: _Sentence, lesson: Lesson, wish: Clause) -> bool:
    """Return whether a sentence states a lesson of the local rules. `wish` is the lesson's `do`, parsed."""
    clause = parse(sentence.text)
    key_terms = frozenset(lesson.terms)
    if lesson.type == "project":
        # A rule that merely names the missing thing is where the wrong guess came from.
        return key_terms <= set(clause.terms) and has("refusal", clause.text)
    return covers(clause, wish, key_terms=key_terms, heading=sentence.memory.title)
