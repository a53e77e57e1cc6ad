"""The bundle, which is `mine` as JSON: signals and memories, fitted into a token budget."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

import msgspec
from msgspec.structs import replace

from dreaming.mining.citable import QUOTES_OF_A_REPEAT, messages_to_show, spread
from dreaming.records.events import Session, Usage
from dreaming.records.memories import Memory
from dreaming.records.signals import MESSAGES, Bundle, Evidence, Feedback, Signal, Totals
from dreaming.text.clauses import Clause, clauses, is_standing
from dreaming.text.redaction import both_ends, last_words, shorten
from dreaming.text.terms import specific
from dreaming.text.tokens import estimate
from dreaming.text.vocabulary import has

# In order of priority: the share of the budget that each kind is sure of, and the quotes kept for one signal.
# What a kind leaves goes to the others, people's own words first.
_SHARES = {
    "memory": (0.12, 0),
    "feedback": (0.04, 0),
    "repeat": (0.03, QUOTES_OF_A_REPEAT),
    "redirection": (0.22, 2),
    "wrong-guess": (0.06, 8),
    "struggle_arc": (0.02, 2),
    "conclusion": (0.01, 1),
    "abandoned_work": (0.01, 1),
    "rediscovery": (0.01, 2),
    "friction": (0.01, 1),
    "pull_request": (0.01, 0),
    "episode": (0.25, 12),
    "turn": (0.0, 2),
}
_LEFTOVERS = ("wrong-guess", "redirection", "turn", *_SHARES)
_QUOTE = 400
_MEMORY = 2000
_CONTEXT = 100
_BRIEF = 160  # Characters. A longer message has to promise more to earn its tokens.
_CURT = 60  # A message this short needs what it answers.
_COUNTERS = 70  # Tokens kept for the counts, which are known only at the end.

Item = Signal | Memory | Feedback | str


def _cut(item: Evidence, kind: str) -> Evidence:
    """With the part of a long message that the signal is about, or else its start and end."""
    text = both_ends(item.quote, _QUOTE)
    if item.clause not in text:
        text = shorten(item.quote[max(0, item.quote.find(item.clause)) :], _QUOTE)
    context = last_words(item.context, _CONTEXT) if kind == "turn" else shorten(item.context, _CONTEXT)
    if kind == "repeat" or (kind == "turn" and len(text) > _CURT):
        context = ""
    typed = item.typed and kind == "episode"  # Elsewhere the kind says who spoke.
    return replace(item, quote=text, clause="", correction=False, domain="", context=context, typed=typed)


def _trim(signal: Signal) -> Signal:
    quotes = spread(signal.evidence, _SHARES[signal.kind][1])
    return replace(signal, evidence=tuple(_cut(item, signal.kind) for item in quotes))


def _word_pairs(clause: Clause) -> set[tuple[str, str]]:
    return {pair for pair in pairwise(clause.terms) if specific(pair)}


def _best_first(messages: Sequence[Signal]) -> list[Signal]:
    """For when not all fit: short messages that read like a rule, or whose words come back in other sessions."""
    sessions: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for message in messages:
        for clause in clauses(message.evidence[0].quote):
            for pair in _word_pairs(clause):
                sessions[pair].update(item.fork_of or item.session for item in message.evidence)

    def promise(clause: Clause) -> float:
        comes_back = any(len(sessions[pair]) > 1 for pair in _word_pairs(clause))
        signs = [has("manner", clause.text), clause.mood != "statement", bool(specific(clause.terms)), comes_back]
        return 3 * is_standing(clause) + sum(signs)

    def worth(message: Signal) -> float:
        text = message.evidence[0].quote
        return max(map(promise, clauses(text)), default=0) / math.sqrt(max(1, len(text) / _BRIEF))

    return sorted(messages, key=worth, reverse=True)


def _sections(memories: Sequence[Memory]) -> Iterator[Memory]:
    """Hand-written rules go in a section at a time: one by one, their ids and paths would cost more than their text."""
    for _, group in groupby(memories, lambda each: (each.file, each.title if each.kind == "rule" else each.id)):
        first, *rest = group
        yield replace(
            first,
            end=0,
            head=0,
            anchors=False,
            lead="",
            sessions=(),
            projects=(),
            mentions=(),
            trigger=None,
            text=shorten("\n".join(each.text for each in (first, *rest)), _MEMORY),
        )


def _size(value: object) -> int:
    return estimate(msgspec.json.encode(value) + b",")


class _Packer:
    def __init__(self, queues: dict[str, list[Item]], room: int) -> None:
        self.queues = queues
        self.room = room
        self.kept: dict[str, list[Item]] = {kind: [] for kind in queues}

    def fill(self, kind: str, allowance: int) -> None:
        left: list[Item] = []
        allowance = min(allowance, self.room)
        for item in self.queues[kind]:
            if (size := _size(item)) > allowance:
                left.append(item)
                continue
            allowance -= size
            self.room -= size
            self.kept[kind].append(item)
        self.queues[kind] = left

    def pack(self, budget: int) -> list[Item]:
        for kind, (share, _) in _SHARES.items():
            if share:
                self.fill(kind, int(share * budget))
        for kind in _LEFTOVERS:
            self.fill(kind, budget)
        return [item for items in self.kept.values() for item in items]


def _queues(signals: Sequence[Signal]) -> dict[str, list[Item]]:
    queues: dict[str, list[Item]] = {kind: [] for kind in _SHARES}
    others = [signal for signal in signals if signal.kind not in MESSAGES]
    for signal in [*_best_first(messages_to_show(signals)), *others]:
        queues[signal.kind].append(_trim(signal))
    return queues


def _in_reading_order(signals: Sequence[Signal]) -> tuple[Signal, ...]:
    """The messages first, by session and by time."""
    messages = sorted((signal for signal in signals if signal.kind in MESSAGES), key=lambda each: each.evidence[0].at)
    by_session = defaultdict(list)
    for message in messages:
        by_session[message.evidence[0].session].append(message)
    in_order = [message for session in by_session.values() for message in session]
    return (*in_order, *(signal for signal in signals if signal.kind not in MESSAGES))


def _totals(sessions: Sequence[Session]) -> Totals:
    replies: dict[str, Usage] = {reply: used for session in sessions for reply, used in session.usage.items()}
    fresh, output, written, read = (
        sum(getattr(used, name) for used in replies.values()) for name in Usage.__struct_fields__
    )
    return Totals(fresh, output, written, read, round(read / max(1, fresh + written + read), 4))


def bundle(
    sessions: Sequence[Session],
    signals: Sequence[Signal],
    memories: Sequence[Memory],
    feedback: Sequence[Feedback],
    brief: tuple[str, dict[str, Any]],
    warnings: Sequence[str],
    budget: int,
) -> Bundle:
    """`signals` are the citable ones. `brief` is the instructions for an agent, and the schema of its answer."""
    empty = Bundle(*brief, len(sessions), 0, budget, (), (), (), {}, _totals(sessions), (), tuple(warnings))
    queues = _queues(signals)
    queues["memory"], queues["feedback"] = list(_sections(memories)), list(feedback)
    queues["pull_request"] = list(dict.fromkeys(link for session in sessions for link in session.pull_requests))
    packer = _Packer(queues, budget - _size(empty) - _COUNTERS)
    kept = packer.pack(budget)
    full = replace(
        empty,
        tokens=budget,
        signals=_in_reading_order([item for item in kept if isinstance(item, Signal)]),
        memories=tuple(item for item in kept if isinstance(item, Memory)),
        feedback=tuple(item for item in kept if isinstance(item, Feedback)),
        pull_requests=tuple(item for item in kept if isinstance(item, str)),
        dropped={kind: len(left) for kind, left in packer.queues.items() if left},
    )
    return replace(full, tokens=_size(full))
