"""Pointing the ledger's records at another folder: after a project has moved, or for another clone of the project."""

import os
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.changes import Change, FileEdit, Proposal
from dreaming.records.memories import Memory

_DIFF_HEADERS = ("--- ", "+++ ")


class Relocation(Struct, frozen=True):
    """Everything under the folder `old` is now under the folder `new`."""

    old: str
    new: str

    def path(self, path: str) -> str:
        """Return a path as it is now. Any other text is returned as it is."""
        if path == self.old or path.startswith(self.old + os.sep):
            return self.new + path.removeprefix(self.old)
        return path

    def store(self, name: str) -> str:
        """Return a store's name, FORMAT:PATH, as it is now."""
        store_format, colon, path = name.partition(":")
        return store_format + colon + self.path(path)

    def proposal(self, proposal: Proposal) -> Proposal:
        """Return the proposal with every path as it is now."""
        dream = proposal.dream
        if dream:
            dream = replace(dream, project=self.path(dream.project), vault=self.path(dream.vault))
        seen = {self.path(path): digest for path, digest in proposal.seen.items()}
        return replace(proposal, change=self._change(proposal.change), seen=seen, dream=dream)

    def edits(self, edits: Sequence[FileEdit]) -> tuple[FileEdit, ...]:
        """Return the edits, to their files as they are now."""
        return tuple(replace(edit, path=self.path(edit.path)) for edit in edits)

    def _change(self, change: Change) -> Change:
        repair = change.repair
        if repair:
            repair = replace(repair, store=self.store(repair.store), name=self.path(repair.name))
        return replace(
            change,
            project=self.path(change.project),
            projects=tuple(map(self.path, change.projects)),
            store=self.store(change.store),
            mirrors=tuple(map(self.store, change.mirrors)),
            scope=self.path(change.scope),
            diff=self._diff(change.diff),
            repair=repair,
            revises=change.revises and self._memory(change.revises),
            keeps=change.keeps and self._memory(change.keeps),
            copies=change.copies and self._memory(change.copies),
            promotes=change.promotes and self._memory(change.promotes),
            retires=tuple(map(self._memory, change.retires)),
            moves=tuple(map(self._memory, change.moves)),
            sums=tuple(map(self._memory, change.sums)),
        )

    def _memory(self, memory: Memory) -> Memory:
        return replace(
            memory, store=self.store(memory.store), path=self.path(memory.path), scope=self.path(memory.scope)
        )

    def _diff(self, diff: str) -> str:
        lines = diff.split("\n")
        for index, line in enumerate(lines):
            if line.startswith(_DIFF_HEADERS):
                sign, _, path = line.partition(" ")
                lines[index] = f"{sign} {self.path(path)}"
        return "\n".join(lines)
