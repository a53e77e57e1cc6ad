"""Etienne's settings for its dreams, and its record of what it has spent."""

from pathlib import Path

from msgspec import Struct

from dreaming.files import Draft
from dreaming.records.contents import StoreCaps, StoreSettings
from dreaming.records.events import instant
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.store import StartTime

_SETTINGS_FILE = ".etienne/dreaming.settings.json"
_COSTS_FILE = ".etienne/costs.json"


class _Settings(Struct, rename="camel"):
    enabled: bool = True  # Etienne's own default is off, but whoever runs a dream here has asked for one.
    max_items: int = 10
    max_llm_calls: int | None = None
    max_budget: float | None = None  # In dollars a day.
    cron_expression: str = ""
    time_zone: str | None = None


class _Cost(Struct, rename="camel"):
    timestamp: str = ""
    request_costs: float | None = None


def store_settings(project: Path, reader: FileReader, now: str) -> StoreSettings:
    """Return whether Etienne's settings allow a dream, and their limits on calls to a model."""
    settings = _read(project, reader)
    spent: float = 0
    if settings.max_budget:
        spent = _spent_on(now[:10], project, reader)
    caps = StoreCaps(
        calls=max(0, settings.max_llm_calls or 0),
        day=max(0, settings.max_budget or 0),
        spent=spent,
    )
    return StoreSettings(
        mode="" if settings.enabled else "off",
        settings=str(project / _SETTINGS_FILE),
        allowance=caps,
        is_curated=True,
        learns_strategies=True,
    )


def start_time(project: Path) -> StartTime | None:
    """Return when Etienne's settings start a dream, or None if they name no time."""
    settings = _read(project, FileReader(Draft(), project))
    if not settings.cron_expression:
        return None
    return StartTime(settings.cron_expression, settings.time_zone or "UTC", str(project / _SETTINGS_FILE))


def max_items(project: Path, draft: Draft) -> int:
    """Return how many items Etienne's interface is to list for one day."""
    return _read(project, FileReader(draft)).max_items


def _read(project: Path, reader: FileReader) -> _Settings:
    return reader.json(project / _SETTINGS_FILE, _Settings) or _Settings()


def _spent_on(day: str, project: Path, reader: FileReader) -> float:
    amounts = []
    for cost in reader.json(project / _COSTS_FILE, list[_Cost]) or []:
        if instant(cost.timestamp)[:10] == day:
            amounts.append(max(0, cost.request_costs or 0))
    return sum(amounts)
