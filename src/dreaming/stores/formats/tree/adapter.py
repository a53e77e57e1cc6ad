"""The `tree` store. A fact's body is at the anchor, and only its pointer says where it applies."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, real
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream, FileEdit, Op, PostWriteAction
from dreaming.records.contents import StoreContents
from dreaming.records.lessons import split_situation
from dreaming.records.memories import TRIGGER, Memory, split_trigger
from dreaming.stores.editing import entries, notes, rules
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tree import FORMAT, levels, pointers, state
from dreaming.stores.formats.tree.facts import Facts
from dreaming.stores.formats.tree.levels import POINTERS, RULES, STORE
from dreaming.stores.formats.tree.pointers import Pointer
from dreaming.stores.store import Location, Store
from dreaming.text.redaction import redact
from dreaming.text.sentences import title_of, uncapitalized

_HOOK, _TITLE = 500, 80
_MARKER = "<!-- This folder is a level of a knowledge tree. Its pointers are in CLAUDE.local.md. -->"


def _fitting(hook: str) -> str:
    if len(hook) > _HOOK:
        raise DreamingError(f"A hook may have {_HOOK} characters, and is never cut. This one has {len(hook)}.")
    return hook


def _new_hook(fact: Memory, level: Path) -> str:
    """It opens with its situation. A text that is too long for a hook stays in the body, behind its title."""
    when, do = split_situation(fact.summary if len(fact.summary) <= _HOOK - _TITLE else title_of(fact.title))
    if not when and TRIGGER.match(do):
        return _fitting(do)
    return _fitting(f"{when or f'When working in {level.name}'}, {uncapitalized(do)}")


class Tree(Store):
    format = FORMAT
    holds = frozenset({"title", "summary", "paragraphs", "links", "pin", "type"})

    def __init__(self, path: Path) -> None:
        self.name, self.path, self.loaded, self.bounds = f"tree:{path}", path, path / STORE, path
        self._facts = path / STORE / "facts"

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reading, outside = FileReader(draft, self.path), FileReader(draft)
        facts = Facts(self.name, self.path, reading, location.root if location else None)
        is_whole = not reading.contents([]).unread
        memories = facts.memories()
        facts.check_levels()
        if is_whole:  # Or else a body's pointer may be in what could not be read.
            facts.check_bodies(memories)
        archived = (self.loaded / ".archive" / name for name in FileReader(draft).names(self.loaded / ".archive"))
        texts = ((path, FileReader(draft, self.path).text(path)) for path in archived if path.suffix == ".md")
        retired = tuple(notes.read(self.name, path, text, "", "")[0] for path, text in texts if text)
        if location is None:
            return reading.contents(memories, levels=tuple(facts.levels()), retired=retired)
        memories, store_settings = (
            state.annotated(memories, self.path, location, outside),
            state.store_settings(location, outside),
        )
        dreamed, changed = state.last_dream(location, outside)
        for defect in outside.defects:
            reading.failed(Path(defect.path), defect.message)
        return reading.contents(
            memories,
            levels=tuple(facts.levels()),
            retired=retired,
            store_settings=store_settings,
            dreamed=dreamed,
            changed=changed,
        )

    def scope(self, location: Location) -> str:
        return str(levels.chain(location.root, self.path)[0])

    def always(self, path: str, data: bytes) -> bytes:
        return data if Path(path).name in (POINTERS, RULES) else b""

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        texts = (
            decode(FileReader(draft).data(each / POINTERS) or b"")
            for each in levels.chain(Path(change.scope), self.path)
        )
        pointed = (each.slug for text in texts for each in pointers.parse(text).pointers)
        there = (name.removesuffix(".md") for name in FileReader(draft).names(self._facts))
        return entries.unused(change, [*taken, *pointed, *there], f"{change.type}-")

    def can(self, op: Op, memory: Memory) -> bool:
        return op != "verify"

    def _level(self, folder: Path, draft: Draft) -> Lines:
        """Its pointer file. The level gets a CLAUDE.md, which must not hide an AGENTS.md from Claude Code."""
        for each in {folder, self.path}:
            if draft.read(each / RULES) is None:
                imported = "@AGENTS.md\n" * (each / "AGENTS.md").exists()
                draft.write(each / RULES, f"{_MARKER}\n{imported}".encode(), shared=True)
        return Lines(folder / POINTERS, draft)

    def _find(self, name: str, level: str, draft: Draft) -> tuple[Lines, Pointer]:
        file = Lines(Path(level) / POINTERS, draft)
        if found := [each for each in pointers.parse(file.text).pointers if each.slug == name]:
            return file, found[-1]
        raise DreamingError(f"{Path(level) / POINTERS} no longer points to {name}.")

    def _point(self, line: str, level: Path, draft: Draft) -> None:
        pointers.insert(file := self._level(level, draft), line)
        file.save(guard="lock-file")

    def add(self, change: Change, draft: Draft) -> None:
        slug, fact, level = change.targets[0], entries.written(change), Path(change.scope)
        if draft.read(path := self._facts / f"{slug}.md") is not None:
            raise DreamingError(f"{path} has appeared since this plan was made.")
        hook = _fitting(fact.summary) if fact.hooked else _new_hook(fact, level)
        head = f"---\nname: {slug}\ndescription: {pointers.hook(hook)}\nmetadata:\n  type: {change.type}\n---\n"
        draft.write(
            path,
            f"{head}\n{entries.framed(change, split_trigger(hook)[0] or f'When working in {level.name}')}\n".encode(),
        )
        self._point(pointers.line_for(slug, title_of(fact.title), hook, pinned=fact.pinned), level, draft)

    def _rehook(self, memory: Memory, hook: str, body: Lines, draft: Draft) -> None:
        file, pointer = self._find(memory.id, memory.scope, draft)
        if pointer.pinned:
            raise DreamingError(f"{memory.id} has been pinned since this was proposed.")
        if hook != redact(pointer.hook) and hook:
            pointers.reword(file, pointer, _fitting(hook))
            file.save(guard="lock-file")
            notes.set_field(body, "description", pointers.hook(hook))
        body.save(shared=False)

    def revise(self, change: Change, draft: Draft) -> None:
        memory = change.revises
        assert memory
        path = Path(memory.file)
        text = notes.rebased(change.text, memory, notes.body(path, draft))
        notes.rewrite(body := Lines(path, draft), replace(change, text=text))
        is_marked = (
            change.op == "contest" and len(memory.summary) < _HOOK - _TITLE and "[redacted" not in memory.summary
        )
        self._rehook(memory, f"{memory.summary} (contested)" if is_marked else change.summary, body, draft)
        gone = [each for each in change.retires if each.store == self.name and each.cited]
        for other in draft.walk(self._facts) if gone else ():
            notes.relink(other, gone, memory, draft)
        if change.scope not in ("", memory.scope):
            self.move(memory, change, draft)

    def move(self, memory: Memory, change: Change, draft: Draft) -> None:
        file, pointer = self._find(memory.id, memory.scope, draft)
        self._point(pointers.remove(file, pointer), Path(change.scope), draft)  # Written first: it is never nowhere.
        file.save(guard="lock-file")

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        if memory := change.revises:
            body = Lines(Path(memory.file), draft)
            rules.swap(body, 0, len(body.lines), repair.swaps)
            hook = rules.swapped(self._find(memory.id, memory.scope, draft)[1].hook, repair.swaps)
            self._rehook(memory, hook, body, draft)
            return
        if repair.action == "list-once":
            self._find(repair.name, repair.swaps[0][0], draft)
            file, pointer = self._find(repair.name, repair.swaps[0][1], draft)
            pointers.remove(file, pointer)
        elif repair.action == "describe":
            pointers.describe(file := self._level(Path(repair.name), draft), repair.text)
        else:
            file, own = self._level(Path(repair.name), draft), Lines(Path(repair.name) / RULES, draft)
            pointers.heal(file, pointers.take_scope(own))
            own.save()
        file.save(guard="lock-file")

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        file, pointer = self._find(memory.id, memory.scope, draft)
        if pointer.pinned:
            raise DreamingError(f"{memory.id} has been pinned since this was proposed.")
        name = re.sub(r"[^\w.-]", "-", memory.id).lstrip(".")
        notes.shelve(Path(memory.file), self.loaded / ".archive" / f"{name}.md", draft)
        pointers.remove(file, pointer)
        file.save(guard="lock-file")

    def back_up(self, dream: Dream, draft: Draft) -> None:
        if self.loaded.exists():
            state.back_up(self.name, self.path, dream, draft)

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        state.mark_done(dream, draft)

    def post_write_actions(self, edits: Sequence[FileEdit], location: Location) -> Sequence[PostWriteAction]:
        files = tuple(each.path for each in edits if Path(each.path).is_relative_to(real(self.loaded)))
        return (
            [PostWriteAction("commit", real(self.loaded), files)] if files and (self.loaded / ".git").exists() else []
        )
