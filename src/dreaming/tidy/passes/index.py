"""The pass that checks whether the agent can reach each note, through the index and through other notes' links.

It finds `index-drift`, `index-overflow`, a `dead-link` and an `orphan`.
"""

import os
from collections.abc import Iterator, Mapping, Sequence

from dreaming.records.actions import Mend, Repair
from dreaming.records.contents import IndexLine
from dreaming.records.findings import Diagnosis, FindingKind
from dreaming.records.links import link_key
from dreaming.records.memories import Memory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.compare import conflicts
from dreaming.text.display import count
from dreaming.text.patterns import lazy_pattern
from dreaming.text.similarity import content_terms
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose, diagnose_file, new_finding
from dreaming.tidy.lines import Line
from dreaming.tidy.pairs import first_claim

_MAX_NOTES_NAMED = 30
_MANY_MISSING_NOTES = 5
_MIN_TERMS = 4  # With fewer, it means little that a line has nothing in common with its note.

# Two groups: the name in "[[name|label]]", and the file in "](name.md)". Code matches first, with neither.
_LINK = lazy_pattern(r"`[^`]*`|\[\[([^][\s|#][^][|#]*+)[^][]*\]\]|\]\((?:\./)?([\w.-]+\.md)\)")


def index(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield, for each store with an index, the faults of its lines and then those of its notes."""
    stores = context.indexed_stores()
    if not stores:
        raise NothingToDoError("No store has notes or an index.")
    for store in stores:
        entries = store.contents.index or ()
        notes = {memory.id: memory for memory in store.contents.memories if memory.kind == "note"}
        yield from _check_entries(context, store.name, entries, notes)
        unloaded_entries = [entry for entry in entries if not entry.loads]
        if unloaded_entries:
            yield _diagnose_overflow(context, store.name, unloaded_entries)
        yield from _check_notes(context, store, list(notes.values()))


# The lines of the index


def _check_entries(
    context: TidyContext, store: str, entries: Sequence[IndexLine], notes: Mapping[str, Memory]
) -> Iterator[Diagnosis]:
    # With so many notes missing, they are more likely not synced than gone, and these lines are all that is left.
    missing_count = len([entry for entry in entries if not entry.there])
    most_are_missing = missing_count >= _MANY_MISSING_NOTES and 2 * missing_count > len(entries)

    first_entries: dict[str, IndexLine] = {}
    for entry in entries:
        first_entry = first_entries.setdefault(entry.target, entry)
        is_repeat = first_entry is not entry
        if not entry.there and not is_repeat:
            message = f"This line points to {entry.target}, which is not there."
            repair = Repair("unlist", store, entry.target)
            yield _diagnose_entry(context, "dead-link", entry, message, repair, is_sure=not most_are_missing)
        elif entry.there and is_repeat:
            message = f"{entry.target} is listed already, on line {first_entry.line}."
            yield _diagnose_entry(context, "index-drift", entry, message, Repair("list-once", store, entry.target))
        elif entry.target in notes:
            drift = _diagnose_drift(context, entry, notes[entry.target])
            if drift:
                yield drift


def _diagnose_drift(context: TidyContext, entry: IndexLine, note: Memory) -> Diagnosis | None:
    """Return a diagnosis if a line goes against its note or has nothing to do with it, or else None."""
    summary = entry.hook.removeprefix("(contested) ")
    description = note.summary if note.head else ""  # Only a note with frontmatter has one of its own.
    whole_note = f"{note.id} {note.name} {description} {note.text}"
    if summary and summary in whole_note:
        return None

    claim = first_claim(note)
    title_conflicts = conflicts(entry.title, claim)
    if title_conflicts or conflicts(summary, claim):
        message = f'This line says "{summary}", and {note.id} says "{claim}"'
        repair = Repair("reword", note.store, note.id, text=claim)
        is_sure = not note.pinned and not title_conflicts
        return _diagnose_entry(context, "index-drift", entry, message, repair, is_sure=is_sure)

    line_terms = content_terms(f"{entry.title} {summary}")
    if len(line_terms) >= _MIN_TERMS and line_terms.isdisjoint(content_terms(whole_note)):
        message = f"This line has nothing in common with {note.id}."
        repair = Repair("reword", note.store, note.id)
        return _diagnose_entry(context, "index-drift", entry, message, repair, is_sure=False)
    return None


def _diagnose_overflow(context: TidyContext, store: str, unloaded_entries: Sequence[IndexLine]) -> Diagnosis:
    names = ", ".join(entry.target for entry in unloaded_entries[:_MAX_NOTES_NAMED])
    if len(unloaded_entries) > _MAX_NOTES_NAMED:
        names += f" and {len(unloaded_entries) - _MAX_NOTES_NAMED} more"
    notes = count(len(unloaded_entries), "note")
    message = f"The agent stops reading the index before this line, so it never sees {notes}: {names}."
    return _diagnose_entry(context, "index-overflow", unloaded_entries[0], message, Repair("spill", store))


def _diagnose_entry(
    context: TidyContext, kind: FindingKind, entry: IndexLine, message: str, repair: Repair, *, is_sure: bool = True
) -> Diagnosis:
    """Return a diagnosis on a line of the index. The repair is part of its id, and is its fix only if it is sure."""
    id_parts = [entry.target, repair.action, entry.hook]
    finding = new_finding(
        context, kind, message, store=repair.store, path=entry.path, line=entry.line, id_parts=id_parts
    )
    if not is_sure:
        return Diagnosis(finding)
    line = context.lines_of_file(entry.path)[entry.line - 1]
    return diagnose_file(context, finding, repair, quote=line.text)


# The notes


def _check_notes(context: TidyContext, store: LoadedStore, notes: Sequence[Memory]) -> Iterator[Diagnosis]:
    listed_ids = {entry.target for entry in store.contents.index or ()}
    index_prose = " ".join(memory.text for memory in store.contents.memories if memory.kind != "note")
    note_keys: set[str] = set()
    for note in notes:
        note_keys.update(map(link_key, note.names))

    for note in notes:
        if note.id not in listed_ids and note.id not in index_prose:
            action = None
            if note.text:
                action = Mend(repair=Repair("list", store.name, note.id))
            message = f"The index does not list the note {note.id}, so the agent never hears of it."
            yield diagnose(context, "orphan", [note], message, action=action)
        if "[" in note.text:
            yield from _dead_links(context, note, note_keys)


def _dead_links(context: TidyContext, note: Memory, note_keys: set[str]) -> Iterator[Diagnosis]:
    for line in context.lines(note):
        for name in _linked_names(line):
            if link_key(name) not in note_keys and not _is_a_file(context, note, name):
                message = f'It links to "{name}", and no note has that name.'
                yield diagnose(context, "dead-link", [note], message, line=line.number, about=name)


def _linked_names(line: Line) -> list[str]:
    if not line.is_prose:
        return []
    names = []
    for note_name, file_name in _LINK.findall(line.text):
        if note_name or file_name:
            names.append(note_name or file_name)
    return names


def _is_a_file(context: TidyContext, note: Memory, name: str) -> bool:
    """Return whether there is something of this name at the project's root, or beside the note."""
    folders = (context.root, os.path.dirname(note.file))
    return any(os.path.exists(os.path.join(folder, name)) for folder in folders)
