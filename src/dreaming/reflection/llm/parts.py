"""Dividing what a model is to read into requests. Each has a stretch of the history, and what is needed to judge it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.memories import Memory
from dreaming.records.signals import Feedback, Signal
from dreaming.reflection.llm import prompting, timeline
from dreaming.text.display import literal
from dreaming.text.redaction import shorten
from dreaming.text.similarity import Index
from dreaming.text.tokens import cautious

T = TypeVar("T")

# The most that each takes of a request's room. The new messages have the rest.
_MEMORY, _EARLIER, _FAILURES, _ECHOES = 0.3, 0.08, 0.06, 0.04
# After the first reading, a few new sessions should be cheap. So these are cut down to what is near the new messages.
_LATER_MEMORY, _LATER_EARLIER, _LATER_FAILURES, _LATER_ECHOES = 4500, 2000, 700, 1000  # Tokens.
_RELATED = 0.25
_ECHOES_EACH = 3
_HEADINGS = 100  # Tokens.


class ReadingList(Struct, frozen=True):
    """What there is to read in one project."""

    messages: Sequence[Signal]  # That no model has read.
    older: Sequence[Signal]  # The other messages.
    failures: Sequence[Signal]  # The most telling first.
    episodes: Sequence[Signal]
    memories: Sequence[Memory]  # That every session loads.
    elsewhere: Sequence[Memory]  # The rules of the repository's other instruction files.
    names: Callable[[Memory], str]
    earlier: Sequence[Feedback]  # The lessons so far. Those that ask most of a model come first.


class RequestPart(Struct, frozen=True):
    text: str
    signals: tuple[str, ...]  # The ids of the new messages and episodes in it.
    has_all_memory: bool


def _fitting(items: Iterable[T], entry: Callable[[T], str], room: float) -> list[T]:
    """As many as fit, in their order."""
    kept = []
    for item in items:
        cost = cautious(entry(item)) + 1
        if cost <= room:
            room -= cost
            kept.append(item)
    return kept


def _nearest_first(items: Sequence[T], texts: Sequence[str], messages: Sequence[Signal]) -> list[T]:
    """By the most that each one's text shares with any of the messages."""
    index = Index(texts)
    best = [0.0] * len(items)
    for message in messages:
        for score, position in index.near(f"{message.evidence[0].quote} {message.subject}", 0):
            best[position] = max(best[position], score)
    return [items[position] for position in sorted(range(len(items)), key=lambda position: -best[position])]


def _memory_lines(memories: Iterable[Memory], names: Callable[[Memory], str]) -> Iterator[str]:
    heading = None
    for memory in memories:
        if memory.kind == "rule" and memory.title and memory.title != heading:
            yield f"### {literal(memory.title)}"
        heading = memory.title if memory.kind == "rule" else None
        yield prompting.memory_entry(memory, names(memory))


def _memory_size(memories: Iterable[Memory], names: Callable[[Memory], str]) -> int:
    return sum(cautious(line) + 1 for line in _memory_lines(memories, names))


def _memories(memories: Sequence[Memory], history: ReadingList, signals: Sequence[Signal], room: float) -> list[Memory]:
    """All of them, or else those nearest to the signals, in the order of their files."""
    if _memory_size(memories, history.names) <= room:
        return list(memories)
    ranked = _nearest_first(
        memories, [f"{memory.title} {memory.summary} {memory.text}" for memory in memories], signals
    )
    kept = set(_fitting(ranked, lambda memory: "\n".join(_memory_lines([memory], history.names)), room))
    return [memory for memory in memories if memory in kept]


def _earlier(history: ReadingList, messages: Sequence[Signal], room: float) -> list[Feedback]:
    asked = [item for item in history.earlier if item.verdict == "deepen"]
    rest = [item for item in history.earlier if item.verdict != "deepen"]
    return _fitting(
        asked + _nearest_first(rest, [item.text for item in rest], messages), prompting.feedback_entry, room
    )


def related(messages: Sequence[Signal], texts: Sequence[str], most: int) -> list[Signal]:
    """The messages that share rare words with these texts: up to `most` for each, the nearest of all first."""
    if not messages or not texts:
        return []
    index = Index([message.evidence[0].quote for message in messages])
    near = sorted((found for text in texts for found in index.near(text, _RELATED)[:most]), reverse=True)
    return [messages[position] for position in dict.fromkeys(position for _, position in near)]


