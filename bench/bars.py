"""Figures that a benchmark holds against a bar, and how they are taken and printed."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple


class Figure(NamedTuple):
    label: str
    value: float
    bar: float
    must_be: Literal["<=", ">="] = "<="

    @property
    def meets_bar(self) -> bool:
        if self.must_be == ">=":
            return self.value >= self.bar
        return self.value <= self.bar

    @property
    def verdict(self) -> str:
        return "ok" if self.meets_bar else "MISSED"


def exit_code(figures: Sequence[Figure]) -> int:
    """Return 1 if a bar is missed, or else 0."""
    if all(figure.meets_bar for figure in figures):
        return 0
    return 1


def medians(timers: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Return the median of each timer, by its name. They take turns, so that a busy moment falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            times[name].append(timer())
    return {name: statistics.median(times[name]) for name in timers}
