"""The `learnings` store, which is the memory format of the tool ccgm.

Each writer appends JSON rows to a log of its own, called a shard, and never edits one:

    {"id": "9c1e3f2a77b0", "op": "add", "content": "Rebase first.", "confidence": 7}
    {"id": "41d07be2c953", "op": "verify", "target_id": "9c1e3f2a77b0"}

Replaying all the rows gives the entries (`projection.py`). Each live entry is one memory (`memories.py`).
"""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, expand, real
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, FileEdit, Op, PostWriteAction
from dreaming.records.contents import Decay, StoreContents, StoreSettings
from dreaming.records.memories import Memory
from dreaming.stores.editing.entries import as_memory, default_confidence
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.editing.rules import swapped
from dreaming.stores.formats.learnings import FORMAT, nightly, rows
from dreaming.stores.formats.learnings.memories import (
    hidden_twin_defects,
    rival_ids,
    rivalry_defects,
    shard_texts,
    to_memory,
)
from dreaming.stores.formats.learnings.projection import Learning, live_entries, read_entries
from dreaming.stores.formats.learnings.rows import ShardRow
from dreaming.stores.formats.learnings.sanitiser import sanitise
from dreaming.stores.store import Location, Store
from dreaming.text.compare import identical
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import shorten

_GLOBAL = "_global"  # The scope that every project sees.
_CACHE_FILES = ("snapshot.jsonl", "watermark.json")

# For each of our types, the nearest of ccgm's.
_CCGM_TYPES = {"user": "preference", "feedback": "preference", "project": "pitfall", "reference": "pattern"}

# The "acme/shop" of "git@github.com:acme/shop.git".
_OWNER_AND_NAME = lazy_pattern(r"[:/]([^/:]+/[^/]+?)(?:\.git)?/?$")
# What becomes one dash in a project's slug, such as "/" or "__".
_NOT_IN_A_SLUG = lazy_pattern(r"[^a-z0-9]+")


