"""The `vault` store: Claude Code's auto-memory, a folder of notes with an index."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from dreaming.files import Draft, decode, real
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream, Op
from dreaming.records.contents import Defect, IndexLine, StoreContents, StoreSettings
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Memory
from dreaming.stores.editing import entries, links, note_edits, notes, rules
from dreaming.stores.editing.escaping import one_line, squeeze
from dreaming.stores.editing.frontmatter_edits import yaml_string
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.names import free_name, slugify
from dreaming.stores.editing.notes import ParsedNote
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.editing.whole_files import move_to_archive, read_existing, require_absent
from dreaming.stores.formats.vault import FORMAT, index, index_edits, state
from dreaming.stores.formats.vault.index import INDEX, INDEX_FILES, Entry
from dreaming.stores.store import Location, Store
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import shorten
from dreaming.text.sentences import capitalized, title_of, uncapitalized

_ARCHIVE_FOLDER = ".dream/archive"
_WORDS_OF_A_FILE_NAME = 7
_MAX_EXCERPT = 150  # The characters of a note's text that stand in for a missing summary.

# What joins the words of a name such as "use-pnpm" or "use_pnpm".
_WORD_JOINERS = lazy_pattern(r"[-_]+")


class Vault(Store):
    """A folder with a Markdown file for each note, and an index that the agent loads."""

    format = FORMAT
    features = frozenset({"title", "summary", "paragraphs", "links", "pin", "importance", "tags", "dates", "type"})

    def __init__(self, path: Path) -> None:
        self.name = f"vault:{path}"
        self.path = path
        self.main_path = path / INDEX

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reader = FileReader(draft)
        texts = self._read_texts(self._file_names(draft), reader)
        return self._contents(texts, index.read_entries(self.path, texts), reader)

    def load_part(self, draft: Draft, files: Collection[str], location: Location | None = None) -> StoreContents:
        folder = real(self.path)
        names = {os.path.basename(file) for file in files if os.path.dirname(file) == folder}
        if any(os.path.dirname(file) != folder and file.lower().endswith(".md") for file in files):
            names.update(self._symbolic_links())  # Any of them may lead to that file.
        names = {name for name in names if name.lower().endswith(".md") and name not in INDEX_FILES}

        reader = FileReader(draft)
        texts = self._read_texts(INDEX_FILES, reader)
        index_lines = index.read_entries(self.path, texts, overflow_notes=names)
        for line in index_lines:
            if line.there and os.path.basename(line.target) == line.target:
                names.add(line.target)
        texts |= self._read_texts(sorted(names), reader)
        return self._contents(texts, index_lines, reader)

    def _symbolic_links(self) -> list[str]:
        try:
            with os.scandir(self.path) as listing:
                return [entry.name for entry in listing if entry.is_symlink()]
        except OSError:  # There is no vault yet, or reading its index will say what is wrong.
            return []

    def _read_texts(self, names: Sequence[str], reader: FileReader) -> dict[str, str]:
        texts = {}
        for name in names:
            text = reader.memory_text(self.path / name)
            if text is not None:
                texts[name] = text
        return texts

    def _contents(
        self, texts: Mapping[str, str], index_lines: tuple[IndexLine, ...], reader: FileReader
    ) -> StoreContents:
        parsed_notes = self._parse_notes(texts, index_lines)
        reader.defects += _defects_of(parsed_notes)
        memories = index.read_prose(self.name, self.path, texts)
        memories += [note.memory for note in parsed_notes]
        last_dream = state.last_dream(self.path, reader)
        return reader.contents(
            memories,
            dreamed=last_dream,
            index=index_lines,
            limit=index.MAX_BYTES,
            store_settings=StoreSettings(framed=True),
        )

    def _parse_notes(self, texts: Mapping[str, str], index_lines: Sequence[IndexLine]) -> list[ParsedNote]:
        first_lines: dict[str, IndexLine] = {}
        for index_line in index_lines:
            first_lines.setdefault(index_line.target, index_line)

        parsed_notes = []
        for name, text in texts.items():
            if name in INDEX_FILES:
                continue
            line = first_lines.get(name)
            if line is None:
                parsed_notes.append(notes.read(self.name, self.path / name, text))
            else:
                parsed_notes.append(notes.read(self.name, self.path / name, text, line.title, line.hook))
        return parsed_notes

    def is_in_use(self, location: Location) -> bool:
        return self.main_path.exists()

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        slug = slugify(change.title, _WORDS_OF_A_FILE_NAME).replace("-", "_") or change.id
        taken_names = {name.lower() for name in (*taken, *self._file_names(draft))}
        stem = free_name(f"{change.type}_{slug}", lambda stem: f"{stem}.md" in taken_names, separator="_")
        return f"{stem}.md"

    def supports(self, op: Op, memory: Memory) -> bool:
        if op == "move":
            return False
        return memory.kind == "note" or rules.supports(op, memory)

    def add(self, change: Change, draft: Draft) -> None:
        file_name = change.memory_id
        require_absent(self.path / file_name, draft)
        draft.write(self.path / file_name, _new_note(file_name, change).encode())
        entry = _entry_for(file_name, change.title, one_line(change.summary or change.text))
        if not change.copies:  # A copy of an old memory has no better claim than the notes that are there.
            index_edits.make_room(self.path, entry, lambda: self._least_needed_first(change.day, draft), draft)
        index_edits.add(self.path, entry, change.type, draft)

    def _least_needed_first(self, today: str, draft: Draft) -> list[str]:
        """Return the notes in the index that may give way to a new lesson: none that is pinned, or was written today.

        Facts go before the user's own wishes, because an agent looks up a fact when it needs one.
        """
        contents = self.load_part(draft, files=())
        listed = {line.target for line in contents.index or () if line.path == str(self.main_path)}
        movable = []
        for note in contents.memories:
            if note.id in listed and not note.pinned and note.written[:10] != today:
                movable.append(note)
        movable.sort(key=lambda note: (note.type in ("user", "feedback"), note.importance, note.written))
        return [note.id for note in movable]

    def revise(self, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        if memory.kind != "note":  # It is prose in the index itself.
            file = Lines(Path(memory.file), draft)
            rules.revise(file, rules.find(file, memory), change)
            return

        rebased = links.rebase(change, memory, draft)
        note_edits.revise(Lines(Path(memory.file), draft), rebased)
        self._redirect_links(memory, change, draft)
        if change.op == "contest" or change.summary:
            index_edits.reword(self.path, memory.id, lambda entry: _revised_entry(entry, memory, change), draft)

    def _redirect_links(self, kept: Memory, change: Change, draft: Draft) -> None:
        """Make links to the notes that a merge takes in lead to the one that stays."""
        merged = [memory for memory in change.retires if memory.store == self.name and memory.kind == "note"]
        if not merged:
            return
        for name in self._file_names(draft):
            has_links = b"[[" in (draft.read(self.path / name) or b"")
            if has_links and name not in INDEX_FILES and not self._read_note(name, draft).pinned:
                links.redirect(self.path / name, merged, kept, draft)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        if change.revises:
            self._swap_names(change.revises, repair.swaps, draft)
        elif repair.action == "list":
            note = self._read_note(repair.name, draft)
            index_edits.add(self.path, _entry_for_unlisted(note), note.type, draft)
        elif repair.action == "reword":
            index_edits.reword(self.path, repair.name, lambda entry: replace(entry, summary=repair.text), draft)
        elif repair.action == "spill":
            index_edits.spill(self.path, draft)
        else:
            index_edits.remove(self.path, repair.name, draft, keep_first=repair.action == "list-once")

    def _swap_names(self, memory: Memory, swaps: Sequence[tuple[str, str]], draft: Draft) -> None:
        file = Lines(Path(memory.file), draft)
        if memory.kind == "note":
            rules.swap(file, 0, len(file.lines), swaps)
            file.save(shared=False)
        else:
            rule = rules.find(file, memory)
            rules.swap(file, rule.start, rule.end, swaps)
            file.save()

        def swapped(entry: Entry) -> Entry:
            return Entry(entry.file, rules.swapped(entry.title, swaps), rules.swapped(entry.summary, swaps))

        index_edits.reword(self.path, memory.id, swapped, draft)

    def pin(self, memory: Memory, draft: Draft, *, is_pinned: bool) -> None:
        note_edits.pin(Lines(Path(memory.file), draft), is_pinned=is_pinned)

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        path = Path(memory.file)
        if memory.kind != "note":  # It is prose in the index itself.
            file = Lines(path, draft)
            rules.remove(file, rules.find(file, memory))
            return
        move_to_archive(path, self.path / _ARCHIVE_FOLDER / path.name, draft)
        index_edits.remove(self.path, memory.id, draft)

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        state.record(self.path, dream, changes, draft)

    def _file_names(self, draft: Draft) -> list[str]:
        return [name for name in draft.names(self.path) if name.lower().endswith(".md")]

    def _read_note(self, name: str, draft: Draft) -> Memory:
        path = self.path / name
        return notes.read(self.name, path, decode(read_existing(path, draft))).memory


def _defects_of(parsed_notes: Sequence[ParsedNote]) -> list[Defect]:
    # Older vaults have no frontmatter at all, so lacking it is a fault only where most notes have it.
    with_frontmatter = [note for note in parsed_notes if note.memory.head]
    is_frontmatter_usual = len(with_frontmatter) > len(parsed_notes) / 2
    defects = []
    for note in parsed_notes:
        if note.fault:
            defects.append(Defect(note.memory.file, 1, note.fault))
        elif is_frontmatter_usual and not note.memory.head:
            defects.append(Defect(note.memory.file, 1, "It has no frontmatter, as the other notes do."))
    return defects


def _new_note(file_name: str, change: Change) -> str:
    """Return the text of the note that a change adds."""
    note = entries.as_memory(change)
    name = note.name
    if not name:  # That of "feedback_use_pnpm.md" is "use-pnpm".
        name = file_name.removesuffix(".md").partition("_")[2].replace("_", "-")
    lines = ["---", f"name: {yaml_string(name)}", f"description: {yaml_string(note.summary)}", "metadata:"]
    for key, value in _metadata(note, change).items():
        if value:
            lines.append(f"  {key}: {value}")
    lines += ["---", "", entries.with_why_and_how(change), ""]
    return "\n".join(lines)


def _metadata(note: Memory, change: Change) -> dict[str, str]:
    first_session = note.sessions[0] if note.sessions else "none"
    metadata = {
        "node_type": "memory",
        "type": change.type,
        "created": note.created,
        "updated": note.written,
        "originSessionId": yaml_string(first_session),
    }
    if note.pinned:
        metadata["pinned"] = "true"
    if note.importance:
        metadata["importance"] = str(note.importance)
    if note.cause:
        metadata["attribution"] = yaml_string(note.cause)
    if note.tags:
        metadata["tags"] = f"[{', '.join(map(yaml_string, note.tags))}]"
    return metadata


def _entry_for(file_name: str, title: str, lesson: str) -> Entry:
    """Return the index entry for a lesson.

    Only the index is loaded, so the entry has to carry the whole lesson, and should not say it twice.
    """
    when, do = split_situation(lesson)
    if when and do.lower() == f"{title}.".lower():
        return Entry(file_name, title, uncapitalized(when))
    if lesson.startswith(f"{title}; "):
        return Entry(file_name, title, lesson.removeprefix(f"{title}; "))
    return Entry(file_name, title_of(title), lesson)


def _revised_entry(entry: Entry, old_note: Memory, change: Change) -> Entry:
    """Return a note's index entry after a contest, or after a change that brings a new summary."""
    if change.op == "contest":
        return replace(entry, summary=f"(contested) {entry.summary}")
    old_lesson = (old_note.summary + old_note.gist).lower()
    if entry.title.lower() in old_lesson:  # A title that is the old lesson would go on saying it.
        return _entry_for(entry.file, title=change.summary, lesson=change.summary)
    return replace(entry, summary=change.summary)


def _entry_for_unlisted(note: Memory) -> Entry:
    """Return an index entry for a note that someone else wrote, and did not list."""
    name = note.name
    if not name:
        name_without_type = note.names[1]
        name = name_without_type[: -len(".md")]
    summary = note.summary
    if not summary:
        first_paragraph = note.text.strip("# ").partition("\n\n")[0]
        summary = shorten(squeeze(first_paragraph), _MAX_EXCERPT)
    return Entry(quote(note.id), capitalized(_WORD_JOINERS.sub(" ", name)), summary)
