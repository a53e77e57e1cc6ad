"""What Etienne's own interface reads and writes: settings, spending, a dream's items, and verdicts on them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from dreaming.files import Draft, decode
from dreaming.records.changes import Dream
from dreaming.records.contents import StoreCaps, StoreSettings
from dreaming.records.events import instant
from dreaming.stores import dates
from dreaming.stores.editing.reading import FileReader, json_to_update, write_json
from dreaming.text.redaction import redact

Word = Literal["good", "bad", "deepen"]

_SETTINGS = ".etienne/dreaming.settings.json"
_FEEDBACK = ".agent/wiki/dreaming-feedback"
_WORDS: dict[str, Word] = {"good": "good", "bad": "bad", "deepen": "deepen"}
_STATUSES: dict[str, Word] = {"deprecated": "bad", "investigating": "deepen"}
_LINE = re.compile(r"(?m)^[ \t]*[-*] \*\*(.+)\*\* \(([^()]*)\) *[—\u2013-]+ *(\w+)")


class _Settings(Struct, rename="camel"):
    enabled: bool = True  # Etienne's own default is off, but whoever runs a dream here has asked for one.
    max_items: int = 10
    max_llm_calls: int | None = None
    max_budget: float | None = None


class _Cost(Struct, rename="camel"):
    timestamp: str = ""
    request_costs: float | None = None


class _Item(Struct, rename="camel"):
    title: str = ""
    domain: str = ""
    status: str = ""
    dismissed_by_user: bool = False


class _Artifact(Struct, rename="camel"):
    generated_at: str = ""
    items: list[_Item] = []


class CardFeedback(Struct, frozen=True):
    day: str
    title: str
    domain: str
    word: Word


def store_settings(project: Path, reading: FileReader, now: str) -> StoreSettings:
    settings = reading.json(project / _SETTINGS, _Settings) or _Settings()
    costs = reading.json(project / ".etienne/costs.json", list[_Cost]) if settings.max_budget else None
    spent = sum(max(0, each.request_costs or 0) for each in costs or () if instant(each.timestamp)[:10] == now[:10])
    allowance = StoreCaps(max(0, settings.max_llm_calls or 0), max(0, settings.max_budget or 0), spent)
    return StoreSettings("" if settings.enabled else "off", str(project / _SETTINGS), allowance=allowance)


def _artifacts(project: Path, reading: FileReader) -> Iterator[_Artifact]:
    names = (name for name in reading.names(project / "dreaming") if name.endswith(".dreams.json"))
    return filter(None, (reading.json(project / "dreaming" / name, _Artifact) for name in names))


def history(project: Path, reading: FileReader) -> tuple[str, dict[tuple[str, str], CardFeedback]]:
    """The time of the last dream, and the latest verdict on each title in each domain."""
    artifacts = list(_artifacts(project, reading))
    # An item that was dismissed and is still active may have had any of four verdicts. Only the wiki says which.
    found = [
        CardFeedback(
            dates.day(each.generated_at),
            redact(item.title.encode(errors="replace").decode()),
            item.domain,
            _STATUSES[item.status],
        )
        for each in artifacts
        for item in each.items
        if item.dismissed_by_user and item.status in _STATUSES
    ]
    for name in (name for name in reading.names(project / _FEEDBACK) if name.endswith(".md")):
        for title, domain, word in _LINE.findall(decode(reading.data(project / _FEEDBACK / name) or b"")):
            if word.lower() in _WORDS:
                found.append(CardFeedback(dates.day(name), redact(title), domain, _WORDS[word.lower()]))
    latest = {(each.domain, each.title.lower()): each for each in sorted(found, key=lambda each: each.day)}
    return max((instant(each.generated_at) for each in artifacts), default=""), latest


def _score(item: dict[str, Any]) -> float:
    score = item.get("compositeScore")
    return score if isinstance(score, int | float) else 0


def list_items(project: Path, dream: Dream, items: Sequence[dict[str, Any]], draft: Draft) -> None:
    """The best of ours join whatever the day's file has from Etienne's own dream, or from an earlier one."""
    path = project / "dreaming" / f"dream-{dream.at[:10]}.dreams.json"
    if (artifact := json_to_update(path, "items", draft)) is None:
        return
    ours, there = [(each["domain"], each["id"]) for each in items], artifact.pop("items")
    others = [each for each in there if each.get("dismissedByUser") or (each.get("domain"), each.get("id")) not in ours]
    names = [(each.get("domain"), each.get("id")) for each in others]
    most = (FileReader(draft).json(project / _SETTINGS, _Settings) or _Settings()).max_items
    fresh = [each for each in items if (each["domain"], each["id"]) not in names]
    best = sorted(fresh, key=_score, reverse=True)[: max(0, most - len(others))]
    head = {"runId": f"run-{dream.at[:10]}-{dream.run[-8:]}", "generatedAt": dream.at}
    write_json(path, head | artifact | {"items": sorted([*others, *best], key=_score, reverse=True)}, draft)
