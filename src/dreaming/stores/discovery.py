"""The stores of other memory systems that a project has."""

import os
from collections.abc import Iterator
from pathlib import Path

from dreaming.files import expand
from dreaming.stores.editing.reading import leads_out
from dreaming.stores.registry import open_store
from dreaming.stores.store import Location, Store


def usual_place(kind: str, location: Location) -> Path | None:
    """Where a format's own system would start a store. A subagent's has no such place."""
    chosen = location.environ.get("CCGM_LEARNINGS_DIR")
    places = {
        "vault": location.vault,
        "instructions": location.root / "AGENTS.md",
        "skills": location.root,
        "tree": location.root,
    }
    return (places | {"learnings": expand(chosen, location.home) if chosen else location.claude / "learnings"}).get(
        kind
    )


def _tree(location: Location) -> Iterator[str]:
    if any(os.path.isdir(folder / ".claude-memory") for folder in (location.root, *location.root.parents)):
        from dreaming.stores.formats.tree import levels

        yield from (f"tree:{top}" for top in [levels.anchor(location.root, location.home)] if top)


def _skills(location: Location) -> Iterator[str]:
    signs = (".claude/skills/strategies", ".etienne/dreaming.settings.json")
    if any(os.path.exists(location.root / each) for each in signs) or any(
        location.root.glob(".etienne/chat.history-*.jsonl")
    ):
        yield f"skills:{location.root}"


def _learnings(location: Location) -> Iterator[str]:
    if (folder := usual_place("learnings", location)) and os.path.isdir(folder):
        yield f"learnings:{folder}"


def _tiers(location: Location) -> Iterator[str]:
    """A clone's link does not make a folder elsewhere the project's."""
    folders = sorted(each.parent for each in location.root.glob(".agents/*/memory") if os.path.isdir(each))
    return (f"tiers:{each}" for each in folders if not leads_out(each, location.root))


def discover(location: Location, *, agents: bool) -> list[Store]:
    """In the order in which they take new lessons. `agents` is whether subagents' stores are wanted."""
    return [open_store(name) for look in (_tree, _skills, _learnings, *[_tiers] * agents) for name in look(location)]
