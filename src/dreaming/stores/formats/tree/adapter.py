"""The `tree` store. A fact's body is at the anchor, and only its pointer says where it applies."""

from collections.abc import Collection, Sequence
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft, real
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Dream, FileEdit, Op, PostWriteAction
from dreaming.records.contents import StoreContents
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Memory
from dreaming.records.note_text import SITUATION, split_summary
from dreaming.stores.editing import entries, links, note_edits, notes, rules
from dreaming.stores.editing.frontmatter_edits import set_field
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.names import new_slug
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.editing.whole_files import move_to_archive, require_absent
from dreaming.stores.formats.tree import FORMAT, backup, levels, pointer_edits, pointers, state
from dreaming.stores.formats.tree.facts import TreeReader
from dreaming.stores.formats.tree.levels import FACTS_FOLDER, POINTER_FILE, RULES_FILE, STORE_FOLDER
from dreaming.stores.formats.tree.pointers import Pointer
from dreaming.stores.store import Location, Store
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import MARK, redact
from dreaming.text.sentences import title_of, uncapitalized

_MAX_SUMMARY = 500  # bitranox's limit on a pointer's summary, in characters.
_MAX_TO_EXTEND = _MAX_SUMMARY - 80  # A summary of this length still has room for a few words of ours.
_LEVEL_NOTICE = "<!-- This folder is a level of a knowledge tree. Its pointers are in CLAUDE.local.md. -->"

# What becomes a dash in the name of an archived body, such as "/".
_NOT_IN_A_FILE_NAME = lazy_pattern(r"[^\w.-]")


