"""Facts in a tree of folders. A fact is kept at a level, which is a folder, and is loaded there and below."""

import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from dreaming.records.links import link_key, without_type
from dreaming.records.memories import Memory


class BrokenLink(NamedTuple):
    """A link that an agent could not follow."""

    fact: Memory  # The fact that has the link.
    name: str
    target: Memory | None  # The fact of that name, if there is one.


def broken_links(memories: Sequence[Memory]) -> Iterator[BrokenLink]:
    """Yield each link to a fact that does not exist, or that is neither at the linking fact's level nor above it."""
    facts = [memory for memory in memories if memory.is_tree_fact]
    fact_by_name = {}
    for fact in facts:
        fact_by_name[fact.store, link_key(without_type(fact.id))] = fact
    for fact in facts:  # A whole id wins over another fact's id without its type.
        fact_by_name[fact.store, link_key(fact.id)] = fact

    for fact in facts:
        for name in fact.links:
            target = fact_by_name.get((fact.store, link_key(name)))
            if target is None or not PurePath(fact.scope).is_relative_to(target.scope):
                yield BrokenLink(fact, name, target)


def common_level(memories: Sequence[Memory]) -> str:
    """Return the deepest folder that holds the levels of all these facts, in the first memory's store.

    If that store is no tree, return the first memory's scope.
    """
    first = memories[0]
    levels = [memory.scope for memory in memories if memory.is_tree_fact and memory.store == first.store]
    if levels:
        return os.path.commonpath(levels)
    return first.scope
