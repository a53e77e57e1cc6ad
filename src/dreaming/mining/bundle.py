"""Fitting signals and memories into a token budget."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from dreaming.language.redaction import shorten
from dreaming.language.tokens import estimate
from dreaming.records.events import Session, Usage
from dreaming.records.memories import Memory
from dreaming.records.signals import Bundle, Evidence, Feedback, Signal, Totals

# In order of priority: the share of the budget that each kind is sure of, and the quotes kept for one signal.
# What a kind leaves goes to the others, people's own words first.
_SHARES = {
    "memory": (0.15, 0),
    "feedback": (0.04, 0),
    "repeat": (0.22, 4),
    "redirection": (0.22, 1),
    "wrong-guess": (0.06, 8),
    "struggle_arc": (0.02, 2),
    "conclusion": (0.02, 1),
    "abandoned_work": (0.01, 1),
    "rediscovery": (0.01, 2),
    "friction": (0.02, 1),
    "pull_request": (0.01, 0),
    "episode": (0.25, 12),
    "turn": (0.0, 1),
}
_LEFTOVERS = ("wrong-guess", "redirection", "turn", *_SHARES)
_QUOTE = 400
_MEMORY = 2000
_CONTEXT = 100
_COUNTERS = 70  # Tokens kept for the counts, which are known only at the end.

Item = Signal | Memory | Feedback | str


def _cut(item: Evidence, kind: str) -> Evidence:
    """Keep the part of a long message that the signal is about."""
    start = max(0, item.quote.find(item.clause) + len(item.clause) - _QUOTE + 1) if item.clause else 0
    text = shorten(item.quote[item.quote.find(item.clause) if start else 0 :], _QUOTE)
    context = shorten(item.context, _CONTEXT) * (kind not in ("repeat", "turn"))
    # But for an episode, the kind says who spoke.
    return replace(
        item,
        quote=text,
        clause="",
        correction=False,
        domain="",
        context=context,
        typed=item.typed and kind == "episode",
    )


def _trim(signal: Signal) -> Signal:
    """A few quotes, from as many sessions as possible, the shortest first."""
    seen: Counter[str] = Counter()
    ranked: list[tuple[int, int, Evidence]] = []
    for item in sorted(signal.evidence, key=lambda item: (item.message is None, len(item.quote))):
        ranked.append((seen[item.session], len(ranked), item))
        seen[item.session] += 1
    kept = sorted((item for *_, item in sorted(ranked)[: _SHARES[signal.kind][1]]), key=lambda item: item.at)
    return replace(signal, evidence=tuple(_cut(item, signal.kind) for item in kept))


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
    def __init__(self, queues: dict[str, list[Item]], room: int, size: Callable[[Any], int] = _size) -> None:
        self.queues = queues
        self.size = size
        self.room = room
        self.kept: dict[str, list[Item]] = {kind: [] for kind in queues}
        self.quoted: set[str] = set()

    def fill(self, kind: str, allowance: int) -> None:
        left: list[Item] = []
        allowance = min(allowance, self.room)
        for item in self.queues[kind]:
            marks = (
                {evidence.mark + evidence.quote for evidence in item.evidence} if isinstance(item, Signal) else set()
            )
            if kind == "turn" and marks <= self.quoted:
                continue
            if (size := self.size(item)) > allowance:
                left.append(item)
                continue
            allowance -= size
            self.room -= size
            self.kept[kind].append(item)
            self.quoted |= marks
        self.queues[kind] = left

    def pack(self, budget: int, leftovers: Sequence[str]) -> list[Item]:
        for kind, (share, _) in _SHARES.items():
            if share:
                self.fill(kind, int(share * budget))
        for kind in leftovers:
            self.fill(kind, budget)
        return [item for items in self.kept.values() for item in items]


def _queues(signals: Sequence[Signal]) -> dict[str, list[Item]]:
    """Clauses that were grouped alike in two ways are shown once."""
    first: dict[object, Signal] = {}
    for signal in signals:
        first.setdefault(frozenset(signal.evidence) if signal.kind == "repeat" else signal.id, signal)
    return {kind: [_trim(signal) for signal in first.values() if signal.kind == kind] for kind in _SHARES}


def select(signals: Sequence[Signal], budget: int, size: Callable[[Signal], int]) -> tuple[list[Signal], set[str]]:
    """For a model: the signals that fit, trimmed, and the ids of those that do not. Tokens cost money there, so
    tool output keeps to its share."""
    packer = _Packer(_queues(signals), budget, size)
    kept = packer.pack(budget, ("wrong-guess", "redirection", "turn", "repeat", "episode"))
    left = {item.id for items in packer.queues.values() for item in items if isinstance(item, Signal)}
    return [item for item in kept if isinstance(item, Signal)], left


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
    """`brief` is the instructions for an agent, and the schema of its answer."""
    empty = Bundle(*brief, len(sessions), 0, budget, (), (), (), {}, _totals(sessions), (), tuple(warnings))
    queues = _queues(signals)
    queues["memory"], queues["feedback"] = list(_sections(memories)), list(feedback)
    queues["pull_request"] = list(dict.fromkeys(link for session in sessions for link in session.pull_requests))
    packer = _Packer(queues, budget - _size(empty) - _COUNTERS)
    kept = packer.pack(budget, _LEFTOVERS)
    full = replace(
        empty,
        tokens=budget,
        signals=tuple(item for item in kept if isinstance(item, Signal)),
        memories=tuple(item for item in kept if isinstance(item, Memory)),
        feedback=tuple(item for item in kept if isinstance(item, Feedback)),
        pull_requests=tuple(item for item in kept if isinstance(item, str)),
        dropped={kind: len(left) for kind, left in packer.queues.items() if left},
    )
    return replace(full, tokens=_size(full))
