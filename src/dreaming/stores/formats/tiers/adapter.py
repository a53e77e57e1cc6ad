"""The `tiers` store. Nothing outside the subagent's own folder is read or written.

It has three kinds of memory: critical facts, which are lines of one file, the entries of its
logs, and patterns, which have a file each.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream, Op
from dreaming.records.contents import StoreContents, StoreSettings
from dreaming.records.memories import Memory
from dreaming.stores.editing import entries, note_edits, rules
from dreaming.stores.editing.escaping import one_line
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.names import new_slug
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.editing.whole_files import move_to_archive
from dreaming.stores.formats.tiers import FORMAT, critical, diary, log_edits, logs, patterns
from dreaming.stores.formats.tiers.memories import read_logs, with_mentions
from dreaming.stores.store import Location, Store

# mhlavac's own dream skips a store with under 10 entries, or one that had a dream within 7 days.
# Its audit calls a dream overdue after 30.
_SETTINGS = StoreSettings(sums_up=True, fewest=10, rest_days=7, due_days=30, is_curated=True, words=critical.MAX_WORDS)

_CRITICAL_IMPORTANCE = 8  # Of a critical fact that becomes an entry: enough that it is never dropped.


class Tiers(Store):
    """One subagent's folder, `.agents/NAME`."""

    format = FORMAT
    features = frozenset({"paragraphs", "links", "pin", "importance", "tags", "dates"})

    def __init__(self, path: Path) -> None:
        self.name = f"tiers:{path}"
        self.path = path
        self.main_path = path / "memory" / critical.FILE_NAME
        self.boundary = path
        self._memory_folder = path / "memory"
        self._archive_folder = path / "archive"

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reader = FileReader(draft, self.path)
        memories = critical.read(self.name, self.main_path, reader.memory_text(self.main_path) or "")
        memories += read_logs(self.name, self._memory_folder, reader)
        memories += patterns.read(self.name, self._memory_folder, reader)
        index_text = reader.text_or_empty(self._memory_folder / "INDEX.md")
        last_dream = diary.last_dream(self.path, reader)

        archived = read_logs(self.name, self._archive_folder, FileReader(draft, self.path))
        # An entry's date is that of its wording. None says when it was archived.
        retired = [replace(memory, written="") for memory in archived]
        return reader.contents(
            with_mentions(memories, index_text),
            store_settings=_SETTINGS,
            retired=tuple(retired),
            dreamed=last_dream,
        )

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        ids = [memory.id for memory in self.load(draft).memories]
        return new_slug(change, [*taken, *ids])

    def supports(self, op: Op, memory: Memory) -> bool:
        if _is_critical_fact(memory):
            return rules.supports(op, memory)
        if patterns.is_pattern(memory):
            return op not in ("move", "verify")
        return op != "move"

    def add(self, change: Change, draft: Draft) -> None:
        if change.op == "summarize":
            patterns.add(self.name, self._memory_folder, change, draft)
            return
        entry = entries.as_memory(change)
        if not entry.importance:
            importance = round(entry.confidence) or log_edits.importance_for(change.sessions)
            entry = replace(entry, importance=importance)
        if not change.copies:
            entry = replace(entry, text=f"{entry.text}\n\n**Why:** {one_line(change.reason)}")
        log_edits.append(self._memory_folder / _log_for(change), change.memory_id, entry, draft)

    def revise(self, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        if _is_critical_fact(memory) and change.is_verbatim:
            critical.retype(memory, change.text, draft)
        elif _is_critical_fact(memory):
            critical.reword(memory, change.text, draft)
        elif patterns.is_pattern(memory):
            patterns.revise(memory, change, draft)
        else:
            log_edits.revise(memory, change, draft)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        if change.revises:
            self.revise(change, draft)  # The change's text is the repaired one.
        elif repair.action == "drop-comments":
            critical.drop_comments(self.main_path, draft)
        else:
            critical.add(self.main_path, repair.text.split("\n"), draft)

    def pin(self, memory: Memory, draft: Draft, *, is_pinned: bool) -> None:
        if patterns.is_pattern(memory):
            note_edits.pin(Lines(Path(memory.file), draft), is_pinned=is_pinned)
        else:
            log_edits.pin(memory, draft, is_pinned=is_pinned)

    def move(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Take a critical fact, for which its file has no room, down into the log of decisions."""
        text = critical.remove(self.main_path, memory, draft)
        slug = self.new_id(replace(change, title=memory.text), draft, ())
        entry = Memory(id="", store="", text=text, importance=_CRITICAL_IMPORTANCE, created=change.day)
        log_edits.append(self._memory_folder / logs.DECISIONS, slug, entry, draft)

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Move a memory to a file of the same name under `archive/`, where the agent does not look.

        A critical fact only leaves its file. The ledger keeps it.
        """
        path = Path(memory.file)
        archive_path = self._archive_folder / path.relative_to(self._memory_folder)
        if _is_critical_fact(memory):
            critical.remove(path, memory, draft)
        elif patterns.is_pattern(memory):
            move_to_archive(path, archive_path, draft)
        else:
            log_edits.archive(memory, archive_path, change, draft)

    def back_up(self, dream: Dream, draft: Draft) -> None:
        diary.take_snapshot(self.path, dream, draft)

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        diary.draft_entry_and_log(self.name, self.path, dream, changes, draft)


def _is_critical_fact(memory: Memory) -> bool:
    return memory.kind != "note"


def _log_for(change: Change) -> str:
    """Return the name of the log that takes a new lesson."""
    is_by_local_rules = change.sessions and not change.author and not change.copies
    # The only facts about a project that local rules find are the agent's wrong guesses.
    if is_by_local_rules and change.type == "project":
        return logs.WHAT_DOESNT
    return logs.WHAT_WORKS
