"""What the review page shows, beyond what the commands do."""

from typing import Literal

from msgspec import Struct

from dreaming.records.changes import Change, Entry
from dreaming.records.health import Tally
from dreaming.records.memories import Memory
from dreaming.records.verdicts import Measurement, Verdict

Reach = Literal["always", "on demand", "never"]


class MemoryRow(Struct, frozen=True):
    """One memory, with all that the page shows about it."""

    memory: Memory
    reach: Reach
    why: str  # Why it never loads, if it does not.
    history: tuple[Change, ...]  # Ours that led to it, oldest first.
    verdict: Verdict | None
    words: str  # All that a search looks at, folded.


class LoadedSize(Struct, frozen=True):
    """What one store or file puts into every session."""

    path: str
    tokens: int
    cut: int  # Past where the agent stops reading.


class MemoryOverview(Struct, frozen=True):
    """All of one project's memory."""

    stores: dict[str, int]  # How many memories each has.
    items: tuple[MemoryRow, ...]
    agent: str  # The title of the agent that loads the most.
    weights: tuple[LoadedSize, ...]  # Of what that agent loads.
    budget: int  # Tokens of always-loaded text.
    measurement: Measurement
    watched: tuple[str, ...]  # Files and folders whose change outdates this.
    at: str


class DaySummary(Struct, frozen=True):
    """What happened on one day of UTC."""

    day: str
    runs: int
    tally: Tally
    discards: dict[str, int]
    net_tokens: int
    usd: float
    problems: tuple[str, ...]
    entries: tuple[Entry, ...]
