"""bitranox's knowledge tree: facts at the anchor, and pointers at the levels where they apply."""

import os
from pathlib import Path

from dreaming.agents.claude import CLAUDE
from dreaming.stores.store import Format, Location, Store


def _open(path: Path) -> Store:
    from dreaming.stores.formats.tree.adapter import Tree  # Only a project that has such a store waits for this.

    return Tree(path)


def _find(location: Location) -> list[Path]:
    folders = (location.root, *location.root.parents)
    if not any(os.path.isdir(folder / ".claude-memory") for folder in folders):
        return []
    from dreaming.stores.formats.tree import levels

    anchor = levels.anchor(location.root, location.home)
    return [anchor] if anchor else []


FORMAT = Format(
    name="tree",
    open=_open,
    find=_find,
    usual_place=lambda location: location.root,
    agents=(CLAUDE,),
    has_levels=True,
)
