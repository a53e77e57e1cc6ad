"""The geometry of a bar chart over days. Widths are in percent, so that its text keeps its size on any screen."""

import math
from collections.abc import Iterable
from datetime import date, timedelta

from msgspec import Struct

_MOST_BARS = 60


class Bar(Struct, frozen=True):
    day: str  # Its first.
    x: float
    whole: float
    part: float


class Chart(Struct, frozen=True):
    bars: tuple[Bar, ...]
    width: float  # Of a bar.
    top: float
    days: int  # In a bar.
    first: str
    last: str
    marks: tuple[tuple[float, str], ...]


def _top(most: float, *, counts: bool) -> float:
    """A round number whose half is round too."""
    if counts and most <= 10:
        return max(2, 2 * math.ceil(most / 2))
    unit = 10.0 ** math.floor(math.log10(max(most, 0.02)))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= max(most, 0.02))


def chart(
    values: Iterable[tuple[str, float, float]], marks: Iterable[tuple[str, str]], *, counts: bool = True
) -> Chart:
    """`values` are each a day, a number and a part of it; `marks` a day and its label, if it has one."""
    dated = [(date.fromisoformat(day), whole, part) for day, whole, part in values if day]
    marked = [(date.fromisoformat(day[:10]), label) for day, label in marks if day]
    known = [day for day, _, _ in dated] + [day for day, _ in marked]
    first, last = min(known), max(known)
    span = (last - first).days + 1
    days = 1 if span <= _MOST_BARS else 7 * math.ceil(span / _MOST_BARS / 7)
    slot, sums = 100 / math.ceil(span / days), dict[int, tuple[float, float]]()
    for day, whole, part in dated:
        so_far = sums.get(at := (day - first).days // days, (0, 0))
        sums[at] = so_far[0] + whole, so_far[1] + part
    width = min(0.8 * slot, 6)
    bars = (
        Bar(str(first + timedelta(at * days)), round((at + 0.5) * slot - width / 2, 2), *pair)
        for at, pair in sorted(sums.items())
    )
    lines = ((round(((day - first).days + 0.5) / days * slot, 2), label) for day, label in marked if label)
    top = _top(max((whole for whole, _ in sums.values()), default=0), counts=counts)
    return Chart(tuple(bars), round(width, 2), top, days, str(first), str(last), tuple(lines))
