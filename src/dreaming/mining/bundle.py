"""Fitting signals and memories into a token budget."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec
from msgspec.structs import replace

from dreaming.language.redaction import shorten
from dreaming.language.tokens import estimate
from dreaming.records.events import Session, Usage
from dreaming.records.memories import Memory
from dreaming.records.signals import Bundle, Evidence, Signal, Totals

# In order of priority: the share of the budget that each kind is sure of, and the quotes kept for one signal.
# What a kind leaves goes to the others, people's own words first.
_SHARES = {
    "memory": (0.15, 0),
    "repeat": (0.22, 4),
    "redirection": (0.22, 1),
    "wrong-guess": (0.06, 8),
    "struggle_arc": (0.02, 2),
    "conclusion": (0.02, 1),
    "abandoned_work": (0.01, 1),
    "rediscovery": (0.01, 2),
    "friction": (0.02, 1),
    "pull_request": (0.01, 0),
    "turn": (0.0, 1),
}
_LEFTOVERS = ("wrong-guess", "redirection", "turn", *_SHARES)
_QUOTE = 400
_MEMORY = 2000
_CONTEXT = 100
_COUNTERS = 70  # Tokens kept for the counts, which are known only at the end.

Item = Signal | Memory | str


def _cut(item: Evidence, *, context: bool) -> Evidence:
    """Keep the part of a long message that the signal is about."""
    start = max(0, item.quote.find(item.clause) + len(item.clause) - _QUOTE + 1) if item.clause else 0
    text = shorten(item.quote[item.quote.find(item.clause) if start else 0 :], _QUOTE)
    return replace(item, quote=text, clause="", correction=False, context=shorten(item.context, _CONTEXT) * context)


def _trim(signal: Signal) -> Signal:
    """A few quotes, from as many sessions as possible, the shortest first."""
    seen: Counter[str] = Counter()
    ranked: list[tuple[int, int, Evidence]] = []
    for item in sorted(signal.evidence, key=lambda item: (item.message is None, len(item.quote))):
        ranked.append((seen[item.session], len(ranked), item))
        seen[item.session] += 1
    kept = sorted((item for *_, item in sorted(ranked)[: _SHARES[signal.kind][1]]), key=lambda item: item.at)
    return replace(signal, evidence=tuple(_cut(item, context=signal.kind not in ("repeat", "turn")) for item in kept))


def _sections(memories: Sequence[Memory]) -> Iterator[Memory]:
    """Hand-written rules go in a section at a time: one by one, their ids and paths would cost more than their text."""
    for _, group in groupby(memories, lambda each: (each.file, each.title if each.kind == "rule" else each.id)):
        first, *rest = group
        yield replace(first, text=shorten("\n".join(each.text for each in (first, *rest)), _MEMORY))


def _size(value: object) -> int:
    return estimate(msgspec.json.encode(value) + b",")


class _Packer:
    def __init__(self, queues: dict[str, list[Item]], room: int) -> None:
        self.queues = queues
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
            if (size := _size(item)) > allowance:
                left.append(item)
                continue
            allowance -= size
            self.room -= size
            self.kept[kind].append(item)
            self.quoted |= marks
        self.queues[kind] = left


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
    warnings: Sequence[str],
    budget: int,
) -> Bundle:
    empty = Bundle(len(sessions), 0, budget, (), (), {}, _totals(sessions), (), tuple(warnings))
    queues: dict[str, list[Item]] = {
        kind: [_trim(signal) for signal in signals if signal.kind == kind] for kind in _SHARES
    }
    queues["memory"] = list(_sections(memories))
    queues["pull_request"] = list(dict.fromkeys(link for session in sessions for link in session.pull_requests))
    packer = _Packer(queues, budget - _size(empty) - _COUNTERS)
    for kind, (share, _) in _SHARES.items():
        if share:
            packer.fill(kind, int(share * budget))
    for kind in _LEFTOVERS:
        packer.fill(kind, budget)
    kept = [item for items in packer.kept.values() for item in items]
    full = replace(
        empty,
        tokens=budget,
        signals=tuple(item for item in kept if isinstance(item, Signal)),
        memories=tuple(item for item in kept if isinstance(item, Memory)),
        pull_requests=tuple(item for item in kept if isinstance(item, str)),
        dropped={kind: len(left) for kind, left in packer.queues.items() if left},
    )
    return replace(full, tokens=_size(full))
