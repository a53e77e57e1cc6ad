"""The `vault` store: Claude Code's auto-memory, a folder of notes with an index."""

import os
import re
import unicodedata
from collections.abc import Collection
from itertools import count
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.language.redaction import redact
from dreaming.records.changes import Change, Op
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Contents, Memory
from dreaming.stores import markdown, vault_index, vault_note
from dreaming.stores.frontmatter import fields, split_frontmatter
from dreaming.stores.lines import Lines
from dreaming.stores.vault_index import INDEX, OVERFLOW

_TITLE = 70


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
        texts, warnings = {}, []
        for name in self._files():
            try:
                if (data := draft.read(self._folder / name)) is not None:
                    texts[name] = decode(data)
            except DreamingError as error:
                warnings.append(f"{error} Lessons may repeat what it says.")
        memories, listed = [], {}
        indexes = {name: texts.pop(name) for name in (INDEX, OVERFLOW) if name in texts}
        for name, text in indexes.items():
            for rule in markdown.parse(text).rules:
                if (found := vault_index.entry(rule.text)) and found[0] in (*texts, OVERFLOW):
                    listed[found[0]] = found[1:]
                else:  # Older vaults keep their memory in the index itself.
                    memories.append(rule.memory(self.name, str(self._folder / name)))
        memories += [self._note(name, text, *listed.get(name, ("", ""))) for name, text in texts.items()]
        return Contents(tuple(memories), tuple(warnings))

    def _note(self, file: str, text: str, title: str, hook: str) -> Memory:
        head, body = split_frontmatter(text)
        meta = fields(head)
        dates = (meta.get(key, "")[:10] for key in ("updated", "modified", "created"))
        return Memory(
            id=file,
            store=self.name,
            text=redact(body.strip()),
            kind="note",
            title=redact(title or meta.get("name") or file[:-3]),
            summary=redact(meta.get("description") or hook),
            path=str(self._folder / file),
            type=meta.get("type", "").lower(),
            written=max((date for date in dates if re.fullmatch(r"\d{4}-\d\d-\d\d", date)), default=""),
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
        vault_index.add(self._folder, vault_index.line_for(file, title, hook), draft)

    def can(self, op: Op, memory: Memory) -> bool:
        return memory.kind == "note"

    def revise(self, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        path = self._folder / memory.id
        data = draft.read(path)
        if data is None or self._note(memory.id, decode(data), "", "").text != memory.text:
            raise DreamingError(f"{path} is no longer as it was when this was proposed.")
        vault_note.revise(Lines(path, draft), change)
        if change.op == "contest":
            vault_index.reword(self._folder, memory.id, lambda title, hook: (title, f"(contested) {hook}"), draft)
        elif change.summary:
            was = (memory.summary + memory.gist).lower()

            def reworded(title: str, hook: str) -> tuple[str, str]:
                # A title that is the old lesson itself would go on saying it.
                return (title, change.summary) if title.lower() not in was else _title_and_hook(*[change.summary] * 2)

            vault_index.reword(self._folder, memory.id, reworded, draft)

    def archive(self, target: str, draft: Draft) -> None:
        note = self._folder / target
        if (data := draft.read(note)) is None:
            raise DreamingError(f"{note} is no longer there.")
        if note.is_symlink():
            raise DreamingError(f"{note} is a link, and archiving it would take away the file that it leads to.")
        names = (f"{note.stem}{f'-{number}' if number > 1 else ''}{note.suffix}" for number in count(1))
        places = (self._folder / ".dream" / "archive" / name for name in names)
        draft.write(next(place for place in places if draft.read(place) is None), data)
        draft.write(note, None)
        vault_index.remove(self._folder, target, draft)