def _echoes(history: ReadingList, messages: Sequence[Signal], room: float, longest: int) -> list[Signal]:
    """Older messages that go along, or a wish that is put differently every night would never be seen twice."""
    near = related(history.older, [message.evidence[0].quote for message in messages], _ECHOES_EACH)
    return _fitting(near, lambda message: "\n".join(timeline.lines([message], longest)), room)


def _episode_parts(episodes: Sequence[Signal], room: int) -> Iterator[list[Signal]]:
    """One that is too long for a part loses its first turns, and is then shortened."""
    left = []
    for episode in episodes:
        while cautious(prompting.signal_entry(episode)) >= room and len(episode.evidence) > 1:
            episode = replace(episode, evidence=episode.evidence[1:])
        quotes = tuple(replace(item, quote=shorten(item.quote, room // 3)) for item in episode.evidence)
        left.append(replace(episode, evidence=quotes))
    while part := _fitting(left, prompting.signal_entry, room):
        yield part
        taken = {episode.id for episode in part}
        left = [episode for episode in left if episode.id not in taken]


def _part(
    history: ReadingList, new: Sequence[Signal], failures: Sequence[Signal], room: int, place: str
) -> RequestPart:
    messages = [signal for signal in new if signal.kind != "episode"]
    episodes = [signal for signal in new if signal.kind == "episode"]
    longest = _longest(room)
    shares = [share * room for share in (_MEMORY, _EARLIER, _FAILURES, _ECHOES)]
    if history.older:
        growth = max(1, timeline.size(messages, longest) / 10_000)
        limits = (_LATER_MEMORY, _LATER_EARLIER, _LATER_FAILURES, _LATER_ECHOES)
        shares = [min(share, growth * limit) for share, limit in zip(shares, limits, strict=True)]
    for_memory, for_earlier, for_failures, for_echoes = shares
    failures = _fitting(failures, prompting.failure_entry, for_failures)
    memories = _memories(history.memories, history, [*new, *failures], for_memory)
    elsewhere = _memories(history.elsewhere, history, new, for_memory - _memory_size(memories, history.names))
    has_all_memory = len(memories) == len(history.memories)
    echoes = _echoes(history, messages, for_echoes, longest)
    sections = [
        prompting.section("Memory" if has_all_memory else "Memory (in part)", _memory_lines(memories, history.names)),
        prompting.section("Memory that only some sessions load", _memory_lines(elsewhere, history.names)),
        prompting.section("Lessons so far", map(prompting.feedback_entry, _earlier(history, new, for_earlier))),
        prompting.section("Failures", map(prompting.failure_entry, failures)),
        prompting.section("Older messages with like words", timeline.lines(echoes, longest)),
        prompting.section(f"Messages{place}", timeline.lines(messages, longest)),
        prompting.section("Episodes", map(prompting.signal_entry, episodes)),
    ]
    return RequestPart("".join(sections), tuple(signal.id for signal in new), has_all_memory)


def _longest(room: int) -> int:
    """Characters of one message. In a small context, the longest must still fit a part."""
    return min(timeline.LONGEST, room // 3)


def split(history: ReadingList, room: int) -> list[RequestPart]:
    """Parts of at most `room` tokens that together hold every new message. The failures go with the last of those."""
    for_memory = min(_MEMORY * room, _memory_size([*history.memories, *history.elsewhere], history.names))
    for_echoes = _ECHOES * room if history.older else 0
    for_new = int(room * (1 - _EARLIER - _FAILURES) - for_memory - for_echoes - _HEADINGS)
    stretches = timeline.split(history.messages, for_new, _longest(room))
    if history.failures and not stretches:
        stretches = [[]]
    episodes = list(_episode_parts(history.episodes, for_new))
    if stretches and len(episodes) == 1:
        spare = for_new - timeline.size(stretches[-1], _longest(room))
        if _fitting(episodes[0], prompting.signal_entry, spare) == episodes[0]:
            stretches[-1] += episodes.pop()
    parts = []
    for number, stretch in enumerate(stretches, 1):
        failures = history.failures if number == len(stretches) else ()
        place = f" (part {number} of {len(stretches)})" if len(stretches) > 1 else ""
        parts.append(_part(history, stretch, failures, room, place))
    return parts + [_part(history, some, (), room, "") for some in episodes]


def memory_alone(history: ReadingList, room: int) -> RequestPart:
    """For a project with no sessions."""
    return _part(history, (), (), room, "")
