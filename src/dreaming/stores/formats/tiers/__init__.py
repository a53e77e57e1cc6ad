"""The `tiers` format, which is mhlavac's: the long-term memory of one subagent."""

import os
from pathlib import Path

from dreaming.stores.editing.reading import leads_out
from dreaming.stores.store import Format, Location, Store


def _open(path: Path) -> Store:
    # Imported late, so that only a project that has such a store waits for it.
    from dreaming.stores.formats.tiers.adapter import Tiers

    return Tiers(path)


def _find(location: Location) -> list[Path]:
    """Return the folder of each subagent that has a memory."""
    folders = []
    for memory_folder in location.root.glob(".agents/*/memory"):
        # A clone's link does not make a folder elsewhere the project's.
        if os.path.isdir(memory_folder) and not leads_out(memory_folder.parent, location.root):
            folders.append(memory_folder.parent)
    return sorted(folders)


FORMAT = Format(
    name="tiers",
    open=_open,
    find=_find,
    is_preloaded=False,
    is_for_one_subagent=True,
)
