"""What was done, and where a memory came from."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from dreaming.files import Draft, decode, read_bytes, real
from dreaming.ledger import calls, changes
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import load
from dreaming.records.changes import Change, Entry, Explanation
from dreaming.records.contents import IndexLine, StoreContents
from dreaming.records.memories import Memory
from dreaming.settings import Options
from dreaming.stores.editing.lines import split
from dreaming.stores.registry import open_store
from dreaming.text.terms import terms


def log(options: Options | None = None) -> tuple[Entry, ...]:
    """Runs and decisions, newest first, each with its changes as they stand today."""
    with open_env(options, writing=False) as env:
        known = {each.change.id: each.change for each in changes.proposals(env.db, None)}
        charges = calls.since(env.db, env.since)
        logged = changes.rooted_entries(env.db, env.project)
        # A run that was interrupted made no entry, but its calls were paid for.
        ended = {(entry.id, root) for root, entry in logged}
        for each in charges:
            if (each.run, each.project) not in ended and (not env.project or each.project == env.project.root):
                ended.add((each.run, each.project))
                place = next((at for at, (_, entry) in enumerate(logged) if entry.at <= each.at), len(logged))
                logged.insert(place, (each.project, changes.LoggedEntry(each.run, "run", each.at, ())))
        return tuple(
            Entry(
                entry.id,
                entry.act,
                entry.at,
                tuple(known[name] for name in entry.changes),
                entry.files,
                calls=tuple(each for each in charges if (each.run, each.project) == (entry.id, root)),
            )
            for root, entry in logged
            if entry.at >= env.since
        )


def why(query: str, options: Options | None = None) -> Explanation:
    """The changes and memories that match a change's id, a FILE or FILE:LINE, or some words."""
    with open_env(options, writing=False) as env:
        everything = [each.change for each in changes.proposals(env.db, None)]
        if by_id := [change for change in everything if len(query) >= 4 and change.id.startswith(query)]:
            return Explanation(tuple(by_id), (), tuple(env.diagnostics.warnings))
        past = [each.change for each in changes.proposals(env.db, env.project)]
        stores: dict[str, StoreContents] = dict(load(env, env.project).by_name) if env.project else {}
        for store in {change.store for change in past} - stores.keys():
            stores[store] = open_store(store).load(Draft())
        memories: list[Memory] = []
        index: list[IndexLine] = []
        for contents in stores.values():
            memories += contents.memories
            index += contents.index or ()
        if (found := _at(query, memories, index)) is None:
            found = [memory for memory in memories if _says(f"{memory.summary} {memory.text}", query)]
            past_matches = [change for change in past if _says(change.text, query)]
        else:
            past_matches = []
        sources = [change for change in past if change in past_matches or any(_about(change, each) for each in found)]
        if not sources and not found:
            sources = [change for change in past if any(_says(item.quote, query) for item in change.evidence)]
        others = [memory for memory in found if not any(_about(change, memory) for change in sources)]
        return Explanation(tuple(sources), tuple(others), tuple(env.diagnostics.warnings))


def _says(text: str, query: str) -> bool:
    wanted = set(terms(query))
    return bool(query.strip()) and (query.lower() in text.lower() or (bool(wanted) and wanted <= set(terms(text))))


def _about(change: Change, memory: Memory) -> bool:
    return (
        change.status != "discarded"
        and (change.store, change.targets[0]) == (memory.store, memory.id)
        and not change.repair
    )


def _at(query: str, memories: Sequence[Memory], index: Sequence[IndexLine]) -> list[Memory] | None:
    """The memories at FILE or FILE:LINE, or None if the query names no memory file."""
    match = re.fullmatch(r"(.+?)(?::(\d{1,9}))?", query)
    if match is None or "\0" in query:
        return None
    name, line = match[1], int(match[2] or 0)
    files = {real(Path(memory.file)) for memory in memories}
    indexes = {real(Path(path)) for path in {entry.path for entry in index}}
    places = sorted(file for file in files | indexes if os.path.isfile(file))
    exact = [file for file in places if file == real(Path(name))]
    file = next(iter(exact or [file for file in places if os.path.basename(file) == name]), None)
    if file is None:
        return None
    inside = [memory for memory in memories if real(Path(memory.file)) == file]
    if not line or any(memory.kind == "note" for memory in inside):
        return [each for each in inside if not line or len(inside) == 1 or each.line <= line <= each.end]
    text = "".join(split(decode(read_bytes(Path(file)) or b""))[line - 1 : line])
    for entry in index:
        if entry.line == line and real(Path(entry.path)) == file:
            return [memory for memory in memories if memory.id == entry.target]
    start = text.strip(" \n-*")[:20]
    return [memory for memory in inside if start and memory.line <= line and start in memory.text][-1:]
