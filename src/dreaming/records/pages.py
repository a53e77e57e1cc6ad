"""What the review page shows, beyond what the commands do."""

from typing import Literal

from msgspec import Struct

from dreaming.records.changes import Change, Entry
from dreaming.records.effects import Measurement, Verdict
from dreaming.records.health import Tally
from dreaming.records.memories import Memory

Reach = Literal["always", "on demand", "never"]


class Item(Struct, frozen=True):
    memory: Memory
    reach: Reach
    why: str  # That it never loads.
    history: tuple[Change, ...]  # Ours that led to it, oldest first.
    verdict: Verdict | None
    words: str  # All that a search looks at, folded.


class Weight(Struct, frozen=True):
    """What one store or file puts into every session."""

    path: str
    tokens: int
    cut: int  # Past where the agent stops reading.


class Holdings(Struct, frozen=True):
    stores: dict[str, int]  # With their memories.
    items: tuple[Item, ...]
    agent: str  # That loads the most.
    weights: tuple[Weight, ...]
    budget: int
    measurement: Measurement
    watched: tuple[str, ...]  # Files and folders whose change outdates this.
    at: str


class Digest(Struct, frozen=True):
    """One day of UTC."""

    day: str
    runs: int
    tally: Tally
    discards: dict[str, int]
    net_tokens: int
    usd: float
    problems: tuple[str, ...]
    entries: tuple[Entry, ...]
