"""The `skills` format, which is Etienne's: strategy cards that are Agent Skills."""

import os
from pathlib import Path

from dreaming.agents.claude import CLAUDE
from dreaming.agents.etienne import ETIENNE
from dreaming.stores.store import Format, Location, StartTime, Store


def _open(path: Path) -> Store:
    # Imported late, so that only a project that has such a store waits for it.
    from dreaming.stores.formats.skills.adapter import Skills

    return Skills(path)


def _find(location: Location) -> list[Path]:
    root = location.root
    has_cards = os.path.exists(root / ".claude/skills/strategies")
    has_settings = os.path.exists(root / ".etienne/dreaming.settings.json")
    if has_cards or has_settings or any(root.glob(".etienne/chat.history-*.jsonl")):
        return [root]
    return []


def _start_time(root: Path) -> StartTime | None:
    from dreaming.stores.formats.skills import settings

    return settings.start_time(root)


FORMAT = Format(
    name="skills",
    open=_open,
    find=_find,
    usual_place=lambda location: location.root,
    agents=(CLAUDE, ETIENNE),
    is_a_project=True,
    derives_summaries=True,
    start_time=_start_time,
)
