"""The `tree` format, which is bitranox's: facts in a top folder, and pointers where they apply."""

import os
from pathlib import Path

from dreaming.agents.claude import CLAUDE
from dreaming.stores.store import Format, Location, Store


def _open(path: Path) -> Store:
    # Imported late, so that only a project that has such a store waits for it.
    from dreaming.stores.formats.tree.adapter import Tree

    return Tree(path)


def _find(location: Location) -> list[Path]:
    folders = (location.root, *location.root.parents)
    if not any(os.path.isdir(folder / ".claude-memory") for folder in folders):
        return []
    from dreaming.stores.formats.tree import levels

    anchor = levels.find_anchor(location.root, location.home)
    if anchor is None:
        return []
    return [anchor]


FORMAT = Format(
    name="tree",
    open=_open,
    find=_find,
    usual_place=lambda location: location.root,
    agents=(CLAUDE,),
    has_levels=True,
)
