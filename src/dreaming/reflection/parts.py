"""Splitting evidence into parts that each fit a model's context."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreaming.language.redaction import shorten
from dreaming.language.similarity import Index
from dreaming.language.tokens import cautious
from dreaming.records.signals import Signal
from dreaming.reflection.prompting import signal_entry

RELATED = 0.25


def wording(signal: Signal) -> str:
    return " ".join(item.quote for item in signal.evidence)


def _size(signal: Signal) -> int:
    return cautious(signal_entry(signal) + "\n")


def _fitted(signal: Signal, room: int) -> Signal:
    """With fewer quotes, and then a shorter one, if it would not fit a part by itself."""
    while _size(signal) > room and len(signal.evidence) > 1:
        signal = replace(signal, evidence=signal.evidence[1:])
    if _size(signal) <= room:
        return signal
    item = replace(signal.evidence[0], quote=shorten(signal.evidence[0].quote, room // 3), context="")
    return replace(signal, subject="", worked="", evidence=(item,))


def _groups(signals: Sequence[Signal]) -> Iterator[list[Signal]]:
    """Each signal with those that share its rarer words: a model can see repetition only inside one part."""
    index, left = Index([wording(signal) for signal in signals]), set(range(len(signals)))
    for first, signal in enumerate(signals):
        if first in left:
            left.remove(first)
            near = [position for _, position in index.near(wording(signal), RELATED) if position in left]
            left.difference_update(near)
            yield [signal, *(signals[position] for position in near)]


def split(signals: Sequence[Signal], room: int) -> list[list[Signal]]:
    """A group is divided only if no part could hold it."""
    parts: list[list[Signal]] = []
    used: list[int] = []
    for group in _groups([_fitted(signal, room) for signal in signals]):
        for piece in [group] if sum(map(_size, group)) <= room else [[signal] for signal in group]:
            size = sum(map(_size, piece))
            start = 0 if len(piece) == len(group) else max(0, len(parts) - 1)
            place = next((at for at in range(start, len(parts)) if used[at] + size <= room), len(parts))
            if place == len(parts):
                parts.append([])
                used.append(0)
            parts[place] += piece
            used[place] += size
    return parts
