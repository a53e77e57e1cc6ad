"""The `vault` store: Claude Code's auto-memory, a folder of notes with an index."""

import os
import re
import unicodedata
from collections.abc import Collection
from itertools import count
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.language.redaction import shorten
from dreaming.records.changes import Change, Op
from dreaming.records.lessons import Repair, split_situation
from dreaming.records.memories import Contents, Defect, Memory
from dreaming.stores import markdown, rules, vault_index, vault_note
from dreaming.stores.lines import Lines, defects
from dreaming.stores.vault_index import INDEX, OVERFLOW

_TITLE = 70
_HOOK = 150


def _title_and_hook(title: str, text: str) -> tuple[str, str]:
    """Only the index is loaded, so its line has to carry the whole lesson, and should not say it twice."""
    when, do = split_situation(text)
    if len(title) <= _TITLE and do.lower() == f"{title}.".lower():
        return title, when.lower() or "in all work here"
    if len(title) <= _TITLE and text.startswith(f"{title}; "):
        return title, text.removeprefix(f"{title}; ")
    return title if len(title) <= _TITLE and title.lower() not in text.lower() else " ".join(title.split()[:5]), text


class Vault:
    def __init__(self, path: Path) -> None:
        self.name = f"vault:{path}"
        self.loaded = path / INDEX
        self._folder = path

    def _files(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder) if name.lower().endswith(".md"))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise DreamingError(
                f"Could not list the vault {self._folder}: {error.strerror}. It must be a folder."
            ) from error

    def load(self, draft: Draft) -> Contents:
        texts, warnings, found = {}, [], []
        for name in self._files():
            try:
                if (data := draft.read(self._folder / name)) is not None:
                    texts[name] = decode(data)
                    found += defects(self._folder / name, data)
            except DreamingError as error:
                warnings.append(f"{error} Lessons may repeat what it says.")
                found.append(Defect(str(self._folder / name), 1, str(error)))
        notes = {name: text for name, text in texts.items() if name not in (INDEX, OVERFLOW)}
        entries, prose = vault_index.read(self._folder, texts, self.name)
        listed = {entry.target: (entry.title, entry.hook) for entry in reversed(entries)}
        read = [
            vault_note.read(self.name, self._folder / name, text, *listed.get(name, ("", "")))
            for name, text in notes.items()
        ]
        # Older vaults have no frontmatter at all, and that is no fault.
        framed = 2 * sum(bool(note.head) for note, _ in read) > len(read)
        found += (
            Defect(note.file, 1, fault)
            for note, own in read
            if (fault := own or "It has no frontmatter, as the other notes do." * (framed and not note.head))
        )
        paths = {str(self._folder / name): text for name, text in texts.items()}
        return Contents(
            (*prose, *(note for note, _ in read)), tuple(warnings), paths, tuple(found), entries, vault_index.MAX_BYTES
        )

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        ascii_title = unicodedata.normalize("NFKD", change.title.replace("'", "")).encode("ascii", "ignore").decode()
        slug = "_".join(re.findall(r"[a-z0-9]{1,24}", ascii_title.lower())[:7]) or change.id
        used = {name.lower() for name in (*taken, *self._files())}
        names = (f"{change.type}_{slug}{f'_{number}' if number > 1 else ''}.md" for number in count(1))
        return next(name for name in names if name not in used)

    def add(self, change: Change, draft: Draft) -> None:
        file = change.targets[0]
        if draft.read(self._folder / file) is not None:
            raise DreamingError(f"{self._folder / file} has appeared since this plan was made.")
        draft.write(self._folder / file, vault_note.new(file, change).encode())
        title, hook = _title_and_hook(change.title, markdown.one_line(change.summary or change.text))
        vault_index.add(self._folder, vault_index.line_for(file, title, hook), draft, change.type)

    def can(self, op: Op, memory: Memory) -> bool:
        return memory.kind == "note" or rules.can(op, memory)

    def _current(self, name: str, draft: Draft) -> Memory:
        if (data := draft.read(self._folder / name)) is None:
            raise DreamingError(f"{self._folder / name} is no longer there.")
        return vault_note.read(self.name, self._folder / name, decode(data), "", "")[0]

    def _relink(self, change: Change, draft: Draft) -> None:
        """Links to the notes that a merge takes in now lead to the one that stays."""
        kept = change.revises
        gone = [each for each in change.retires if each.store == self.name and each.kind == "note"]
        for name in self._files() if kept and gone else ():
            data = draft.read(self._folder / name) or b""
            if kept and b"[[" in data and name not in (INDEX, OVERFLOW) and not self._current(name, draft).pinned:
                vault_note.relink(self._folder / name, gone, kept, draft)

    def repair(self, repair: Repair, memory: Memory | None, draft: Draft) -> None:
        if memory:
            file = Lines(Path(memory.file), draft)
            rule = None if memory.kind == "note" else rules.find(file, memory)
            rules.swap(file, *((rule.start, rule.end) if rule else (0, len(file.lines))), repair.swaps)
            file.save(shared=bool(rule))
            vault_index.reword(
                self._folder,
                memory.id,
                lambda *words: (rules.swapped(words[0], repair.swaps), rules.swapped(words[1], repair.swaps)),
                draft,
            )
        elif repair.action == "list":
            note = self._current(repair.name, draft)
            title = re.sub(r"[-_]+", " ", note.name or note.names[1][:-3])
            hook = note.summary or shorten(" ".join(note.text.strip("# ").partition("\n\n")[0].split()), _HOOK)
            vault_index.add(
                self._folder,
                vault_index.line_for(quote(note.id), title[:1].upper() + title[1:], hook),
                draft,
                note.type,
            )
        elif repair.action == "reword":
            vault_index.reword(self._folder, repair.name, lambda title, _: (title, repair.text), draft)
        elif repair.action == "spill":
            vault_index.spill(self._folder, draft)
        else:
            vault_index.remove(self._folder, repair.name, draft, keep=int(repair.action == "list-once"))

    def revise(self, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        path = Path(memory.file)
        if memory.kind != "note":
            file = Lines(path, draft)
            rules.reword(file, rules.find(file, memory), change.text)
            return
        text = vault_note.rebased(change.text, memory.text, self._current(memory.id, draft).text)
        if text is None:
            raise DreamingError(f"{path} is no longer as it was when this was proposed.")
        vault_note.revise(Lines(path, draft), replace(change, text=text))
        self._relink(change, draft)
        if change.op == "contest":
            vault_index.reword(self._folder, memory.id, lambda title, hook: (title, f"(contested) {hook}"), draft)
        elif change.summary:
            was = (memory.summary + memory.gist).lower()

            def reworded(title: str, hook: str) -> tuple[str, str]:
                # A title that is the old lesson itself would go on saying it.
                return (title, change.summary) if title.lower() not in was else _title_and_hook(*[change.summary] * 2)

            vault_index.reword(self._folder, memory.id, reworded, draft)

    def archive(self, memory: Memory, draft: Draft) -> None:
        note = Path(memory.file)
        if memory.kind != "note":  # Older vaults keep their memory in the index itself.
            file = Lines(note, draft)
            rules.remove(file, rules.find(file, memory))
            return
        if (data := draft.read(note)) is None:
            raise DreamingError(f"{note} is no longer there.")
        if note.is_symlink():
            raise DreamingError(f"{note} is a link, and archiving it would take away the file that it leads to.")
        names = (f"{note.stem}{f'-{number}' if number > 1 else ''}{note.suffix}" for number in count(1))
        places = (self._folder / ".dream" / "archive" / name for name in names)
        draft.write(next(place for place in places if draft.read(place) is None), data)
        draft.write(note, None)
        vault_index.remove(self._folder, memory.id, draft)
