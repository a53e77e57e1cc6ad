"""What a store holds, and what its own system asks of a dream."""

from typing import Literal

from msgspec import Struct

from dreaming.records.actions import Repair
from dreaming.records.calls import Charge
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Feedback


class IndexLine(Struct, frozen=True):
    """A line of an index."""

    path: str
    line: int
    target: str
    title: str
    hook: str
    there: bool  # What it points to exists.
    loads: bool  # The agent reads this far, or is pointed here.


class Defect(Struct, frozen=True):
    """Something that the format does not allow."""

    path: str
    line: int
    message: str
    kind: Literal["bad-format", "dead-link", "orphan", "index-drift", "contradiction"] = "bad-format"
    repair: Repair | None = None


class Level(Struct, frozen=True):
    """A folder that can hold memory for itself and all that is under it."""

    folder: str
    store: str
    path: str  # The file that is loaded there.
    descriptor: str | None = None  # What belongs here. None if it has no place for that.
    line: int = 1  # Of the descriptor.


class Decay(Struct, frozen=True):
    """How trust in a memory fades, and how much a search gives. The defaults are ccgm's (the `learnings` format)."""

    half_life_days: float = 90
    deprecate_threshold: float = 2
    stale_days: float = 180
    token_budget: int = 2000
    max_results: int = 8
    cross_project_search: bool = False


class StoreCaps(Struct, frozen=True):
    """Limits on calls to a model, from a store's own settings. Zero is no limit."""

    calls: int = 0
    day: float = 0  # Dollars.
    spent: float = 0  # Today, by its own system.


class Promotion(Struct, frozen=True):
    """What it takes before all projects get a memory. The sessions and the projects are ccgm's numbers."""

    sessions: int = 3
    projects: int = 2
    writers: int = 1  # ccgm asks for two, but a person with one clone has only one, so it counts only if it is set.


class Exposure(Struct, frozen=True):
    """A store's own log of the memories that it has put into sessions."""

    since: str  # The time of the log's first line.
    sessions_by_memory: dict[str, frozenset[str]]


class StoreSettings(Struct, frozen=True):
    """The numbers and switches that a store's own system sets for the shared passes."""

    mode: str = ""
    settings: str = ""  # The file that sets the mode or the allowance.
    decay: Decay = Decay()
    allowance: StoreCaps = StoreCaps()
    framed: bool = False  # Its notes say why and how.
    prunes: bool = False  # A note about a file that is gone, or about a job in flight, is to be archived.
    eager: bool = False  # One project is enough for the top level.
    sums_up: bool = False  # Entries with one tag get a summary, even without a model.
    mirrors_vault: bool = False  # It is compared with the vault, and neither takes the other's place.
    fewest: int = 0  # With fewer memories, it is not worth tidying.
    rest_days: int = 0  # Nor so soon after a dream.
    due_days: int = 1  # Until the next dream is due.
    words: int = 0  # The most that its always-loaded file may have.
    is_curated: bool = False  # Its own dream has a model read every memory.
    learns_strategies: bool = False  # Its own dream draws strategies from whole conversations.
    promotion: Promotion = Promotion()
    # These stand in for our settings of the same names, unless the user has changed those.
    prefilter_threshold: float | None = None
    friction_threshold: float | None = None
    # The dollars that its own system and we may spend together. None is no limit.
    shared_day_cap: float | None = None
    shared_month_cap: float | None = None


class StoreContents(Struct, frozen=True):
    """All that was read from one store."""

    memories: tuple[Memory, ...] = ()
    warnings: tuple[str, ...] = ()
    texts: dict[str, str] = {}  # Each file as it is, secrets included.
    defects: tuple[Defect, ...] = ()
    index: tuple[IndexLine, ...] | None = None  # None if the format has none.
    limit: int | None = None  # The bytes of its loaded file that the agent reads.
    unread: tuple[str, ...] = ()  # Files that could not be read or parsed, in whole or in part.
    store_settings: StoreSettings = StoreSettings()
    levels: tuple[Level, ...] = ()
    retired: tuple[Memory, ...] = ()  # Taken out of use, each on the day that it says it was written.
    elsewhere: tuple[Memory, ...] = ()  # Of other projects. Never edited, and never shown to a model.
    global_scope: str = ""  # The scope that every project sees, if it has one.
    feedback: tuple[Feedback, ...] = ()  # Given in the store's own interface.
    dreamed: str = ""  # The time of the last dream that it has a record of.
    changed: bool = True  # Since then, as far as it can tell.
    proposals: tuple[Lesson, ...] = ()  # What its own system has proposed for this project, and nobody has decided.
    charges: tuple[Charge, ...] = ()  # What its own system has spent on models, in any project.
    exposure: Exposure | None = None

    @property
    def unseen_scope(self) -> str:
        """The global scope, if the store's own settings keep every project from reading it. Otherwise ""."""
        if self.store_settings.decay.cross_project_search:
            return ""
        return self.global_scope

    def is_unseen(self, memory: Memory) -> bool:
        """Return whether one of the store's memories is in a scope that no project reads."""
        return bool(memory.scope) and memory.scope == self.unseen_scope
