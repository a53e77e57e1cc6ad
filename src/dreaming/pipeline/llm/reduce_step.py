"""The reduce step: new lessons, held against each other and against the memories and lessons that are near them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from dreaming.ledger.database import transaction
from dreaming.mining.citable import messages_to_show
from dreaming.models.registry import OpenedModel, count_tokens
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.records.calls import Request
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Evidence
from dreaming.reflection.llm import parts, prompting
from dreaming.reflection.validate import citing
from dreaming.text.similarity import Index
from dreaming.text.tokens import cautious
from dreaming.text.vocabulary import has

_NEAR = 0.05  # The similarity at which a memory is shown with a lesson.
_ALIKE = 0.15  # And at which two lessons go into one request.
_NEAR_PER_LESSON = 3  # Memories, and as many earlier lessons.
# Tokens of further memories, where there is room, since words miss what is the same in meaning.
_MOST_FURTHER_TOKENS = 10_000
_FURTHER_TOKENS_PER_LESSON = 200  # So that a few new lessons are cheap.
_LATER_OBJECTIONS = 2  # Messages since a lesson was last asked for that are shown with it.
_ANSWER_TOKENS = 120  # For the edit of one lesson.
_WIDEST_NUMBER = 100  # Stands for a lesson's number while its entry is measured.


class _Entry(Struct, frozen=True):
    """A line of the prompt that new lessons are held against."""

    text: str
    kind: Literal["note", "rule", "earlier lesson"]  # A rule is hand-written.


def carry_out(state: ReflectionState, client: ModelClient, *, seen_together: bool) -> frozenset[str]:
    """Have the model decide on each new lesson. Return the keys of those that it failed on and that must wait."""
    lessons = undecided(state)
    model = client.models.get("reduce")
    reducer = Reducer(state, model) if model and lessons else None
    if reducer is None or (reducer.has_nothing and (seen_together or len(lessons) == 1)):
        _conclude_and_save(state, lessons)
        return frozenset()
    for batch, request in reducer.batches(lessons):
        answer = client.ask(request, state.memory)
        if answer is not None:
            keys = {number: lesson.key for number, lesson in enumerate(batch, 1)}
            state.take_edits(answer.edits, keys, request.model)
            _conclude_and_save(state, batch)
    return frozenset(lesson.key for lesson in undecided(state) if reducer.may_revise(lesson))


def undecided(state: ReflectionState) -> list[Lesson]:
    """Return the lessons that have no action yet."""
    return [lesson for lesson in state.lesson_set.lessons.values() if lesson.action is None]


def _conclude_and_save(state: ReflectionState, lessons: Sequence[Lesson]) -> None:
    state.conclude(lesson.key for lesson in lessons)
    with transaction(state.env.db):
        state.save()


class Reducer:
    """Builds the requests of the reduce step. Entries are referred to by their position."""

    def __init__(self, state: ReflectionState, model: OpenedModel) -> None:
        self._model = model
        messages = messages_to_show(list(state.signals.values()))
        self._objections = [message for message in messages if has("refusal", message.evidence[0].quote)]
        self._objections_by_lesson: dict[str, list[Evidence]] = {}
        self.room = model.room - RETRY_ROOM - count_tokens(self._request_with(["-"], ["-"], ["-"]))

        self._entries: list[_Entry] = []
        searched_texts = []
        for memory in sorted([*state.loaded, *state.elsewhere], key=lambda memory: memory.kind == "rule"):
            text = prompting.memory_entry(memory, state.name_of(memory))
            self._entries.append(_Entry(text, "rule" if memory.kind == "rule" else "note"))
            searched_texts.append(f"{memory.title} {memory.summary} {memory.text}")
        for feedback in state.lessons_so_far():
            self._entries.append(_Entry(prompting.feedback_entry(feedback), "earlier lesson"))
            searched_texts.append(feedback.text)
        self._index = Index(searched_texts)

    @property
    def has_nothing(self) -> bool:
        """Whether there is no memory and no earlier lesson to hold new lessons against."""
        return not self._entries

    def may_revise(self, lesson: Lesson) -> bool:
        """Return whether it is near something that the model could change, which a hand-written rule is not."""
        return any(self._entries[position].kind != "rule" for position in self._nearest(lesson))

    def batches(self, lessons: Sequence[Lesson]) -> Iterator[tuple[list[Lesson], Request]]:
        """Yield as many lessons as fit in one request, with that request, until all have had a place."""
        batch: list[Lesson] = []
        shown: list[int] = []
        for lesson in _alike_together(lessons):
            nearest = self._nearest(lesson)
            is_answer_too_long = (len(batch) + 1) * _ANSWER_TOKENS > self._model.profile.max_output
            is_request_too_long = self._tokens([*batch, lesson], {*shown, *nearest}) > self.room
            if batch and (is_answer_too_long or is_request_too_long):
                yield batch, self.request(batch, shown)
                batch = []
                shown = []
            batch.append(lesson)
            shown = self._with_what_fits(shown, nearest, room=self.room - self._tokens(batch, shown))
        if batch:
            yield batch, self.request(batch, shown)

    def request(self, lessons: Sequence[Lesson], shown: list[int]) -> Request:
        """Return the request for these lessons, with the `shown` entries and a few more, earlier lessons first."""
        memories, earlier = self._split_by_section(range(len(self._entries)))
        room_left = self.room - self._tokens(lessons, shown)
        room = min(_MOST_FURTHER_TOKENS, _FURTHER_TOKENS_PER_LESSON * len(lessons), room_left)
        positions = self._with_what_fits(shown, earlier + memories, room)

        memories, earlier = self._split_by_section(sorted(positions))
        return self._request_with(
            memory_lines=[self._entries[position].text for position in memories],
            earlier_lines=[self._entries[position].text for position in earlier],
            lesson_lines=[self._lesson_entry(number, lesson) for number, lesson in enumerate(lessons, 1)],
        )

    def _request_with(self, memory_lines: list[str], earlier_lines: list[str], lesson_lines: list[str]) -> Request:
        return prompting.request(
            "reduce",
            self._model.name,
            prompting.section("Memories", memory_lines),
            prompting.section("Lessons so far", earlier_lines),
            prompting.section("New lessons", lesson_lines),
        )

    def _lesson_entry(self, number: int, lesson: Lesson) -> str:
        """Return a lesson's entry, with later objections on its subject: the map step may not have read that far."""
        if lesson.key not in self._objections_by_lesson:
            later = [message for message in self._objections if message.evidence[0].at > lesson.evidence[-1].at]
            related = parts.related(later, [lesson.text], _LATER_OBJECTIONS)
            quotes = [citing.narrowed(message.evidence[0], lesson.text) for message in related]
            self._objections_by_lesson[lesson.key] = quotes
        return prompting.lesson_entry(number, lesson, self._objections_by_lesson[lesson.key])

    def _nearest(self, lesson: Lesson) -> list[int]:
        """Return the few memories, and the few earlier lessons, whose words are most like the lesson's."""
        near = self._index.near(f"{lesson.title} {lesson.text}", _NEAR)
        memories, earlier = self._split_by_section(position for _, position in near)
        return memories[:_NEAR_PER_LESSON] + earlier[:_NEAR_PER_LESSON]

    def _split_by_section(self, positions: Iterable[int]) -> tuple[list[int], list[int]]:
        """Return those that are memories, and those that are earlier lessons."""
        memories = []
        earlier = []
        for position in positions:
            if self._entries[position].kind == "earlier lesson":
                earlier.append(position)
            else:
                memories.append(position)
        return memories, earlier

    def _with_what_fits(self, shown: list[int], wanted: Sequence[int], room: int) -> list[int]:
        added = []
        for position in wanted:
            if position in shown:
                continue
            tokens = _line_tokens(self._entries[position].text)
            if tokens <= room:
                room -= tokens
                added.append(position)
        return shown + added

    def _tokens(self, lessons: Sequence[Lesson], shown: Iterable[int]) -> int:
        lines = [self._lesson_entry(_WIDEST_NUMBER, lesson) for lesson in lessons]
        lines += [self._entries[position].text for position in shown]
        return sum(map(_line_tokens, lines))


def _line_tokens(line: str) -> int:
    return cautious(line) + 1


def _alike_together(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Return the lessons with like ones side by side, so that the model can call them one."""
    index = Index([lesson.text for lesson in lessons])
    ordered: dict[int, Lesson] = {}
    for position, lesson in enumerate(lessons):
        if position in ordered:
            continue
        ordered[position] = lesson
        for _, alike in index.near(lesson.text, _ALIKE):
            ordered.setdefault(alike, lessons[alike])
    return list(ordered.values())
