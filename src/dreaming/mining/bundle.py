"""The bundle that `dreaming mine --json` prints: signals and memories, fitted to a token budget."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.mining.citable import QUOTES_OF_A_REPEAT, messages_to_show, sample_quotes
from dreaming.mining.ranking import best_first
from dreaming.records.events import Session, Usage
from dreaming.records.memories import Memory
from dreaming.records.signals import MESSAGES, Bundle, Evidence, Feedback, Signal, Totals
from dreaming.text.redaction import both_ends, last_words, shorten
from dreaming.text.tokens import estimate

_Item = Signal | Memory | Feedback | str  # A string is a link to a pull request.
_ItemType = TypeVar("_ItemType", bound=_Item)


class _Share(Struct, frozen=True):
    """What one kind of item gets in a bundle."""

    of_budget: float  # The part of the budget that it is sure of.
    quotes: int = 0  # How many are kept for one signal.


# In order of priority.
_SHARES = {
    "memory": _Share(of_budget=0.12),
    "feedback": _Share(of_budget=0.04),
    "repeat": _Share(of_budget=0.03, quotes=QUOTES_OF_A_REPEAT),
    "redirection": _Share(of_budget=0.22, quotes=2),
    "wrong-guess": _Share(of_budget=0.06, quotes=8),
    "struggle_arc": _Share(of_budget=0.02, quotes=2),
    "conclusion": _Share(of_budget=0.01, quotes=1),
    "abandoned_work": _Share(of_budget=0.01, quotes=1),
    "rediscovery": _Share(of_budget=0.01, quotes=2),
    "friction": _Share(of_budget=0.01, quotes=1),
    "pull_request": _Share(of_budget=0.01),
    "episode": _Share(of_budget=0.25, quotes=12),
    "turn": _Share(of_budget=0.0, quotes=2),
}
# What the shares leave goes to the kinds in this order: wrong guesses and people's own words first.
_LEFTOVER_ORDER = ("wrong-guess", "redirection", "turn", *_SHARES)

# Limits in characters.
_MAX_QUOTE = 400
_MAX_MEMORY = 2000
_MAX_CONTEXT = 100
_CURT_MESSAGE = 60  # A message this short makes sense only with what it answers.

_TOKENS_FOR_COUNTS = 70  # Set aside for the bundle's own counts, which are known only at the end.


def build_bundle(
    sessions: Sequence[Session],
    signals: Sequence[Signal],
    *,
    memories: Sequence[Memory],
    feedback: Sequence[Feedback],
    brief: tuple[str, dict[str, Any]],
    warnings: Sequence[str],
    budget: int,
) -> Bundle:
    """Return a bundle of as much as fits in `budget` tokens, with counts of what did not fit.

    `signals` must come from `citable`. `brief` is the instructions for an agent, and the schema of
    its answer.
    """
    instructions, answer_schema = brief
    empty = Bundle(
        instructions=instructions,
        answer_schema=answer_schema,
        sessions=len(sessions),
        tokens=0,
        budget=budget,
        signals=(),
        memories=(),
        feedback=(),
        dropped={},
        usage=_total_usage(sessions),
        pull_requests=(),
        warnings=tuple(warnings),
    )

    queues = _signal_queues(signals)
    queues["memory"].extend(_memory_sections(memories))
    queues["feedback"].extend(feedback)
    queues["pull_request"].extend(_pull_requests(sessions))

    packer = _Packer(queues, room=budget - _count_tokens(empty) - _TOKENS_FOR_COUNTS)
    packer.pack(budget)
    full = replace(
        empty,
        tokens=budget,  # A stand-in with enough digits, until the whole has been measured.
        signals=_in_reading_order(packer.packed(Signal)),
        memories=packer.packed(Memory),
        feedback=packer.packed(Feedback),
        pull_requests=packer.packed(str),
        dropped=packer.dropped(),
    )
    return replace(full, tokens=_count_tokens(full))


class _Packer:
    """Takes items from a queue for each kind, best first, for as long as there is room."""

    def __init__(self, queues: dict[str, list[_Item]], room: int) -> None:
        self._queues = queues
        self._room = room  # In tokens.
        self._packed: dict[str, list[_Item]] = {kind: [] for kind in queues}

    def pack(self, budget: int) -> None:
        """Give each kind its share of the budget, and then hand out what is left."""
        for kind, share in _SHARES.items():
            if share.of_budget:
                self._take(kind, allowance=int(share.of_budget * budget))
        for kind in _LEFTOVER_ORDER:
            self._take(kind, allowance=budget)

    def packed(self, item_type: type[_ItemType]) -> tuple[_ItemType, ...]:
        """Return the items of this type that were taken, in order of their kinds' priority."""
        items: list[_ItemType] = []
        for taken in self._packed.values():
            items.extend(item for item in taken if isinstance(item, item_type))
        return tuple(items)

    def dropped(self) -> dict[str, int]:
        """Return how many items did not fit, for each kind that has any."""
        return {kind: len(queue) for kind, queue in self._queues.items() if queue}

    def _take(self, kind: str, allowance: int) -> None:
        """Take what fits in `allowance` tokens. One item that is too large holds up no others."""
        allowance = min(allowance, self._room)
        too_large = []
        for item in self._queues[kind]:
            size = _count_tokens(item)
            if size > allowance:
                too_large.append(item)
                continue
            allowance -= size
            self._room -= size
            self._packed[kind].append(item)
        self._queues[kind] = too_large


