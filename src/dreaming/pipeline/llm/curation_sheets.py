"""Laying out the open questions about existing memory as sheets, each of which is one request about one store."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from dreaming.records.contents import Level
from dreaming.records.curation import Curation, Question
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.reflection.llm import memory_names, prompting
from dreaming.reflection.validate.curation_checks import Shown, name_of_level
from dreaming.text.display import fenced, literal
from dreaming.text.redaction import excerpt, redact
from dreaming.text.similarity import Index
from dreaming.text.tokens import cautious

_MAX_QUESTIONS = 40  # On one sheet. With more, a model skims.
_SHARE_FOR_QUESTIONS = 0.75  # Of a sheet's room. The other memories of the store have the rest.
_TOKENS_FOR_A_DESCRIPTOR = 250  # An earlier sheet's answer may bring one, after this sheet has been laid out.
_TOKENS_FOR_HEADINGS = 100
_OTHER_MEMORY_LENGTH = 400  # Characters.
_KINDS_IN_ORDER = ("describe", "review", "pattern", "distil")


class Sheet(Struct, frozen=True):
    """Some questions about one store, with the store's other memories that there is room to show."""

    questions: tuple[Question, ...]
    others: tuple[Memory, ...]

    @property
    def id(self) -> str:
        """A name by which an agent says which sheet it is answering."""
        return short_id(self.store, *(question.id for question in self.questions))

    @property
    def store(self) -> str:
        """The store that it is about."""
        return self.questions[0].store


class Layout:
    """Divides one project's open questions into sheets, and words each sheet."""

    def __init__(self, memories: Sequence[Memory], diagnoses: Sequence[Diagnosis]) -> None:
        """Take the memories that may be shown, and what tidying has found in them."""
        self._memories_by_store = defaultdict(list)
        for memory in memories:
            self._memories_by_store[memory.store].append(memory)
        self._names = {}
        for store_memories in self._memories_by_store.values():
            name_of = memory_names.naming(store_memories)
            for memory in store_memories:
                name = name_of(memory)
                # Two entries of one log can have one slug.
                self._names[memory] = f"{name}#{memory.id}:{memory.line}" if name != memory.place else name
        self._hints = defaultdict(list)
        for diagnosis in diagnoses:
            if diagnosis.memories and not diagnosis.fix and diagnosis.finding.kind != "pattern":
                self._hints[diagnosis.memories[0]].append(diagnosis.finding.message)

    def sheets(self, questions: Sequence[Question], room: int) -> tuple[list[Sheet], int]:
        """Return sheets of at most `room` tokens each, and how many questions are too long for any."""
        questions_by_store = defaultdict(list)
        for question in sorted(questions, key=lambda question: _KINDS_IN_ORDER.index(question.kind)):
            questions_by_store[question.store].append(question)

        sheets = []
        too_long = 0
        for store_questions in questions_by_store.values():
            fitting = [question for question in store_questions if self._tokens([question]) <= room]
            too_long += len(store_questions) - len(fitting)
            for group in self._groups(fitting, _SHARE_FOR_QUESTIONS * room):
                sheets.append(Sheet(tuple(group), self._others(group, room - self._tokens(group))))
        return sheets, too_long

    def text(self, sheet: Sheet, curation: Curation) -> str:
        """Return a sheet's sections. A level is shown with any descriptor that a model has since given it."""
        by_kind = defaultdict(list)
        for question in sheet.questions:
            by_kind[question.kind].append(self._question_entry(question))
        sections = [
            prompting.section("Levels", _level_entries(sheet.questions, _new_descriptors(curation))),
            prompting.section("To review", by_kind["review"]),
            prompting.section("Other memories, in brief", map(self._brief_entry, sheet.others)),
            prompting.section("Patterns", by_kind["pattern"]),
            prompting.section("Critical facts", by_kind["distil"]),
        ]
        return "".join(sections)

    def shown(self, sheet: Sheet) -> Shown:
        """Return what an answer to a sheet may refer to."""
        memories = list(sheet.others)
        for question in sheet.questions:
            memories += question.memories
        return Shown(sheet.questions, {redact(self._names[memory]): memory for memory in memories})

    # Dividing

    def _groups(self, questions: Sequence[Question], room: float) -> list[list[Question]]:
        groups: list[list[Question]] = []
        for question in questions:
            if groups and len(groups[-1]) < _MAX_QUESTIONS and self._tokens([*groups[-1], question]) <= room:
                groups[-1].append(question)
            else:
                groups.append([question])
        return groups

    def _tokens(self, questions: Sequence[Question]) -> int:
        """Return the most that some questions take on one sheet, where they share the entries of their levels."""
        tokens = _TOKENS_FOR_HEADINGS
        for question in questions:
            tokens += prompting.line_tokens(self._question_entry(question))
        for entry in _level_entries(questions, {}):
            tokens += max(_TOKENS_FOR_A_DESCRIPTOR, cautious(entry))
        return tokens

    def _others(self, questions: Sequence[Question], room: int) -> tuple[Memory, ...]:
        """Return the store's other notes that fit, the nearest first. Any of them may be a copy of one under review."""
        reviewed = [question.memories[0] for question in questions if question.kind == "review"]
        if not any(memory.kind == "note" for memory in reviewed):
            return ()
        others = []
        for memory in self._memories_by_store[questions[0].store]:
            if memory.kind == "note" and memory not in reviewed:
                others.append(memory)

        kept = []
        for memory in nearest_first(others, [_words_of(memory) for memory in reviewed]):
            room -= prompting.line_tokens(self._brief_entry(memory))
            if room < 0:
                break
            kept.append(memory)
        return tuple(kept)

    # Wording

    def _question_entry(self, question: Question) -> str:
        lines = []
        if question.kind == "review":
            memory = question.memories[0]
            lines.append(self._whole_entry(memory))
            if question.top:
                lines.append(f"  kept at: {literal(name_of_level(_folder_of(memory, question), question.top))}")
            lines += _code_lines([*question.notes, *self._hints[memory]])
        elif question.kind == "pattern":
            lines.append(f"### {literal(redact(question.notes[0]))}")
            lines += map(self._whole_entry, question.memories)
        elif question.kind == "distil":
            facts = [f"- {literal(memory.text)}" for memory in question.memories if memory.kind != "note"]
            lines.append(f"The list may have {question.words} words, with one for each dash. It now has:")
            lines += facts or ["nothing"]
            lines.append("\nThe most important entries:")
            lines += [self._brief_entry(memory) for memory in question.memories if memory.kind == "note"]
        return "\n".join(lines)

    def _whole_entry(self, memory: Memory) -> str:
        return prompting.memory_entry(memory, self._names[memory], whole=True)

    def _brief_entry(self, memory: Memory) -> str:
        text = memory.summary if memory.is_tree_fact else memory.text
        return f"- {literal(redact(self._names[memory]))}: {literal(excerpt(text, _OTHER_MEMORY_LENGTH))}"