class Learnings(Store):
    """ccgm's folder of learnings. Each folder in it is a scope: a project's, or the global one."""

    format = FORMAT
    features = frozenset({"paragraphs", "confidence", "tags", "type"})

    def __init__(self, path: Path) -> None:
        self.name = f"learnings:{path}"
        self.path = path
        self.main_path = path
        self.boundary = path

    def scope(self, location: Location) -> str:
        """Return ccgm's slug for the project, which names its folder."""
        remote = _OWNER_AND_NAME.search(location.origin)
        name = remote[1] if remote else location.root.name
        name = location.environ.get("CCGM_LEARNINGS_PROJECT") or name
        return _NOT_IN_A_SLUG.sub("-", name.lower()).strip("-") or "unknown"

    def is_in_use(self, location: Location) -> bool:
        # One store serves every project. A project uses it if it has a folder there.
        return os.path.isdir(self.path / self.scope(location))

    def watched_files(self, memory: Memory) -> list[Path]:
        # A row in any shard can retire a learning, and a new shard changes its folder.
        shards = list((self.path / memory.scope).rglob("*.jsonl"))
        return shards + [shard.parent for shard in shards]

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reader = FileReader(draft, self.path)
        # Only an admin may change the global scope. With no location, the whole store is read, as an admin would.
        is_admin = location is None or location.environ.get("CCGM_LEARNINGS_ADMIN") == "1"
        memories = []
        retired = []
        elsewhere = []
        for scope in reader.names(self.path):
            if (self.path / scope).is_file():
                continue
            if location and scope not in (self.scope(location), _GLOBAL):
                # Another project's scope. `reader` is not used, so that its faults are not reported here.
                for entry in self._live_entries(scope, draft).values():
                    elsewhere.append(to_memory(entry, self.name, scope))
                continue

            entries = read_entries(self.path / scope, reader)
            reader.texts |= shard_texts(entries)
            reader.defects += rivalry_defects(entries)
            reader.defects += hidden_twin_defects(entries)
            rivals = rival_ids(entries)  # Entries that supersede one and the same entry.
            for entry in entries.values():
                memory = to_memory(entry, self.name, scope)
                memory = replace(
                    memory,
                    read_only=scope == _GLOBAL and not is_admin,
                    contested=memory.contested or entry.id in rivals,
                )
                if entry.is_live:
                    memories.append(memory)
                else:
                    retired.append(memory)

        decay = reader.json(self.path / "config.json", Decay) or Decay()
        contents = reader.contents(
            memories,
            store_settings=StoreSettings(decay=decay, mirrors_vault=True),
            retired=tuple(retired),
            elsewhere=tuple(elsewhere),
            global_scope=_GLOBAL,
        )
        if location is None:
            return contents
        return nightly.with_its_records(contents, self.name, self.scope(location), location, draft)

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        return _row_id(change.id)

    def needs_new_id(self, change: Change) -> bool:
        # No row is ever edited, so new words, new tags, new files or a new scope take a new entry.
        if change.moves:
            return True
        if not change.revises or change.op not in ("update", "merge"):
            return False
        old = change.revises
        has_other_labels = _tags_after(old, change) != set(old.tags) or _files_after(old, change) != set(old.files)
        return change.text != old.text or has_other_labels

    def supports(self, op: Op, memory: Memory) -> bool:
        return True

    def add(self, change: Change, draft: Draft) -> None:
        superseded = self._superseded_by(change)
        if superseded:
            self._supersede(superseded, change, draft)
        else:
            self._append(change.scope, _new_entry(change), change, draft)

    def revise(self, change: Change, draft: Draft) -> None:
        assert change.revises
        if self.needs_new_id(change):
            self._supersede(change.revises, change, draft)
        elif change.op == "verify":
            self._act_on(change.revises, "verify", change, draft)
        elif change.op == "contest":
            self._act_on(change.revises, "contradict", change, draft)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        self.revise(change, draft)  # The change's text is the repaired one.

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        if memory == self._superseded_by(change):
            return  # A superseded entry is retired by the row that `add` writes.
        if self._has_live_twin(memory, draft):
            self._retire_through_a_marker(memory, change, draft)
        else:
            self._act_on(memory, "deprecate", change, draft, deprecated=True)

    def _has_live_twin(self, memory: Memory, draft: Draft) -> bool:
        """Return whether another live entry has the same key. A search across projects pools every scope."""
        key = rows.key_of(self._require_live(memory, draft))
        for scope in FileReader(draft).names(self.path):
            if (self.path / scope).is_file():
                continue
            for entry in self._live_entries(scope, draft).values():
                is_itself = scope == memory.scope and entry.id == memory.id
                if not is_itself and rows.key_of(entry.row) == key:
                    return True
        return False

    def _retire_through_a_marker(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Supersede an entry with a marker that has other words, and deprecate the marker.

        ccgm's search drops superseded entries first, then all but the newest of each key, and deprecated entries
        last. So a twin that was merely deprecated would hide the twin that is meant to stay.
        """
        fields = _carried_over(self._require_live(memory, draft))
        fields["id"] = _row_id(change.id, "marker", memory.id)
        fields["content"] = f"Retired copy {memory.id}."
        fields["supersede_reason"] = "Another entry has the same words."
        self._act_on(memory, "supersede", change, draft, **fields)
        deprecation = _action_row("deprecate", fields["id"], fields["content"], change) | {"deprecated": True}
        self._append(memory.scope, deprecation, change, draft)

    def move(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Promote an entry: it starts again in the wider scope, with the sessions that bear it out."""
        old_row = self._require_live(memory, draft)
        # Each project that has it may propose this, and only the first adds it.
        wider_entries = self._live_entries(change.scope, draft).values()
        if not any(identical(entry.row["content"], memory.text) for entry in wider_entries):
            self._append(change.scope, _promoted_entry(old_row, change), change, draft)
        self.archive(memory, change, draft)

    def post_write_actions(self, edits: Sequence[FileEdit], location: Location) -> Sequence[PostWriteAction]:
        """Return a request to clear ccgm's cache of each scope in which a shard lost a row.

        Its cache assumes that shards are append-only, which an undo breaks.
        """
        actions = []
        for edit in edits:
            shard = Path(edit.path)
            has_only_grown = (edit.after or b"").startswith(edit.before or b"")
            if not has_only_grown and shard.is_relative_to(real(self.path)):
                scope = shard.parents[1].name  # Shards are at SCOPE/agents/WRITER.jsonl.
                cache = self._cache_folder(location) / scope
                actions.append(PostWriteAction("clear", str(cache), _CACHE_FILES))
        return actions

    def _cache_folder(self, location: Location) -> Path:
        chosen = location.environ.get("CCGM_LEARNINGS_CACHE_DIR")
        if chosen:
            return expand(chosen, location.home)
        return self.path.with_name(f"{self.path.name}-cache")

    def _live_entries(self, scope: str, draft: Draft) -> Mapping[str, Learning]:
        return live_entries(self.path / scope, draft)

    def _require_live(self, memory: Memory, draft: Draft) -> ShardRow:
        """Return a memory's row, or raise DreamingError if another writer has retired it."""
        entry = self._live_entries(memory.scope, draft).get(memory.id)
        if entry is None:
            raise DreamingError(f"The learning {memory.id} has been superseded or deprecated since this was proposed.")
        return entry.row

    def _superseded_by(self, change: Change) -> Memory | None:
        """Return the entry of this store that a change's new entry takes the place of, or None."""
        if change.projects:
            return None  # A row that supersedes an entry stays in that entry's scope, and this lesson is for all.
        if change.op == "supersede" and change.adds and change.store == self.name:
            for memory in change.retires:
                if memory.store == self.name:
                    return memory
        return None

    def _supersede(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Draft the row that replaces an entry with the change's text.

        ccgm would not carry over the tags and files. The `source` says how far an entry is trusted, and is kept.
        """
        fields = _carried_over(self._require_live(memory, draft))
        # The row's own tags and files are used, since those of its memory are redacted.
        unredacted = replace(memory, tags=tuple(fields["tags"]), files=tuple(fields["files"]))
        fields["tags"] = sorted(_tags_after(unredacted, change))
        fields["files"] = sorted(_files_after(unredacted, change))
        fields["id"] = change.memory_id
        fields["content"] = change.text
        fields["supersede_reason"] = sanitise(shorten(change.reason, rows.MAX_CONTENT // 2))
        self._act_on(memory, "supersede", change, draft, **fields, **_provenance(change))

    def _act_on(self, memory: Memory, op: str, change: Change, draft: Draft, **fields: object) -> None:
        """Draft a row that acts on a live entry, with any further fields."""
        content = self._require_live(memory, draft)["content"]
        self._append(memory.scope, _action_row(op, memory.id, content, change) | fields, change, draft)

    def _append(self, scope: str, row: ShardRow, change: Change, draft: Draft) -> None:
        rows.append(self.path / scope, row, change.decided_at or change.proposed_at, draft)


def _row_id(*parts: str) -> str:
    """Return an id in ccgm's form, which is the same whenever the change is drafted."""
    return rows.digest(" ".join(parts))[: rows.ID_LENGTH]


def _action_row(op: str, target_id: str, target_content: str, change: Change) -> ShardRow:
    """Return the fields that every row has which acts on an entry."""
    return {
        "id": _row_id(change.id, op, target_id),
        "op": op,
        "target_id": target_id,
        "expected_sha256": rows.digest(target_content),
    }


def _tags_after(memory: Memory, change: Change) -> set[str]:
    """Return an entry's tags together with those of the memories that a change merges into it."""
    tags = set(memory.tags)
    for retired in change.retires:
        tags.update(retired.tags)
    return tags


def _files_after(memory: Memory, change: Change) -> set[str]:
    """Return an entry's files together with those of the memories merged into it, under any new names."""
    files = set(memory.files)
    for retired in change.retires:
        files.update(retired.files)
    if change.repair and change.repair.swaps:
        return {swapped(file, change.repair.swaps) for file in files}
    return files


def _new_entry(change: Change) -> ShardRow:
    """Return the fields of the row that adds a change's text."""
    memory = as_memory(change)
    # A memory that is copied from another format may have an importance instead, which is on the same scale.
    confidence = memory.confidence or change.confidence or memory.importance or default_confidence(change.sessions)
    return {
        "id": change.memory_id,
        "op": "add",
        "content": change.text,
        "type": memory.type if memory.type in rows.TYPES else _CCGM_TYPES[change.type],
        "source": _source_of(change),
        "confidence": min(rows.MAX_CONFIDENCE, max(rows.MIN_CONFIDENCE, round(confidence))),
        "tags": sorted({tag.lower() for tag in memory.tags}),
        "files": list(memory.files),
        "deprecated": False,
        **_provenance(change),
    }


def _source_of(change: Change) -> str:
    if any(item.typed for item in change.evidence):
        return "user-stated"
    if change.author:
        return "inferred"
    return "observed"


def _promoted_entry(old_row: ShardRow, change: Change) -> ShardRow:
    """Return the fields of the row that adds an entry again, in a wider scope."""
    fields = _carried_over(old_row)
    fields["id"] = change.memory_id
    fields["op"] = "add"
    fields["content"] = old_row["content"]
    fields["deprecated"] = False
    fields["reviewed_by"] = rows.WRITER
    if old_row.get("trigger"):
        fields["trigger"] = old_row["trigger"]
    return fields | _provenance(change)


def _carried_over(old_row: ShardRow) -> ShardRow:
    """Return the fields that an entry hands to the one that takes its place."""
    return {
        "type": old_row["type"],
        "source": old_row.get("source", rows.DEFAULT_SOURCE),
        "confidence": old_row.get("confidence", rows.DEFAULT_CONFIDENCE),
        "tags": rows.strings_in(old_row, "tags"),
        "files": rows.strings_in(old_row, "files"),
    }


def _provenance(change: Change) -> ShardRow:
    """Return the fields for the sessions that a change came from and for its trigger, if any."""
    fields: ShardRow = {}
    sessions = list(as_memory(change).sessions)
    if sessions:
        fields["source_session"] = sessions[-1]
        fields["evidence_sessions"] = sessions
    if change.trigger:
        fields["trigger"] = msgspec.to_builtins(change.trigger)
    return fields
