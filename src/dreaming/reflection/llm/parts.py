"""Dividing what a model is to read into requests.

Each has a stretch of the history, and what is needed to judge it: memory, the lessons so far, and older
messages with like words. A request's room, and every size here, is in tokens.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.memories import Memory
from dreaming.records.signals import Feedback, Signal
from dreaming.reflection.llm import prompting, timeline
from dreaming.reflection.llm.prompting import line_tokens
from dreaming.text.display import literal
from dreaming.text.redaction import shorten
from dreaming.text.similarity import Index
from dreaming.text.tokens import cautious

T = TypeVar("T")


class _Allowance(Struct, frozen=True):
    """How much each section beside the new messages may take."""

    memory: float
    earlier_lessons: float
    failures: float
    older_messages: float


# As shares of a request's room. The new messages have the rest.
_SHARES = _Allowance(memory=0.3, earlier_lessons=0.08, failures=0.06, older_messages=0.04)
# After the first reading, a few new sessions should be cheap. So the sections are then cut down to this
# many tokens, of what is nearest to the new messages.
_LATER_LIMITS = _Allowance(memory=4500, earlier_lessons=2000, failures=700, older_messages=1000)
_FEW_NEW_TOKENS = 10_000  # With more in the new messages, those limits grow in proportion.

_HEADING_TOKENS = 100  # For the headings of all sections.
_MAX_MESSAGE_LENGTH = 1200  # Characters.
_MIN_SIMILARITY = 0.25  # Of a message that counts as related.
_OLDER_PER_NEW_MESSAGE = 3


class ReadingList(Struct, frozen=True):
    """What there is to read in one project."""

    messages: Sequence[Signal]  # That no model has read.
    older: Sequence[Signal]  # The other messages.
    failures: Sequence[Signal]  # The most telling first.
    episodes: Sequence[Signal]
    memories: Sequence[Memory]  # That every session loads.
    elsewhere: Sequence[Memory]  # The rules of the repository's other instruction files.
    names: Callable[[Memory], str]  # Gives the name under which a memory is shown.
    earlier: Sequence[Feedback]  # The lessons so far. Those that ask most of a model come first.


class RequestPart(Struct, frozen=True):
    """The prompt of one request."""

    text: str
    signals: tuple[str, ...]  # The ids of the new messages and episodes in it.
    has_all_memory: bool


def split(reading: ReadingList, room: int) -> list[RequestPart]:
    """Return parts of at most `room` tokens that together hold every new message and episode.

    The failures go with the last of the messages.
    """
    room_for_new = _room_for_new_signals(reading, room)
    max_length = _max_message_length(room)
    stretches = timeline.split(reading.messages, room_for_new, max_length)
    if reading.failures and not stretches:
        stretches = [[]]

    episode_groups = _group_episodes(reading.episodes, room_for_new)
    if stretches and len(episode_groups) == 1:  # A few episodes may not need a request of their own.
        episodes = episode_groups[0]
        spare_room = room_for_new - timeline.token_count(stretches[-1], max_length)
        if _that_fit(episodes, prompting.signal_entry, spare_room) == episodes:
            stretches[-1] += episodes
            episode_groups = []

    parts = []
    for number, stretch in enumerate(stretches, 1):
        failures = reading.failures if number == len(stretches) else ()
        title = "Messages"
        if len(stretches) > 1:
            title = f"Messages (part {number} of {len(stretches)})"
        parts.append(_build_part(reading, stretch, room, failures=failures, messages_title=title))
    for episodes in episode_groups:
        parts.append(_build_part(reading, episodes, room))
    return parts


def memory_alone(reading: ReadingList, room: int) -> RequestPart:
    """Return the part for a project with no sessions: its memory, and the lessons so far."""
    return _build_part(reading, (), room)


def related(messages: Sequence[Signal], texts: Sequence[str], most: int) -> list[Signal]:
    """Return the messages that share rare words with these texts: up to `most` for each, the nearest first."""
    if not messages or not texts:
        return []
    index = Index([message.evidence[0].quote for message in messages])
    matches = []
    for text in texts:
        matches += index.near(text, _MIN_SIMILARITY)[:most]
    nearest_first = {}
    for _, position in sorted(matches, reverse=True):
        nearest_first[position] = messages[position]
    return list(nearest_first.values())


# Sharing out the room


def _room_for_new_signals(reading: ReadingList, room: int) -> int:
    all_memory = _memory_tokens([*reading.memories, *reading.elsewhere], reading)
    for_memory = min(_SHARES.memory * room, all_memory)
    for_older_messages = _SHARES.older_messages * room if reading.older else 0
    remaining_share = 1 - _SHARES.earlier_lessons - _SHARES.failures
    return int(room * remaining_share - for_memory - for_older_messages - _HEADING_TOKENS)


def _max_message_length(room: int) -> int:
    """Return the most characters to show of a message. In a small context, the longest must still fit a part."""
    return min(_MAX_MESSAGE_LENGTH, room // 3)


def _allowance(reading: ReadingList, messages: Sequence[Signal], room: int) -> _Allowance:
    """Return the tokens for each section of the part that has these new messages."""
    shares = _Allowance(
        memory=_SHARES.memory * room,
        earlier_lessons=_SHARES.earlier_lessons * room,
        failures=_SHARES.failures * room,
        older_messages=_SHARES.older_messages * room,
    )
    is_first_reading = not reading.older
    if is_first_reading:
        return shares
    growth = max(1, timeline.token_count(messages, _max_message_length(room)) / _FEW_NEW_TOKENS)
    return _Allowance(
        memory=min(shares.memory, growth * _LATER_LIMITS.memory),
        earlier_lessons=min(shares.earlier_lessons, growth * _LATER_LIMITS.earlier_lessons),
        failures=min(shares.failures, growth * _LATER_LIMITS.failures),
        older_messages=min(shares.older_messages, growth * _LATER_LIMITS.older_messages),
    )


def _that_fit(items: Iterable[T], entry_for: Callable[[T], str], room: float) -> list[T]:
    """Return as many items as fit, in their order. One that is too large is passed over."""
    kept = []
    for item in items:
        tokens = line_tokens(entry_for(item))
        if tokens <= room:
            room -= tokens
            kept.append(item)
    return kept


def _group_episodes(episodes: Sequence[Signal], room: int) -> list[list[Signal]]:
    """Return the episodes in groups that each fit the room."""
    remaining = [_cut_to_fit(episode, room) for episode in episodes]
    groups: list[list[Signal]] = []
    while True:
        group = _that_fit(remaining, prompting.signal_entry, room)
        if not group:
            return groups
        groups.append(group)
        grouped_ids = {episode.id for episode in group}
        remaining = [episode for episode in remaining if episode.id not in grouped_ids]


def _cut_to_fit(episode: Signal, room: int) -> Signal:
    """Return an episode less as many of its first turns as it takes to fit the room, with long quotes shortened."""
    while cautious(prompting.signal_entry(episode)) >= room and len(episode.evidence) > 1:
        episode = replace(episode, evidence=episode.evidence[1:])
    turns = [replace(turn, quote=shorten(turn.quote, room // 3)) for turn in episode.evidence]
    return replace(episode, evidence=tuple(turns))


# One part


def _build_part(
    reading: ReadingList,
    new_signals: Sequence[Signal],
    room: int,
    *,
    failures: Sequence[Signal] = (),
    messages_title: str = "Messages",
) -> RequestPart:
    """Return the part that shows these messages and episodes, with what is needed to judge them."""
    messages = []
    episodes = []
    for signal in new_signals:
        if signal.kind == "episode":
            episodes.append(signal)
        else:
            messages.append(signal)
    max_length = _max_message_length(room)
    allowance = _allowance(reading, messages, room)

    failures = _that_fit(failures, prompting.failure_entry, allowance.failures)
    memories = _select_memories(reading.memories, reading, [*new_signals, *failures], allowance.memory)
    room_for_elsewhere = allowance.memory - _memory_tokens(memories, reading)
    elsewhere = _select_memories(reading.elsewhere, reading, new_signals, room_for_elsewhere)
    earlier_lessons = _select_earlier_lessons(reading, new_signals, allowance.earlier_lessons)
    older_messages = _select_older_messages(reading, messages, allowance.older_messages, max_length)

    has_all_memory = len(memories) == len(reading.memories)
    memory_title = "Memory" if has_all_memory else "Memory (in part)"
    sections = [
        prompting.section(memory_title, _memory_lines(memories, reading)),
        prompting.section("Memory that only some sessions load", _memory_lines(elsewhere, reading)),
        prompting.section("Lessons so far", map(prompting.feedback_entry, earlier_lessons)),
        prompting.section("Failures", map(prompting.failure_entry, failures)),
        prompting.section("Older messages with like words", timeline.lines(older_messages, max_length)),
        prompting.section(messages_title, timeline.lines(messages, max_length)),
        prompting.section("Episodes", map(prompting.signal_entry, episodes)),
    ]
    return RequestPart(
        text="".join(sections),
        signals=tuple(signal.id for signal in new_signals),
        has_all_memory=has_all_memory,
    )


def _select_memories(
    memories: Sequence[Memory], reading: ReadingList, signals: Sequence[Signal], room: float
) -> list[Memory]:
    """Return all the memories if they fit, or else those nearest to the signals, in the order of their files."""
    if _memory_tokens(memories, reading) <= room:
        return list(memories)

    def entry_with_heading(memory: Memory) -> str:
        return "\n".join(_memory_lines([memory], reading))

    texts = [f"{memory.title} {memory.summary} {memory.text}" for memory in memories]
    kept = set(_that_fit(_nearest_first(memories, texts, signals), entry_with_heading, room))
    return [memory for memory in memories if memory in kept]


def _select_earlier_lessons(reading: ReadingList, signals: Sequence[Signal], room: float) -> list[Feedback]:
    """Return those that a person asked to have looked into, and then those nearest to the signals."""
    asked_about = []
    others = []
    for item in reading.earlier:
        if item.verdict == "deepen":
            asked_about.append(item)
        else:
            others.append(item)
    nearest = _nearest_first(others, [item.text for item in others], signals)
    return _that_fit(asked_about + nearest, prompting.feedback_entry, room)


def _select_older_messages(
    reading: ReadingList, messages: Sequence[Signal], room: float, max_length: int
) -> list[Signal]:
    """Return older messages with words like those of the new ones.

    Without them, a wish that is put differently every night would never be seen twice.
    """

    def entry_with_heading(message: Signal) -> str:
        return "\n".join(timeline.lines([message], max_length))

    quotes = [message.evidence[0].quote for message in messages]
    return _that_fit(related(reading.older, quotes, _OLDER_PER_NEW_MESSAGE), entry_with_heading, room)


def _nearest_first(items: Sequence[T], texts: Sequence[str], signals: Sequence[Signal]) -> list[T]:
    """Return the items, each of which has one of the texts, by the most that it shares with any of the signals."""
    index = Index(texts)
    best_scores = [0.0] * len(items)
    for signal in signals:
        for score, position in index.near(f"{signal.evidence[0].quote} {signal.subject}", 0):
            best_scores[position] = max(best_scores[position], score)
    positions = sorted(range(len(items)), key=lambda position: -best_scores[position])
    return [items[position] for position in positions]


def _memory_lines(memories: Iterable[Memory], reading: ReadingList) -> Iterator[str]:
    """Yield the entry of each memory. Hand-written rules come under the headings that they have in their file."""
    current_heading = ""
    for memory in memories:
        heading = memory.title if memory.kind == "rule" else ""
        if heading and heading != current_heading:
            yield f"### {literal(heading)}"
        current_heading = heading
        yield prompting.memory_entry(memory, reading.names(memory))


def _memory_tokens(memories: Iterable[Memory], reading: ReadingList) -> int:
    return sum(map(line_tokens, _memory_lines(memories, reading)))
