"""`.dream/state.json`: when the vault was last dreamed on, and each dream before that."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from dreaming.files import Draft
from dreaming.records.changes import Change, Dream
from dreaming.records.events import instant
from dreaming.stores.editing.reading import FileReader, json_to_update, write_json

FILE = ".dream/state.json"


class _State(Struct):
    last_dream_ts: str | None = None
    history: list[dict[str, Any]] = []


def last_dream(folder: Path, reading: FileReader) -> str:
    state = reading.json(folder / FILE, _State)
    return instant(state and state.last_dream_ts)


def record(folder: Path, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
    if (state := json_to_update(folder / FILE, "history", draft)) is None:
        return
    entry = {"ts": dream.at, "sessions_reviewed": dream.sessions, "proposed": dream.proposed, "applied": len(changes)}
    history = [each for each in state["history"] if each.get("ts") != dream.at or len(changes) == 1]
    history.append(entry | ({"proposal": dream.proposal} if dream.proposal else {}))
    last = max(dream.at, instant(state.get("last_dream_ts")))
    write_json(folder / FILE, {"last_dream_ts": ""} | state | {"last_dream_ts": last, "history": history}, draft)
