"""Which applied changes made each memory what it is."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.stores.registry import open_store


class Provenance:
    """Our applied changes, by the memories that each wrote or altered.

    A report, a guard, and a merge that only removed a memory's copies leave that memory untouched.
    """

    def __init__(self, db: sqlite3.Connection, past: Iterable[Change]) -> None:
        self._db = db
        self._by_memory: defaultdict[tuple[str, str], list[Change]] = defaultdict(list)
        for change in sorted(past, key=lambda change: change.decided_at):
            if change.status != "applied" or not change.edits_files:
                continue
            for store in (change.store, *change.mirrors):
                for memory_id in self._ids_written(change, store):
                    self._by_memory[store, memory_id].append(change)

    def changes_to(self, memory: Memory) -> list[Change]:
        """Return the changes that wrote or altered a memory, under this id or an earlier one, oldest first."""
        found: list[Change] = []
        while True:
            earlier = [change for change in self._by_memory[memory.store, memory.id] if change not in found]
            if not earlier:
                return found
            found = earlier + found
            first = earlier[0]
            sources = [first.promotes] if first.promotes else first.touched
            if first.op == "supersede" or not sources:  # What it replaced was another rule.
                return found
            memory = sources[0]

    def _ids_written(self, change: Change, store: str) -> set[str]:
        if change.cut or (change.revises and change.revises.kind != "note"):
            return self._ids_of_new_lines(change, store)
        if change.moves:
            return {change.memory_id, *(memory.id for memory in change.moves)}
        if change.adds or change.revises:
            return {change.memory_id}
        return set()

    def _ids_of_new_lines(self, change: Change, store_name: str) -> set[str]:
        """Return the ids that a change brought into a store. A line is known by its words, so an edit renames it."""
        edits = [edit for edit in changes.edits_of(self._db, change.id) if edit.role == "memory"]
        store = open_store(store_name)
        before = store.load(Draft({edit.path: edit.before for edit in edits})).memories
        after = store.load(Draft({edit.path: edit.after for edit in edits})).memories
        return {memory.id for memory in after} - {memory.id for memory in before}
