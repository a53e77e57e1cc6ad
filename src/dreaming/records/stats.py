"""Memory as a search and as statistics show it."""

from msgspec import Struct

from dreaming.records.memories import Memory


class Hit(Struct, frozen=True):
    score: float
    memory: Memory


class RecallResult(Struct, frozen=True):
    hits: tuple[Hit, ...]
    more: int  # Matches past the limit or the budget.
    warnings: tuple[str, ...]


class Size(Struct, frozen=True):
    entries: int
    lines: int
    words: int
    scored: int
    avg_importance: float | None


class FileStats(Struct, frozen=True):
    """A file of many memories, or a folder or level whose memories have a file each."""

    file: str
    entries: int
    scored: int
    unscored: int
    importance_histogram: dict[int, int]
    lines: int
    words: int
    mtime: float


class EntryPlace(Struct, frozen=True):
    file: str
    slug: str


class DuplicatePair(Struct, frozen=True):
    a: EntryPlace
    b: EntryPlace
    slug_overlap: float


class Rescore(Struct, frozen=True):
    slug: str
    before: int
    after: int
    delta: int


class Difference(Struct, frozen=True):
    file: str
    before: Size
    after: Size
    dropped: tuple[str, ...]
    added: tuple[str, ...]
    moved: tuple[str, ...]  # Here, from another part.
    changed: tuple[str, ...]  # In wording, title or pin.
    rescored: tuple[Rescore, ...]


class StoreStats(Struct, frozen=True):
    store: str
    agent: str  # The name of its folder.
    generated: str
    last_dream: str
    due: bool
    files: tuple[FileStats, ...]
    totals: dict[str, int]
    duplicate_candidates: tuple[DuplicatePair, ...]
    diffs: tuple[Difference, ...]  # From before our last dream on it, to today.


class Statistics(Struct, frozen=True):
    stores: tuple[StoreStats, ...]
    warnings: tuple[str, ...]
    incomplete: tuple[str, ...]
