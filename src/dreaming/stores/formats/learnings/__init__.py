"""ccgm's store: logs of events, a folder for each project."""

import os
from pathlib import Path

from dreaming.agents.claude import CLAUDE
from dreaming.files import expand
from dreaming.stores.store import Format, Location, Store

_VARIABLE = "CCGM_LEARNINGS_DIR"


def _open(path: Path) -> Store:
    from dreaming.stores.formats.learnings.adapter import (
        Learnings,
    )  # Only a project that has such a store waits for this.

    return Learnings(path)


def _usual_place(location: Location) -> Path:
    chosen = location.environ.get(_VARIABLE)
    if chosen:
        return expand(chosen, location.home)
    return location.claude / "learnings"


def _find(location: Location) -> list[Path]:
    folder = _usual_place(location)
    return [folder] if os.path.isdir(folder) else []


FORMAT = Format(
    name="learnings",
    open=_open,
    find=_find,
    usual_place=_usual_place,
    variables=(_VARIABLE,),
    agents=(CLAUDE,),
    is_preloaded=False,
)