def _count_tokens(value: object) -> int:
    """Estimate the tokens of a value as compact JSON, with the comma that follows it in a list."""
    return estimate(msgspec.json.encode(value) + b",")


def _signal_queues(signals: Sequence[Signal]) -> dict[str, list[_Item]]:
    """Return a queue for every kind of item, with the signals trimmed and in theirs, best first."""
    messages = best_first(messages_to_show(signals))
    other_signals = [signal for signal in signals if signal.kind not in MESSAGES]
    queues: dict[str, list[_Item]] = {kind: [] for kind in _SHARES}
    for signal in messages + other_signals:
        queues[signal.kind].append(_trim_signal(signal))
    return queues


def _trim_signal(signal: Signal) -> Signal:
    quotes = sample_quotes(signal.evidence, _SHARES[signal.kind].quotes)
    return replace(signal, evidence=tuple(_trim_quote(item, signal.kind) for item in quotes))


def _trim_quote(item: Evidence, kind: str) -> Evidence:
    """Return a quote cut to its limits, without the fields that a reader has no use for.

    A long message keeps its start and its end, unless that would lose the clause that matters.
    """
    text = both_ends(item.quote, _MAX_QUOTE)
    if item.clause not in text:
        clause_start = max(0, item.quote.find(item.clause))
        text = shorten(item.quote[clause_start:], _MAX_QUOTE)

    if kind == "repeat" or (kind == "turn" and len(text) > _CURT_MESSAGE):
        context = ""
    elif kind == "turn":
        context = last_words(item.context, _MAX_CONTEXT)
    else:
        context = shorten(item.context, _MAX_CONTEXT)

    return replace(
        item,
        quote=text,
        context=context,
        clause="",
        correction=False,
        typed=item.typed and kind == "episode",  # Elsewhere the kind says who spoke.
        domain="",
    )


def _memory_sections(memories: Sequence[Memory]) -> list[Memory]:
    """Return the memories trimmed, with the hand-written rules of each section joined into one.

    One by one, the ids and paths of those rules would cost more than their text.
    """
    sections = []
    for _, group in groupby(memories, key=_section_of):
        members = list(group)
        text = "\n".join(memory.text for memory in members)
        section = replace(
            members[0],
            text=shorten(text, _MAX_MEMORY),
            end=0,
            head=0,
            anchors=False,
            lead="",
            sessions=(),
            projects=(),
            mentions=(),
            trigger=None,
        )
        sections.append(section)
    return sections


def _section_of(memory: Memory) -> tuple[str, str]:
    if memory.kind == "rule":
        return memory.file, memory.title
    return memory.file, memory.id


def _pull_requests(sessions: Sequence[Session]) -> list[str]:
    """Return the sessions' links to pull requests, each once."""
    links: list[str] = []
    for session in sessions:
        links.extend(session.pull_requests)
    return list(dict.fromkeys(links))


def _in_reading_order(signals: Sequence[Signal]) -> tuple[Signal, ...]:
    """Return the typed messages by session and by time, and then the other signals."""
    messages = [signal for signal in signals if signal.kind in MESSAGES]
    messages.sort(key=lambda message: message.evidence[0].at)
    messages_by_session = defaultdict(list)
    for message in messages:
        messages_by_session[message.evidence[0].session].append(message)

    ordered = []
    for session_messages in messages_by_session.values():
        ordered.extend(session_messages)
    ordered.extend(signal for signal in signals if signal.kind not in MESSAGES)
    return tuple(ordered)


def _total_usage(sessions: Sequence[Session]) -> Totals:
    """Return the tokens that the sessions used. A reply that a fork copied counts once."""
    usage_by_reply: dict[str, Usage] = {}
    for session in sessions:
        usage_by_reply.update(session.usage)

    uncached_input = 0
    output = 0
    cache_write = 0
    cache_read = 0
    for usage in usage_by_reply.values():
        uncached_input += usage.input
        output += usage.output
        cache_write += usage.cache_write
        cache_read += usage.cache_read

    all_input = uncached_input + cache_write + cache_read
    return Totals(
        input=uncached_input,
        output=output,
        cache_write=cache_write,
        cache_read=cache_read,
        cache_read_ratio=round(cache_read / max(1, all_input), 4),
    )
