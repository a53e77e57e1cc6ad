"""Whether the nights are running, and what they did."""

from typing import Literal

from msgspec import Struct

from dreaming.records.changes import Change
from dreaming.records.trail import Anomaly, Breaker, Decision, Gate

Colour = Literal["green", "yellow", "red"]
Scheduler = Literal["launchd", "systemd", "cron", "schtasks"]


class Schedule(Struct, frozen=True):
    """The nightly job that is installed."""

    scheduler: Scheduler
    at: str  # As HH:MM, on the user's clock.
    installed_at: str
    program: str
    files: tuple[str, ...] = ()
    environ: dict[str, str] = {}  # Where things are. Never a key.


class Reason(Struct, frozen=True):
    """One cause of a status that is not green, with its fix."""

    code: str
    status: Colour
    message: str
    fix: str  # A command.


class Health(Struct, frozen=True):
    """The result of `dreaming status`."""

    status: Colour
    generated_at: str
    last_success_at: str | None
    reasons: tuple[Reason, ...]  # The worst first.
    mode: str = "propose"
    schedule: str = ""
    gate: Gate | None = None
    breaker: Breaker = Breaker()
    pending: int = 0
    dwelling: int = 0
    spend_7d: float = 0
    spend_30d: float = 0
    budget_30d: float = 0
    red_at: str = ""  # When it turns red, if no run succeeds before.
    verdicts: dict[str, int] = {}  # How many memories had each, at the last run.


class Section(Struct, frozen=True):
    """One project's part of a report."""

    project: str
    changes: tuple[Change, ...]
    net_tokens: int


class Tally(Struct, frozen=True):
    """Counts of what happened in a period."""

    captured: int  # Changes proposed.
    recalled: int  # Memories that a search gave.
    applied: int
    unattended: int  # Of those applied.
    undone: int
    rejected: int
    discarded: int
    dwelling: int  # Now.


class StoreHealth(Struct, frozen=True):
    """Counts of one store's memories, and of what is wrong with it."""

    project: str
    store: str
    memories: int
    faded: int
    contested: int
    defects: int
    unread: int


class Report(Struct, frozen=True):
    """What happened in a period: the digest of a day, or the scorecard of a week."""

    kind: Literal["digest", "scorecard"]
    start: str
    end: str
    runs: int
    projects: tuple[Section, ...]
    tally: Tally
    discards: dict[str, int]  # By reason.
    shadow: dict[str, int]  # By what would have been done.
    decisions: tuple[Decision, ...]
    anomalies: tuple[Anomaly, ...]
    calls: int
    usd: float
    net_tokens: int  # The effect of what was applied on always-loaded text.
    health: Health
    stores: tuple[StoreHealth, ...] = ()  # In a scorecard.
    warnings: tuple[str, ...] = ()
    breaker_trips: int = 0  # How often automatic writing was suspended.