def nearest_first(memories: Sequence[Memory], texts: Sequence[str]) -> list[Memory]:
    """Return the memories, by the most that each shares with any of the texts."""
    index = Index([_words_of(memory) for memory in memories])
    best_scores = [0.0] * len(memories)
    for text in texts:
        for score, position in index.near(text, 0):
            best_scores[position] = max(best_scores[position], score)
    positions = sorted(range(len(memories)), key=lambda position: -best_scores[position])
    return [memories[position] for position in positions]


def _words_of(memory: Memory) -> str:
    return f"{memory.title} {memory.summary} {memory.text}"


def _folder_of(memory: Memory, question: Question) -> str:
    """Return the folder of the level that holds a memory which is under review."""
    if memory.is_tree_fact:
        return memory.scope
    for level in question.levels:
        if level.store == memory.store:
            return level.folder
    return question.top


def _code_lines(notes: Sequence[str]) -> list[str]:
    return [f"  code: {literal(redact(note))}" for note in notes]


def _new_descriptors(curation: Curation) -> dict[tuple[str, str], str]:
    """Return each descriptor that a model has written, by its level's folder and the descriptor that it replaces."""
    descriptors = {}
    for judgement in curation.judgements.values():
        edit = judgement.edit("describe")
        if edit:
            descriptors[edit.level, judgement.state] = edit.text
    return descriptors


def _level_entries(questions: Sequence[Question], new_descriptors: Mapping[tuple[str, str], str]) -> list[str]:
    """Return an entry for each level that any of the questions needs, from the top down."""
    levels: dict[str, Level] = {}
    to_describe = {}
    for question in questions:
        for level in question.levels:
            levels[name_of_level(level.folder, question.top)] = level
        if question.kind == "describe":
            to_describe[question.levels[0].folder] = question

    entries = []
    for name in sorted(levels):
        level = levels[name]
        descriptor = level.descriptor or ""
        lines = [f"### {literal(redact(name))}"]
        if level.folder in to_describe:
            lines[0] += " (to describe)"
            lines += _code_lines(to_describe[level.folder].notes)
        else:
            descriptor = new_descriptors.get((level.folder, descriptor), descriptor)
        lines.append(fenced(descriptor) if descriptor else "It has no descriptor.")
        entries.append("\n".join(lines))
    return entries
