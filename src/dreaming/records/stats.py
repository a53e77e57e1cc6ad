"""Memory as a search and as statistics show it."""

from msgspec import Struct

from dreaming.records.memories import Memory


class Hit(Struct, frozen=True):
    """A memory that a search found."""

    score: float
    memory: Memory


class RecallResult(Struct, frozen=True):
    """The result of `dreaming recall`."""

    hits: tuple[Hit, ...]
    more: int  # Matches past the limit or the budget.
    warnings: tuple[str, ...]


class Size(Struct, frozen=True):
    """How much a file of memory holds."""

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
    """Where a memory is."""

    file: str
    slug: str


class DuplicatePair(Struct, frozen=True):
    """Two memories whose slugs share many words."""

    a: EntryPlace
    b: EntryPlace
    slug_overlap: float


class Rescore(Struct, frozen=True):
    """A memory whose importance has changed."""

    slug: str
    before: int
    after: int
    delta: int


class Difference(Struct, frozen=True):
    """How one file of memory has changed."""

    file: str
    before: Size
    after: Size
    dropped: tuple[str, ...]
    added: tuple[str, ...]
    moved: tuple[str, ...]  # Here, from another part.
    changed: tuple[str, ...]  # In wording, title or pin.
    rescored: tuple[Rescore, ...]


class StoreStats(Struct, frozen=True):
    """The statistics of one store."""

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
    """The result of `dreaming stats`."""

    stores: tuple[StoreStats, ...]
    warnings: tuple[str, ...]
    incomplete: tuple[str, ...]
