"""Keeping open changes out of each other's way.

Two lessons may point at one note, and the second change would then undo the first.
"""

from collections.abc import Iterable

from dreaming.records.changes import Change
from dreaming.records.memories import Memory

_MemoryKey = tuple[str, str]  # A store, and an id in it.


class Claims:
    """The memories that the changes so far alter or rely on."""

    def __init__(self) -> None:
        self._altered: set[_MemoryKey] = set()
        self._retired: set[_MemoryKey] = set()
        # Several changes may rely on one memory staying as it is, but then none may alter it.
        self._kept: set[_MemoryKey] = set()
        # Its line in the index is being put right, or a summary will link to it, so it may not go.
        self._listed: set[_MemoryKey] = set()

    def claim(self, change: Change) -> bool:
        """Claim the memories that a change needs. Return False, and claim none, if any is spoken for."""
        alters = _keys(change.touched)
        retires = _keys(change.retires)
        keeps = set()
        if change.keeps:
            keeps.add((change.keeps.store, change.keeps.id))
        lists = _keys(change.sums)
        if change.repair:
            lists = {(change.store, change.repair.name)}

        if alters & self._altered or alters & self._kept or keeps & self._altered:
            return False
        if retires & self._listed or lists & self._retired:
            return False
        self._altered |= alters
        self._retired |= retires
        self._kept |= keeps
        self._listed |= lists
        return True


def _keys(memories: Iterable[Memory]) -> set[_MemoryKey]:
    return {(memory.store, memory.id) for memory in memories}
