"""The `vault` store: Claude Code's auto-memory, a folder of notes with an index."""

import re
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream, Op
from dreaming.records.contents import Defect, StoreContents, StoreSettings
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Memory
from dreaming.stores.editing import entries, markdown, notes, rules
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.vault import FORMAT, index, state
from dreaming.stores.formats.vault.index import INDEX, OVERFLOW
from dreaming.stores.store import Location, Store
from dreaming.text.redaction import shorten
from dreaming.text.sentences import capitalized, title_of, uncapitalized

_HOOK = 150


def _title_and_hook(title: str, text: str) -> tuple[str, str]:
    """Only the index is loaded, so its line has to carry the whole lesson, and should not say it twice."""
    when, do = split_situation(text)
    if when and do.lower() == f"{title}.".lower():
        return title, uncapitalized(when)
    if text.startswith(f"{title}; "):
        return title, text.removeprefix(f"{title}; ")
    return title_of(title), text


def _new(file: str, change: Change) -> str:
    note = entries.written(change)
    name = note.name or file[:-3].partition("_")[2].replace("_", "-")
    optional = {
        "pinned": "true" * note.pinned,
        "importance": note.importance,
        "attribution": note.cause and notes.scalar(note.cause),
    }
    metadata = {
        "node_type": "memory",
        "type": change.type,
        "created": note.created,
        "updated": note.written,
        "originSessionId": notes.scalar(next(iter(note.sessions), "none")),
        **optional,
        "tags": note.tags and f"[{', '.join(map(notes.scalar, note.tags))}]",
    }
    head = [f"name: {notes.scalar(name)}", f"description: {notes.scalar(note.summary)}", "metadata:"]
    head += (f"  {key}: {value}" for key, value in metadata.items() if value)
    return "\n".join(["---", *head, "---", "", entries.framed(change), ""])


class Vault(Store):
    format = FORMAT
    holds = frozenset({"title", "summary", "paragraphs", "links", "pin", "importance", "tags", "dates", "type"})

    def __init__(self, path: Path) -> None:
        self.name, self.path, self.loaded = f"vault:{path}", path, path / INDEX

    def _files(self, draft: Draft) -> list[str]:
        return [name for name in draft.names(self.path) if name.lower().endswith(".md")]

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reading = FileReader(draft)
        texts = {name: text for name in self._files(draft) if (text := reading.text(self.path / name)) is not None}
        listings, prose = index.read(self.path, texts, self.name)
        listed = {each.target: (each.title, each.hook) for each in reversed(listings)}
        read = [
            notes.read(self.name, self.path / name, text, *listed.get(name, ("", "")))
            for name, text in texts.items()
            if name not in (INDEX, OVERFLOW)
        ]
        # Older vaults have no frontmatter at all, and that is no fault.
        framed = 2 * sum(bool(note.head) for note, _ in read) > len(read)
        reading.defects += (
            Defect(note.file, 1, fault)
            for note, own in read
            if (fault := own or "It has no frontmatter, as the other notes do." * (framed and not note.head))
        )
        return reading.contents(
            [*prose, *(note for note, _ in read)],
            dreamed=state.last_dream(self.path, reading),
            index=listings,
            limit=index.MAX_BYTES,
            store_settings=StoreSettings(framed=True),
        )

    def is_in_use(self, location: Location) -> bool:
        return self.loaded.exists()

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        slug = entries.slug(change.title, 7).replace("-", "_") or change.id
        used = {name.lower() for name in (*taken, *self._files(draft))}
        names = (f"{change.type}_{slug}{f'_{number}' if number > 1 else ''}.md" for number in count(1))
        return next(name for name in names if name not in used)

    def add(self, change: Change, draft: Draft) -> None:
        file = change.targets[0]
        if draft.read(self.path / file) is not None:
            raise DreamingError(f"{self.path / file} has appeared since this plan was made.")
        draft.write(self.path / file, _new(file, change).encode())
        title, hook = _title_and_hook(change.title, markdown.one_line(change.summary or change.text))
        index.add(self.path, index.line_for(file, title, hook), draft, change.type)

    def can(self, op: Op, memory: Memory) -> bool:
        return op != "move" and (memory.kind == "note" or rules.can(op, memory))

    def _current(self, name: str, draft: Draft) -> Memory:
        if (data := draft.read(self.path / name)) is None:
            raise DreamingError(f"{self.path / name} is no longer there.")
        return notes.read(self.name, self.path / name, decode(data), "", "")[0]

    def _relink(self, change: Change, draft: Draft) -> None:
        """Links to the notes that a merge takes in now lead to the one that stays."""
        kept = change.revises
        gone = [each for each in change.retires if each.store == self.name and each.kind == "note"]
        for name in self._files(draft) if kept and gone else ():
            data = draft.read(self.path / name) or b""
            if kept and b"[[" in data and name not in (INDEX, OVERFLOW) and not self._current(name, draft).pinned:
                notes.relink(self.path / name, gone, kept, draft)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        if memory := change.revises:
            file = Lines(Path(memory.file), draft)
            rule = None if memory.kind == "note" else rules.find(file, memory)
            rules.swap(file, *((rule.start, rule.end) if rule else (0, len(file.lines))), repair.swaps)
            file.save(shared=bool(rule))
            index.reword(
                self.path,
                memory.id,
                lambda *words: (rules.swapped(words[0], repair.swaps), rules.swapped(words[1], repair.swaps)),
                draft,
            )
        elif repair.action == "list":
            note = self._current(repair.name, draft)
            title = re.sub(r"[-_]+", " ", note.name or note.names[1][:-3])
            hook = note.summary or shorten(" ".join(note.text.strip("# ").partition("\n\n")[0].split()), _HOOK)
            index.add(
                self.path,
                index.line_for(quote(note.id), capitalized(title), hook),
                draft,
                note.type,
            )
        elif repair.action == "reword":
            index.reword(self.path, repair.name, lambda title, _: (title, repair.text), draft)
        elif repair.action == "spill":
            index.spill(self.path, draft)
        else:
            index.remove(self.path, repair.name, draft, keep=int(repair.action == "list-once"))

    def revise(self, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        path = Path(memory.file)
        if memory.kind != "note":
            file = Lines(path, draft)
            rules.reword(file, rules.find(file, memory), change.text)
            return
        text = notes.rebased(change.text, memory, notes.body(path, draft))
        notes.revise(Lines(path, draft), replace(change, text=text))
        self._relink(change, draft)
        if change.op == "contest":
            index.reword(self.path, memory.id, lambda title, hook: (title, f"(contested) {hook}"), draft)
        elif change.summary:
            was = (memory.summary + memory.gist).lower()

            def reworded(title: str, hook: str) -> tuple[str, str]:
                # A title that is the old lesson itself would go on saying it.
                return (title, change.summary) if title.lower() not in was else _title_and_hook(*[change.summary] * 2)

            index.reword(self.path, memory.id, reworded, draft)

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        note = Path(memory.file)
        if memory.kind != "note":  # Older vaults keep their memory in the index itself.
            file = Lines(note, draft)
            rules.remove(file, rules.find(file, memory))
            return
        notes.shelve(note, self.path / ".dream" / "archive" / note.name, draft)
        index.remove(self.path, memory.id, draft)

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        state.record(self.path, dream, changes, draft)
