"""What a nap leaves alone. A nap keeps to the chain: the levels of a tree from the project up to the top."""

from collections.abc import Sequence
from pathlib import Path

from dreaming.records.actions import Move
from dreaming.records.contents import Level
from dreaming.records.findings import Diagnosis


def is_deferred(diagnosis: Diagnosis, levels: Sequence[Level], root: Path) -> bool:
    """Return whether a diagnosis is for the next whole dream: it is about a descriptor, or a level off the chain."""
    if diagnosis.finding.kind == "stale-scope":
        return True
    places = [diagnosis.finding.path]
    for memory in diagnosis.memories:
        places.append(memory.scope if memory.is_tree_fact else memory.file)
    action = diagnosis.fix.action if diagnosis.fix else None
    if isinstance(action, Move):
        places += [level.folder for level in levels if level.folder == action.scope]
        places.append(action.store.partition(":")[2])

    off_the_chain = [level.folder for level in levels if not root.is_relative_to(level.folder)]
    for place in places:
        if any(Path(place).is_relative_to(folder) for folder in off_the_chain):
            return True
    return False
