"""Patterns: the notes in `memory/_shared/`, each of which sums up several entries of the logs."""

from pathlib import Path

from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.stores.editing import links, note_edits, notes
from dreaming.stores.editing.escaping import inert, one_line
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.editing.whole_files import require_absent
from dreaming.stores.formats.tiers import log_edits
from dreaming.stores.formats.tiers.logs import PATTERNS_FOLDER

_SCOPE = f"memory/{PATTERNS_FOLDER}"


def is_pattern(memory: Memory) -> bool:
    """Return whether a memory of this store is a pattern, and no entry or critical fact."""
    return memory.scope == _SCOPE


def relative_path(slug: str) -> str:
    """Return the path of a pattern's file from the memory folder, as entries and the diary name it."""
    return f"{PATTERNS_FOLDER}/{slug}.md"


def read(store_name: str, memory_folder: Path, reader: FileReader) -> list[Memory]:
    """Return a store's patterns."""
    patterns = []
    for name in reader.names(memory_folder / PATTERNS_FOLDER):
        path = memory_folder / PATTERNS_FOLDER / name
        if path.suffix != ".md":
            continue
        text = reader.memory_text(path)
        if text:
            note = notes.read(store_name, path, text).memory
            patterns.append(replace(note, id=path.stem, name=path.stem, type="reference", scope=_SCOPE))
    return patterns


def add(store_name: str, memory_folder: Path, change: Change, draft: Draft) -> None:
    """Draft a pattern that lists the entries that it sums up.

    The entries stay. Each gets a pointer to the pattern, unless it is pinned or important.
    """
    pattern_path = relative_path(change.memory_id)
    require_absent(memory_folder / pattern_path, draft)
    entries = []
    for memory in change.sums:
        is_log_entry = memory.kind == "note" and memory.end  # A pattern has its file to itself.
        if memory.store == store_name and is_log_entry:
            entries.append(memory)

    lines = [f"# {one_line(change.title)}", "", inert(change.text), "", "Source entries:", ""]
    for entry in entries:
        log = Path(entry.file).relative_to(memory_folder).as_posix()
        lines.append(f"- {entry.id} ({log})")
    text = "\n".join(lines) + "\n"
    draft.write(memory_folder / pattern_path, text.encode())

    for entry in entries:
        if not entry.resists("archive"):
            _point_to_pattern(entry, pattern_path, draft)


def _point_to_pattern(memory: Memory, pattern_path: str, draft: Draft) -> None:
    """Add a pattern to an entry's `promoted_to`, if the entry is still there."""
    file = Lines(Path(memory.file), draft)
    entries = log_edits.entries_named(file, memory.id)
    if not entries:
        return
    earlier_paths = entries[0].fields.get("promoted_to")
    paths = f"{earlier_paths}, {pattern_path}" if earlier_paths else pattern_path
    log_edits.set_fields(file, entries[0], {"promoted_to": paths})
    file.save()


def revise(pattern: Memory, change: Change, draft: Draft) -> None:
    """Draft an update, merge or contest of a pattern, unless it has been reworded meanwhile."""
    links.check_and_list_redirects(pattern, draft)  # For the check: this store redirects no links.
    file = Lines(Path(pattern.file), draft)
    note_edits.revise_body(file, change)
    file.save(shared=False)