class Tree(Store):
    """An anchor folder and every level under it. A fact's scope is the folder of its level."""

    format = FORMAT
    features = frozenset({"title", "summary", "paragraphs", "links", "pin", "type"})

    def __init__(self, path: Path) -> None:
        self.name = f"tree:{path}"
        self.path = path
        self.main_path = path / STORE_FOLDER
        self.boundary = path
        self._facts_folder = path / FACTS_FOLDER
        self._archive_folder = path / STORE_FOLDER / ".archive"

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reader = FileReader(draft, self.path)
        tree = TreeReader(self.name, self.path, reader, project=location.root if location else None)
        has_every_pointer = reader.is_complete
        memories = tree.memories()
        tree.check_levels()
        if has_every_pointer:  # Or else a body's pointer may be in what could not be read.
            tree.check_bodies(memories)
        retired = self._archived(draft)
        if location is None:
            return reader.contents(memories, levels=tree.read_levels(), retired=retired)

        unbounded_reader = FileReader(draft)  # Most of bitranox's own files are outside the tree.
        memories = state.annotate(memories, self.path, location, unbounded_reader)
        store_settings = state.store_settings(location, unbounded_reader)
        last_dream = state.last_dream(location, unbounded_reader)
        for defect in unbounded_reader.defects:
            reader.mark_unread(Path(defect.path), defect.message)
        return reader.contents(
            memories,
            levels=tree.read_levels(),
            retired=retired,
            store_settings=store_settings,
            dreamed=last_dream.time,
            changed=last_dream.has_changed,
        )

    def _archived(self, draft: Draft) -> tuple[Memory, ...]:
        reader = FileReader(draft, self.path)
        memories = []
        for name in reader.names(self._archive_folder):
            path = self._archive_folder / name
            if path.suffix != ".md":
                continue
            text = reader.memory_text(path)
            if text:
                memories.append(notes.read(self.name, path, text).memory)
        return tuple(memories)

    def scope(self, location: Location) -> str:
        nearest_level = levels.chain(location.root, self.path)[0]
        return str(nearest_level)

    def always(self, path: str, data: bytes) -> bytes:
        if Path(path).name in (POINTER_FILE, RULES_FILE):
            return data
        return b""

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        reader = FileReader(draft)
        slugs = list(taken)
        for level in levels.chain(Path(change.scope), self.path):
            file = pointers.parse(reader.text_or_empty(level / POINTER_FILE))
            slugs += [pointer.slug for pointer in file.pointers]
        slugs += [name.removesuffix(".md") for name in reader.names(self._facts_folder)]
        return new_slug(change, slugs, prefix=f"{change.type}-")

    def supports(self, op: Op, memory: Memory) -> bool:
        return op != "verify"  # A fact has no date.

    def add(self, change: Change, draft: Draft) -> None:
        slug = change.memory_id
        path = self._facts_folder / f"{slug}.md"
        require_absent(path, draft)

        fact = entries.as_memory(change)
        level = Path(change.scope)
        default_situation = f"When working in {level.name}"
        summary = _new_summary(fact, default_situation)
        _check_length(summary)
        situation, _ = split_summary(summary)
        lines = [
            "---",
            f"name: {slug}",
            f"description: {pointer_edits.inline(summary)}",
            "metadata:",
            f"  type: {change.type}",
            "---",
            "",
            entries.with_why_and_how(change, situation or default_situation),
            "",
        ]
        draft.write(path, "\n".join(lines).encode())
        pointer_line = pointer_edits.line_for(slug, title_of(fact.title), summary, pinned=fact.pinned)
        self._add_pointer(level, pointer_line, draft, pinned=fact.pinned)

    def revise(self, change: Change, draft: Draft) -> None:
        fact = change.revises
        assert fact
        rebased = links.rebase(change, fact, draft)
        body = Lines(Path(fact.file), draft)
        note_edits.revise_body(body, rebased)
        _set_summary(fact, _revised_summary(fact, change), body, draft)
        body.save(shared=False)

        merged = [memory for memory in change.retires if memory.store == self.name and memory.cited]
        if merged:
            for path in draft.walk(self._facts_folder):
                links.redirect(path, merged, fact, draft)
        if change.scope not in ("", fact.scope):
            self.move(fact, change, draft)

    def move(self, memory: Memory, change: Change, draft: Draft) -> None:
        file, pointer = _find_pointer(memory.id, memory.scope, draft)
        line = pointer_edits.remove(file, pointer)
        # The new level is written first, so that the fact is never without a pointer.
        self._add_pointer(Path(change.scope), line, draft, pinned=pointer.pinned)
        _save_pointers(file)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        if change.revises:
            _swap_names(change.revises, repair.swaps, draft)
        elif repair.action == "list-once":
            _remove_spare_pointer(repair, draft)
        elif repair.action == "vouch":
            _, pointer = _find_pointer(repair.name, repair.scope, draft)
            state.vouch(self.path, repair, pointer.summary, change.day, draft)
        elif repair.action == "sight":
            _find_pointer(repair.name, repair.scope, draft)  # Sightings are outside the tree, so `record` writes them.
        elif repair.action == "describe":
            file = self._open_level(Path(repair.name), draft)
            pointer_edits.set_descriptor(file, repair.text)
            _save_pointers(file)
        else:
            self._heal(Path(repair.name), draft)

    def pin(self, memory: Memory, draft: Draft, *, is_pinned: bool) -> None:
        file, pointer = _find_pointer(memory.id, memory.scope, draft)
        line = pointer_edits.with_pin(pointer_edits.remove(file, pointer), is_pinned=is_pinned)
        pointer_edits.insert(file, line, pinned=is_pinned)
        _save_pointers(file)

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        file, pointer = _find_pointer(memory.id, memory.scope, draft)
        _require_unpinned(pointer)
        name = _NOT_IN_A_FILE_NAME.sub("-", memory.id).lstrip(".")
        move_to_archive(Path(memory.file), self._archive_folder / f"{name}.md", draft)
        pointer_edits.remove(file, pointer)
        _save_pointers(file)

    def back_up(self, dream: Dream, draft: Draft) -> None:
        if self.main_path.exists():
            backup.back_up(self.path, dream, draft)

    def record(self, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
        state.record_sightings(self.path, dream, changes, draft)
        if not dream.is_nap:
            state.mark_done(dream, draft)

    def post_write_actions(self, edits: Sequence[FileEdit], location: Location) -> Sequence[PostWriteAction]:
        """Return a request to commit what was edited in the store's folder, if that is a repository."""
        folder = real(self.main_path)
        files = tuple(edit.path for edit in edits if Path(edit.path).is_relative_to(folder))
        if files and (self.main_path / ".git").exists():
            return [PostWriteAction("commit", folder, files)]
        return []

    def _open_level(self, level: Path, draft: Draft) -> Lines:
        """Return a level's pointer file for editing. It and the anchor get a CLAUDE.md if they lack one."""
        for folder in (level, self.path):
            if draft.read(folder / RULES_FILE) is not None:
                continue
            text = f"{_LEVEL_NOTICE}\n"
            if (folder / "AGENTS.md").exists():
                text += "@AGENTS.md\n"  # Or else the new file would hide it from Claude Code.
            draft.write(folder / RULES_FILE, text.encode(), shared=True)
        return Lines(level / POINTER_FILE, draft)

    def _add_pointer(self, level: Path, line: str, draft: Draft, *, pinned: bool) -> None:
        file = self._open_level(level, draft)
        pointer_edits.insert(file, line, pinned=pinned)
        _save_pointers(file)

    def _heal(self, level: Path, draft: Draft) -> None:
        """Give a level both its files and one sound block, with any descriptor from its CLAUDE.md."""
        file = self._open_level(level, draft)
        rules_file = Lines(level / RULES_FILE, draft)
        descriptor = pointer_edits.take_descriptor(rules_file)
        pointer_edits.heal(file, descriptor)
        rules_file.save()
        _save_pointers(file)


def _find_pointer(slug: str, level: str, draft: Draft) -> tuple[Lines, Pointer]:
    """Return a level's pointer file and its last pointer to a fact. Raises DreamingError if it has none."""
    file = Lines(Path(level) / POINTER_FILE, draft)
    for pointer in reversed(pointers.parse(file.text).pointers):
        if pointer.slug == slug:
            return file, pointer
    raise DreamingError(f"{file.path} no longer points to {slug}.")


def _save_pointers(file: Lines) -> None:
    file.save(guard="lock-file")  # bitranox's writers take a lock file beside it.


def _require_unpinned(pointer: Pointer) -> None:
    if pointer.pinned:
        raise DreamingError(f"{pointer.slug} has been pinned since this was proposed.")


def _remove_spare_pointer(repair: Repair, draft: Draft) -> None:
    kept_level, spare_level = repair.swaps[0]
    _find_pointer(repair.name, kept_level, draft)  # Raises if the spare is now the only one.
    file, pointer = _find_pointer(repair.name, spare_level, draft)
    pointer_edits.remove(file, pointer)
    _save_pointers(file)


def _swap_names(fact: Memory, swaps: Sequence[tuple[str, str]], draft: Draft) -> None:
    body = Lines(Path(fact.file), draft)
    rules.swap(body, 0, len(body.lines), swaps)
    _, pointer = _find_pointer(fact.id, fact.scope, draft)
    _set_summary(fact, rules.swapped(pointer.summary, swaps), body, draft)
    body.save(shared=False)


def _set_summary(fact: Memory, summary: str, body: Lines, draft: Draft) -> None:
    """Put a summary in a fact's pointer and its body's frontmatter. With "", both stay as they are.

    Either way, raises DreamingError if the pointer has gone or been pinned.
    """
    file, pointer = _find_pointer(fact.id, fact.scope, draft)
    _require_unpinned(pointer)
    if not summary or summary == redact(pointer.summary):
        return
    _check_length(summary)
    pointer_edits.reword(file, pointer, summary)
    _save_pointers(file)
    set_field(body, "description", pointer_edits.inline(summary))


def _new_summary(fact: Memory, default_situation: str) -> str:
    """Return a new fact's summary, which opens with its situation.

    A text that is too long for a summary stays in the body, and its title stands in for it.
    """
    if fact.is_tree_fact:  # It is a copy of another tree's fact.
        return fact.summary
    text = fact.summary
    if len(text) > _MAX_TO_EXTEND:
        text = title_of(fact.title)
    when, do = split_situation(text)
    if not when and SITUATION.match(do):
        return do
    return f"{when or default_situation}, {uncapitalized(do)}"


def _revised_summary(fact: Memory, change: Change) -> str:
    """Return the summary that a change gives a fact, or "" if it gives none."""
    is_as_written = MARK not in fact.summary  # A redaction must never reach the user's file.
    if change.op == "contest" and is_as_written and len(fact.summary) < _MAX_TO_EXTEND:
        return f"{fact.summary} (contested)"
    return change.summary


def _check_length(summary: str) -> None:
    if len(summary) > _MAX_SUMMARY:
        raise DreamingError(
            f"A hook may have {_MAX_SUMMARY} characters, and is never cut. This one has {len(summary)}."
        )
