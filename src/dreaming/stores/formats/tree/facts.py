"""Reading a tree's facts as memories, with a defect for whatever does not fit.

    org/                                 The anchor, which is the top folder.
      .claude-memory/facts/rebase.md     A fact's body.
      shop/CLAUDE.local.md               A level's pointer file.

A pointer file has a marked block. The block opens with a descriptor, which says what belongs at that level, and has a
pointer for each fact: "- [Rebase](mem:rebase) - When pushing, rebase first". Healing mends a level's files.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from dreaming.files import decode
from dreaming.records.actions import Repair
from dreaming.records.contents import Defect, Level
from dreaming.records.links import link_key
from dreaming.records.memories import Memory, MemoryType
from dreaming.stores.editing import notes
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tree import levels, pointers
from dreaming.stores.formats.tree.levels import FACTS_FOLDER, POINTER_FILE, RULES_FILE, STORE_FOLDER
from dreaming.stores.formats.tree.pointers import Pointer, PointerFile
from dreaming.text.redaction import redact

_MAX_BLOCK_BYTES = 50_000
_SYNTAX_BYTES = len("- [](mem:) - \n")  # What a pointer has besides its title, slug and summary.
_UUID_FOLDER_LENGTH = 2  # An older body is in a folder named by the start of its uuid.


def read_blocks(anchor: Path, reader: FileReader) -> dict[Path, PointerFile]:
    """Return the pointer file of each folder of a tree that has a block, in the order of their paths."""
    files = {}
    for folder in levels.walk(anchor, reader):
        parsed = pointers.parse(reader.memory_text(folder / POINTER_FILE) or "")
        if parsed.blocks:
            files[folder] = parsed
    return {folder: files[folder] for folder in sorted(files)}


class TreeReader:
    """Reads one tree. It adds the defects that it finds to those of its `FileReader`."""

    def __init__(self, store_name: str, anchor: Path, reader: FileReader, project: Path | None) -> None:
        """Read the pointer files. A level is a folder with a block, the project's folder, or a parent of either."""
        self._store_name = store_name
        self._anchor = anchor
        self._reader = reader
        self._project_levels = levels.chain(project, anchor) if project else []

        with_blocks = read_blocks(anchor, reader)
        folders = set(self._project_levels)
        for folder in with_blocks:
            folders.update(levels.chain(folder, anchor))
        empty_file = pointers.parse("")
        self._pointer_files = {folder: with_blocks.get(folder, empty_file) for folder in sorted(folders)}

    def read_levels(self) -> tuple[Level, ...]:
        """Return each level, with its descriptor if it has a block."""
        tree_levels = []
        for folder, file in self._pointer_files.items():
            level = Level(folder=str(folder), store=self._store_name, path=str(folder / POINTER_FILE))
            if file.blocks:
                level = replace(level, descriptor=redact(file.descriptor))
            if file.descriptor_lines:
                level = replace(level, line=file.descriptor_lines.start + 1)
            tree_levels.append(level)
        return tuple(tree_levels)

    def memories(self) -> list[Memory]:
        """Return a memory for each fact that has a pointer. A fact with several pointers is read-only."""
        facts: dict[str, Memory] = {}
        for folder, file in self._pointer_files.items():
            for pointer in file.pointers:
                fact = facts.get(pointer.slug)
                if fact is None:
                    facts[pointer.slug] = self._read_fact(folder, pointer)
                else:
                    self._report_second_pointer(fact, folder, pointer)
                    facts[pointer.slug] = replace(fact, read_only=True)
        return _mark_cited(list(facts.values()))

    def _read_fact(self, folder: Path, pointer: Pointer) -> Memory:
        body = self._read_body(folder / POINTER_FILE, pointer)
        if body is None:
            # The fact is then only its pointer, and can do no more than be reported on.
            body = Memory(
                id="",
                store=self._store_name,
                text="",
                kind="note",
                path=str(folder / POINTER_FILE),
                line=pointer.line + 1,
                head=pointer.line,
                end=pointer.line + 1,
                read_only=True,
            )
        return replace(
            body,
            id=pointer.slug,
            name=pointer.slug,
            title=redact(pointer.title),
            summary=redact(pointer.summary),
            type=body.type or _type_from_slug(pointer.slug),
            pinned=pointer.pinned,
            scope=str(folder),
            hooked=True,  # This makes it a tree fact.
        )

    def _read_body(self, pointer_file: Path, pointer: Pointer) -> Memory | None:
        """Return the note that a pointer leads to, or report why there is none and return None."""
        line = pointer.line + 1
        if not pointer.body_file:
            message = f"{pointer_file}:{line} links to no valid slug. Correct it."
            self._reader.mark_unread(pointer_file, message, line)
            return None
        path = self._anchor / FACTS_FOLDER / pointer.body_file
        text = self._reader.memory_text(path)
        if text is not None:
            return notes.read(self._store_name, path, text).memory
        if not path.exists():
            message = f"{pointer.slug} has no body in {path.parent}."
            self._reader.defects.append(Defect(str(pointer_file), line, message, kind="dead-link"))
        return None

    def _report_second_pointer(self, fact: Memory, folder: Path, pointer: Pointer) -> None:
        """Report a pointer to a fact that has one already.

        The second pointer is removed if it has the first's summary, and is in the first's folder or below.
        """
        says_the_same = fact.summary == redact(pointer.summary) and fact.pinned == pointer.pinned
        repair = None
        if says_the_same and folder.is_relative_to(fact.scope):
            kept_and_spare = (fact.scope, str(folder))
            repair = Repair("list-once", self._store_name, pointer.slug, swaps=(kept_and_spare,))
        defect = Defect(
            path=str(folder / POINTER_FILE),
            line=pointer.line + 1,
            message=f"{pointer.slug} has a pointer in {fact.scope} already.",
            kind="index-drift",
            repair=repair,
        )
        self._reader.defects.append(defect)

    def check_levels(self) -> None:
        """Report each level that needs healing, and each whose block is too large."""
        for folder, file in self._pointer_files.items():
            file_name, fault = self._find_fault(folder, file)
            line = 1
            if file.blocks and file_name == POINTER_FILE:
                line = file.blocks[0].start + 1
            if fault and (self._anchor / STORE_FOLDER).exists():
                repair = Repair("heal", self._store_name, str(folder))
                self._reader.defects.append(Defect(str(folder / file_name), line, fault, repair=repair))
            if _size_in_bytes(file) > _MAX_BLOCK_BYTES:
                message = f"Its pointer block is over {_MAX_BLOCK_BYTES:,} bytes. Move facts down to where they apply."
                self._reader.defects.append(Defect(str(folder / POINTER_FILE), line, message))

    def _find_fault(self, folder: Path, file: PointerFile) -> tuple[str, str]:
        """Return the name of a level's file, and what is wrong in that file, which is "" if nothing is."""
        is_project_level = folder in self._project_levels
        if not is_project_level and not file.blocks:
            return POINTER_FILE, ""

        rules = self._reader.data(folder / RULES_FILE)
        if rules and pointers.parse(decode(rules)).descriptor_lines is not None:
            return RULES_FILE, "It holds the level's descriptor, which belongs in the pointer block."
        missing_message = "It is a level of the tree, and lacks this file or its block."
        if is_project_level and not file.blocks:
            return POINTER_FILE, missing_message
        if is_project_level and rules is None:
            return RULES_FILE, missing_message
        return POINTER_FILE, file.fault

    def check_bodies(self, memories: Sequence[Memory]) -> None:
        """Report each body file that no pointer leads to."""
        folder = self._anchor / FACTS_FOLDER
        names = self._reader.names(folder)
        paths = [folder / name for name in names]
        for name in names:
            if len(name) == _UUID_FOLDER_LENGTH:
                paths += [folder / name / inner for inner in self._reader.names(folder / name)]

        pointed_to = {memory.file for memory in memories}
        for path in paths:
            if not path.name.endswith(".md") or str(path) in pointed_to:
                continue
            if self._reader.memory_text(path) is not None:
                message = "No level points to this fact, so no agent hears of it. Give it a pointer, or archive it."
                self._reader.defects.append(Defect(str(path), 1, message, kind="orphan"))


def _type_from_slug(slug: str) -> str:
    """Return the type that a slug such as "feedback-use-pnpm" starts with, or else "project"."""
    first_word = slug.replace("_", "-").partition("-")[0]
    if first_word in get_args(MemoryType):
        return first_word
    return "project"


def _mark_cited(facts: Sequence[Memory]) -> list[Memory]:
    """Return the facts, each with whether another one links to it."""
    linked: set[str] = set()
    for fact in facts:
        linked |= set(map(link_key, fact.links)) - {link_key(fact.id)}
    marked = []
    for fact in facts:
        is_cited = not linked.isdisjoint(map(link_key, fact.names))
        marked.append(replace(fact, cited=is_cited))
    return marked


def _size_in_bytes(file: PointerFile) -> int:
    size = 0
    for pointer in file.pointers:
        size += len(f"{pointer.title}{pointer.slug}{pointer.summary}".encode()) + _SYNTAX_BYTES
    return size
