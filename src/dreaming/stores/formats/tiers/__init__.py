"""mhlavac's deep store of one subagent."""

import os
from pathlib import Path

from dreaming.stores.editing.reading import leads_out
from dreaming.stores.store import Format, Location, Store


def _open(path: Path) -> Store:
    from dreaming.stores.formats.tiers.adapter import Tiers  # Only a project that has such a store waits for this.

    return Tiers(path)


def _find(location: Location) -> list[Path]:
    folders = sorted(memory.parent for memory in location.root.glob(".agents/*/memory") if os.path.isdir(memory))
    # A clone's link does not make a folder elsewhere the project's.
    return [folder for folder in folders if not leads_out(folder, location.root)]


FORMAT = Format(
    name="tiers",
    open=_open,
    find=_find,
    is_preloaded=False,
    is_for_one_subagent=True,
)
