"""Etienne's artifacts: a file for each day, with the cards that its interface lists for review."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from dreaming.files import Draft
from dreaming.records.changes import Dream
from dreaming.records.events import instant
from dreaming.stores.editing import json_files
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.skills import settings

_FOLDER = "dreaming"
_SUFFIX = ".dreams.json"

RawItem = dict[str, Any]  # An item with all its keys, as it is in the file.


class Item(Struct, rename="camel"):
    """What we read of a card in an artifact."""

    title: str = ""
    domain: str = ""
    status: str = ""
    dismissed_by_user: bool = False  # A person has given a verdict on it.


class Artifact(Struct, rename="camel"):
    """What we read of one day's file."""

    generated_at: str = ""
    items: list[Item] = []


def read_all(project: Path, reader: FileReader) -> list[Artifact]:
    """Return each of a project's artifacts that can be read."""
    artifacts = []
    for name in reader.names(project / _FOLDER):
        if not name.endswith(_SUFFIX):
            continue
        artifact = reader.json(project / _FOLDER / name, Artifact)
        if artifact is not None:
            artifacts.append(artifact)
    return artifacts


def last_dream(artifacts: Sequence[Artifact]) -> str:
    """Return the time of the latest artifact, or "" if there is none."""
    return max((instant(artifact.generated_at) for artifact in artifacts), default="")


def add_items(project: Path, dream: Dream, our_items: Sequence[RawItem], draft: Draft) -> None:
    """Draft the day's artifact with as many of our items as there is room for, the best first.

    What it has from Etienne's own dream, or from an earlier one, stays. An item for one of our
    cards is replaced, unless a person has given a verdict on it.
    """
    day = dream.at[:10]
    path = project / _FOLDER / f"dream-{day}{_SUFFIX}"
    artifact = json_files.read_for_update(path, "items", draft)
    if artifact is None:
        return

    our_cards = [_card_of(item) for item in our_items]
    kept = []
    for item in artifact.pop("items"):
        if item.get("dismissedByUser") or _card_of(item) not in our_cards:
            kept.append(item)
    kept_cards = [_card_of(item) for item in kept]
    candidates = [item for item in our_items if _card_of(item) not in kept_cards]
    room = max(0, settings.max_items(project, draft) - len(kept))
    added = _best_first(candidates)[:room]

    defaults = {"runId": f"run-{day}-{dream.run[-8:]}", "generatedAt": dream.at}
    json_files.write(path, {**defaults, **artifact, "items": _best_first(kept + added)}, draft)


def _card_of(item: RawItem) -> tuple[object, object]:
    return item.get("domain"), item.get("id")


def _best_first(items: Sequence[RawItem]) -> list[RawItem]:
    return sorted(items, key=_score_of, reverse=True)


def _score_of(item: RawItem) -> float:
    score = item.get("compositeScore")
    if isinstance(score, int | float):
        return score
    return 0
