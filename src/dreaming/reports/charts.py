"""Works out the geometry of a bar chart over days.

Positions and widths are in percent of the chart's width, so that its text keeps its size on any
screen.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

from msgspec import Struct

from dreaming.reports.formatting import date_of

_MAX_BARS = 60
_DAYS_IN_A_WEEK = 7
_BAR_SHARE_OF_SLOT = 0.8  # The rest is the gap between two bars.
_MAX_BAR_WIDTH = 6
_LOWEST_TOP = 0.02  # Two cents, so that the middle of a money axis is a whole cent.


class Bar(Struct, frozen=True):
    """The sums over one day, or over some weeks."""

    day: str  # The first day that it covers.
    x: float  # Its left edge.
    whole: float
    part: float  # Drawn over `whole`, in another colour.


class Chart(Struct, frozen=True):
    """All that the template needs to draw a chart."""

    bars: tuple[Bar, ...]
    width: float  # Of one bar.
    top: float  # The value at the top of the vertical axis.
    days: int  # How many days one bar covers.
    first: str  # The day at the left end.
    last: str  # The day at the right end.
    marks: tuple[tuple[float, str], ...]  # Vertical lines, each a position and a label.


def chart(
    values: Iterable[tuple[str, float, float]],
    marks: Iterable[tuple[str, str]],
    *,
    counts: bool = True,
) -> Chart:
    """Return a chart of `values`, each of which is a day, a number and a part of that number.

    Each of `marks` is a time and a label. One with no label draws no line, and only stretches the
    chart to its day. `counts` says that the numbers are whole ones.
    """
    dated_values = [(date.fromisoformat(day), whole, part) for day, whole, part in values if day]
    dated_marks = [(date.fromisoformat(date_of(time)), label) for time, label in marks if time]
    days = [day for day, _, _ in dated_values] + [day for day, _ in dated_marks]
    first_day = min(days)
    last_day = max(days)

    # The chart is cut into equal slots, each with room for one bar.
    days_spanned = (last_day - first_day).days + 1
    days_per_slot = _days_per_slot(days_spanned)
    slot_width = 100 / math.ceil(days_spanned / days_per_slot)
    bar_width = min(_BAR_SHARE_OF_SLOT * slot_width, _MAX_BAR_WIDTH)

    wholes: defaultdict[int, float] = defaultdict(int)
    parts: defaultdict[int, float] = defaultdict(int)
    for day, whole, part in dated_values:
        slot = (day - first_day).days // days_per_slot
        wholes[slot] += whole
        parts[slot] += part

    bars = []
    for slot in sorted(wholes):
        start = first_day + timedelta(days=slot * days_per_slot)
        left_edge = (slot + 0.5) * slot_width - bar_width / 2
        bar = Bar(day=str(start), x=round(left_edge, 2), whole=wholes[slot], part=parts[slot])
        bars.append(bar)

    lines = []
    for day, label in dated_marks:
        if label:
            middle_of_day = ((day - first_day).days + 0.5) / days_per_slot * slot_width
            lines.append((round(middle_of_day, 2), label))

    return Chart(
        bars=tuple(bars),
        width=round(bar_width, 2),
        top=_axis_top(max(wholes.values(), default=0), counts=counts),
        days=days_per_slot,
        first=str(first_day),
        last=str(last_day),
        marks=tuple(lines),
    )


def _days_per_slot(days_spanned: int) -> int:
    """Return one day, or as many whole weeks as it takes to stay within the limit on bars."""
    if days_spanned <= _MAX_BARS:
        return 1
    weeks = math.ceil(days_spanned / _MAX_BARS / _DAYS_IN_A_WEEK)
    return weeks * _DAYS_IN_A_WEEK


def _axis_top(highest: float, *, counts: bool) -> float:
    """Return a round number, no lower than `highest`, whose half is round too."""
    if counts and highest <= 10:
        return max(2, 2 * math.ceil(highest / 2))

    highest = max(highest, _LOWEST_TOP)
    power_of_ten = 10.0 ** math.floor(math.log10(highest))
    for factor in (1, 2, 4, 6, 8):
        if factor * power_of_ten >= highest:
            return factor * power_of_ten
    return 10 * power_of_ten
