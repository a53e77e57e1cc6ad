"""The reduce step: new lessons, held against each other and against the memories and lessons that are near them."""

from collections.abc import Iterator, Sequence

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

_NEAR, _ALIKE = 0.05, 0.15
_EACH = 3  # Memories for a lesson, and earlier changes.
_MORE = 10_000  # Tokens of other memories, where there is room: words miss what is the same in meaning.
_MORE_EACH = 200  # And for each lesson, so that a few new ones are cheap.
_LATER = 2  # Messages since a lesson was last asked for that are shown with it.
_ANSWER = 120  # Tokens that the edit for one lesson may take.
_TITLES = ("Memories", "Lessons so far", "New lessons")


class Reducer:
    def __init__(self, state: ReflectionState, offer: OpenedModel) -> None:
        self._offer = offer
        messages = messages_to_show(list(state.signals.values()))
        self._objections = [message for message in messages if has("refusal", message.evidence[0].quote)]
        self._later: dict[str, list[Evidence]] = {}
        self.room = offer.room - RETRY_ROOM - count_tokens(self._request([], [], headings=True))
        memories = sorted([*state.loaded, *state.elsewhere], key=lambda memory: memory.kind == "rule")
        self._rules = {position for position, memory in enumerate(memories) if memory.kind == "rule"}
        earlier = state.lessons_so_far()
        # Entries are lines of the prompt, each with the number of its section.
        self._entries = [(0, prompting.memory_entry(memory, state.name_of(memory))) for memory in memories]
        self._entries += [(1, prompting.feedback_entry(item)) for item in earlier]
        texts = [f"{memory.title} {memory.summary} {memory.text}" for memory in memories]
        self._index = Index(texts + [item.text for item in earlier])

    def _entry(self, number: int, lesson: Lesson) -> str:
        """With later objections on its subject: the model that drew it may not have read that far."""
        if lesson.key not in self._later:
            since = [message for message in self._objections if message.evidence[0].at > lesson.evidence[-1].at]
            near = parts.related(since, [lesson.text], _LATER)
            self._later[lesson.key] = [citing.narrowed(message.evidence[0], lesson.text) for message in near]
        return prompting.lesson_entry(number, lesson, self._later[lesson.key])

    def _request(self, lessons: Sequence[Lesson], shown: Sequence[int], *, headings: bool = False) -> Request:
        lines: list[list[str]] = [["-"] * headings for _ in _TITLES]
        for section, line in (self._entries[position] for position in sorted(shown)):
            lines[section].append(line)
        lines[2] += (self._entry(number, lesson) for number, lesson in enumerate(lessons, 1))
        return prompting.request("reduce", self._offer.name, *map(prompting.section, _TITLES, lines))

    def near(self, lesson: Lesson) -> list[int]:
        found = [position for _, position in self._index.near(f"{lesson.title} {lesson.text}", _NEAR)]
        return [
            at for section in (0, 1) for at in [each for each in found if self._entries[each][0] == section][:_EACH]
        ]

    def may_revise(self, lesson: Lesson) -> bool:
        """Whether it is near something that a ruling could change, which a hand-written rule is not."""
        return not self._rules.issuperset(self.near(lesson))

    def _filled(self, shown: list[int], wanted: Sequence[int], room: int) -> list[int]:
        more = []
        for position in wanted:
            if position not in shown and (cost := cautious(self._entries[position][1]) + 1) <= room:
                room -= cost
                more.append(position)
        return shown + more

    def _used(self, lessons: Sequence[Lesson], shown: Sequence[int]) -> int:
        lines = [*(self._entry(100, each) for each in lessons), *(self._entries[at][1] for at in shown)]
        return sum(cautious(line) + 1 for line in lines)

    def request(self, lessons: Sequence[Lesson], shown: list[int]) -> Request:
        rest = sorted(range(len(self._entries)), key=lambda position: -self._entries[position][0])
        more = min(_MORE, _MORE_EACH * len(lessons), self.room - self._used(lessons, shown))
        return self._request(lessons, self._filled(shown, rest, more))

    def batches(self, lessons: Sequence[Lesson]) -> Iterator[tuple[list[Lesson], Request]]:
        """Like lessons go together, so that the model can call them one."""
        index, order = Index([each.text for each in lessons]), dict[int, None]()
        for position, lesson in enumerate(lessons):
            if position not in order:
                order |= dict.fromkeys([position, *(near for _, near in index.near(lesson.text, _ALIKE))])
        batch: list[Lesson] = []
        shown: list[int] = []
        for lesson in (lessons[position] for position in order):
            near = self.near(lesson)
            full = (len(batch) + 1) * _ANSWER > self._offer.profile.max_output
            if batch and (full or self._used([*batch, lesson], list({*shown, *near})) > self.room):
                yield batch, self.request(batch, shown)
                batch, shown = [], []
            batch.append(lesson)
            shown = self._filled(shown, near, self.room - self._used(batch, shown))
        if batch:
            yield batch, self.request(batch, shown)

    @property
    def has_nothing(self) -> bool:
        return not self._entries


def unruled(state: ReflectionState) -> list[Lesson]:
    return [lesson for lesson in state.shelf.lessons.values() if lesson.action is None]


def carry_out(state: ReflectionState, client: ModelClient, *, seen_together: bool) -> frozenset[str]:
    """Returns the keys of the lessons that must wait for this step, because it failed and they touch on memory."""
    lessons, offer = unruled(state), client.offers.get("reduce")
    reducer = Reducer(state, offer) if offer and lessons else None
    if not reducer or (reducer.has_nothing and (seen_together or len(lessons) == 1)):
        state.conclude(lesson.key for lesson in lessons)
        with transaction(state.env.db):
            state.save()
        return frozenset()
    for batch, request in reducer.batches(lessons):
        if (answer := client.ask(request, state.memory)) is not None:
            state.take_edits(answer.edits, dict(enumerate((each.key for each in batch), 1)), request.model)
            state.conclude(lesson.key for lesson in batch)
            with transaction(state.env.db):
                state.save()
    return frozenset(lesson.key for lesson in unruled(state) if reducer.may_revise(lesson))
