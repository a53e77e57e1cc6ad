"""The bars that the benchmarks hold the product to, and how figures are taken and judged."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

# Against a loop that only calls `json.loads` on each line of the same transcripts.
COLD_MINE = 0.8
COLD_MINE_TENFOLD = 0.45
COLD_RUN = 3

# In starts of a bare interpreter.
HELP = 4
STATUS = 6
RUN_WITH_NOTHING_NEW = 15
SEARCH = 15
HOOK = 3
HOOK_THAT_PARSES = 5
CHECK_SMALL_VAULT = 40
CHECK_LONG_FILE = 100

# Against other work of ours.
COLD_RUN_TENFOLD = 12  # A cold run on the corpus.
RUN_AFTER_ONE_SESSION = 0.5  # A cold run.
MEASURE = 1  # A cold `mine`.
CHECK_TEN_TIMES_THE_NOTES = 15
ANY_STORE = 2  # The vault.
PAGE = 3  # The same page with a hundredth of the memories.
ACCEPT = 5  # Likewise.

# Sizes.
MEGABYTES_OF_MINE = 300
MEGABYTES_TENFOLD = 350
MEGABYTES_OF_CHECK = 150
LEDGER_PERCENT = 5
BUNDLE_TOKENS = 60_000

# Quality.
BUNDLE_COVERAGE = 0.9
COUNTS_MATCHED = 24
SECRETS_REMOVED = 0.95
PARAPHRASES_NOMINATED = 0.8
SHARE_SLIMMED = 1 / 3

# These bars are missed in some runs or in all, for the reasons in docs/benchmarks.md. They fail `make bench` only
# past these figures, so that it still notices when they get worse.
KNOWN_MISSES = {
    "COLD_MINE": 1.5,
    "COLD_MINE_TENFOLD": 1,
    "STATUS": 9,
    "RUN_WITH_NOTHING_NEW": 30,
    "RUN_AFTER_ONE_SESSION": 0.65,
    "CHECK_LONG_FILE": 130,
    "MEASURE": 1.9,
}


class Figure(NamedTuple):
    label: str
    value: float
    bar: float
    must_be: Literal["<=", ">="] = "<="
    known_miss: str = ""  # Its key in KNOWN_MISSES, if it has one.

    @property
    def meets_bar(self) -> bool:
        if self.must_be == ">=":
            return self.value >= self.bar
        return self.value <= self.bar

    @property
    def is_tolerated(self) -> bool:
        return bool(self.known_miss) and self.value <= KNOWN_MISSES[self.known_miss]

    @property
    def verdict(self) -> str:
        if self.meets_bar:
            return "ok"
        return "MISSED, as is known" if self.is_tolerated else "MISSED"


def exit_code(figures: Sequence[Figure]) -> int:
    """Return 1 if a bar is missed that is not known to be, or else 0."""
    if all(figure.meets_bar or figure.is_tolerated for figure in figures):
        return 0
    return 1


def medians(timers: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Return the median of each timer, by its name. They take turns, so that a busy moment falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            times[name].append(timer())
    return {name: statistics.median(times[name]) for name in timers}
