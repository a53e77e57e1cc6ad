"""devground's `.dream/state.json`: the time of a vault's last dream, and a history of them all."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from dreaming.files import Draft
from dreaming.records.changes import Change, Dream
from dreaming.records.events import instant
from dreaming.stores.editing import json_files
from dreaming.stores.editing.reading import FileReader

_FILE = ".dream/state.json"


class _State(Struct):
    last_dream_ts: str | None = None
    history: list[dict[str, Any]] = []  # Only so that loading reports one that cannot be added to.


def last_dream(vault: Path, reader: FileReader) -> str:
    """Return the time of a vault's last dream, or "" if it has no record of one."""
    state = reader.json(vault / _FILE, _State)
    if state is None:
        return ""
    return instant(state.last_dream_ts)


def record(vault: Path, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
    """Draft a dream's entry in the history, in place of any that its earlier changes left."""
    state = json_files.read_for_update(vault / _FILE, "history", draft)
    if state is None:
        return
    entry = {
        "ts": dream.at,
        "sessions_reviewed": dream.sessions,
        "proposed": dream.proposed,
        "applied": len(changes),
    }
    if dream.proposal:
        entry["proposal"] = dream.proposal

    history = state["history"]
    if len(changes) != 1:  # At a dream's first change, an entry with its time is another dream's.
        history = [earlier for earlier in history if earlier.get("ts") != dream.at]
    state["history"] = [*history, entry]
    last_time = max(dream.at, instant(state.pop("last_dream_ts", None)))
    json_files.write(vault / _FILE, {"last_dream_ts": last_time, **state}, draft)
