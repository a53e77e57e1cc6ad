"""The `learnings` format, which is ccgm's: logs of events, in a folder for each project."""

import os
from pathlib import Path

from dreaming.agents.claude import CLAUDE
from dreaming.files import expand
from dreaming.stores.store import Format, Location, Store

_VARIABLE = "CCGM_LEARNINGS_DIR"


def _open(path: Path) -> Store:
    # Imported late, so that only a project that has such a store waits for it.
    from dreaming.stores.formats.learnings.adapter import Learnings

    return Learnings(path)


def _usual_place(location: Location) -> Path:
    chosen = location.environ.get(_VARIABLE)
    if chosen:
        return expand(chosen, location.home)
    return location.claude / "learnings"


def _find(location: Location) -> list[Path]:
    folder = _usual_place(location)
    if os.path.isdir(folder):
        return [folder]
    return []


FORMAT = Format(
    name="learnings",
    open=_open,
    find=_find,
    usual_place=_usual_place,
    variables=(_VARIABLE,),
    agents=(CLAUDE,),
    is_preloaded=False,
)
