"""A tree's pointers and bodies, put together as memories, with whatever does not fit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from dreaming.files import decode
from dreaming.records.actions import Repair
from dreaming.records.contents import Defect, Level
from dreaming.records.memories import Memory, MemoryType, link_key
from dreaming.stores.editing import notes
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tree import levels, pointers
from dreaming.stores.formats.tree.levels import POINTERS, RULES, STORE
from dreaming.stores.formats.tree.pointers import Pointer, PointerBlock
from dreaming.text.redaction import redact

_LARGE = 50_000  # Bytes of one block.


class Facts:
    def __init__(self, store: str, top: Path, reading: FileReader, start: Path | None) -> None:
        self._store, self._top, self._reading = store, top, reading
        self.chain = levels.chain(start, top) if start else []
        found = {folder: pointers.parse(reading.text(folder / POINTERS) or "") for folder in levels.walk(top, reading)}
        blocks = {folder: block for folder, block in found.items() if block.fences}
        every = {each for folder in blocks for each in levels.chain(folder, top)} | set(self.chain)
        self.blocks = {folder: blocks.get(folder, pointers.parse("")) for folder in sorted(every)}

    def levels(self) -> Iterator[Level]:
        for folder, block in self.blocks.items():
            descriptor = redact(block.descriptor) if block.fences else None
            yield Level(str(folder), self._store, str(folder / POINTERS), descriptor, (block.scope or [0])[0] + 1)

    def _drift(self, folder: Path, block: PointerBlock) -> tuple[str, str]:
        """The file, and what healing would put right."""
        rules = self._reading.data(folder / RULES) if folder in self.chain or block.fences else b""
        if rules and pointers.parse(decode(rules)).scope is not None:
            return RULES, "It holds the level's descriptor, which belongs in the pointer block."
        if folder in self.chain and (rules is None or not block.fences):
            return (
                POINTERS if block.fences == () else RULES
            ), "It is a level of the tree, and lacks this file or its block."
        return POINTERS, block.drift

    def check_levels(self) -> None:
        for folder, block in self.blocks.items():
            name, drift = self._drift(folder, block)
            line = block.fences[0].start + 1 if block.fences and name == POINTERS else 1
            if drift and (self._top / STORE).exists():
                repair = Repair("heal", self._store, str(folder))
                self._reading.defects.append(Defect(str(folder / name), line, drift, repair=repair))
            if sum(len(f"{each.title}{each.slug}{each.hook}".encode()) + 14 for each in block.pointers) > _LARGE:
                message = f"Its pointer block is over {_LARGE:,} bytes. Move facts down to where they apply."
                self._reading.defects.append(Defect(str(folder / POINTERS), line, message))

    def _memory(self, folder: Path, pointer: Pointer) -> Memory:
        path, place = self._top / STORE / "facts" / pointer.body, (str(folder / POINTERS), pointer.line + 1)
        if pointer.body and (text := self._reading.text(path)) is not None:
            note = notes.read(self._store, path, text, "", "")[0]
        else:
            note = Memory("", self._store, "", "note", path=place[0], line=place[1], head=pointer.line, end=place[1])
            note = replace(note, read_only=True)
            if not pointer.body:
                self._reading.failed(
                    Path(place[0]), f"{place[0]}:{place[1]} links to no valid slug. Correct it.", place[1]
                )
            elif not path.exists():
                self._reading.defects.append(
                    Defect(*place, f"{pointer.slug} has no body in {path.parent}.", "dead-link")
                )
        prefix = pointer.slug.replace("_", "-").partition("-")[0]
        return replace(
            note,
            id=pointer.slug,
            name=pointer.slug,
            title=redact(pointer.title),
            summary=redact(pointer.hook),
            type=note.type or (prefix if prefix in get_args(MemoryType) else "project"),
            pinned=pointer.pinned,
            scope=str(folder),
            hooked=True,
        )

    def _second(self, first: Memory, folder: Path, pointer: Pointer) -> Defect:
        """It can go if it says what the first does, and that is loaded wherever it is."""
        is_spare = (first.summary, first.pinned) == (redact(pointer.hook), pointer.pinned) and folder.is_relative_to(
            first.scope
        )
        message = f"{pointer.slug} has a pointer in {first.scope} already."
        repair = Repair("list-once", self._store, pointer.slug, swaps=((first.scope, str(folder)),))
        return Defect(str(folder / POINTERS), pointer.line + 1, message, "index-drift", repair if is_spare else None)

    def memories(self) -> list[Memory]:
        found: dict[str, Memory] = {}
        for folder, pointer in ((folder, each) for folder, block in self.blocks.items() for each in block.pointers):
            if first := found.get(pointer.slug):
                self._reading.defects.append(self._second(first, folder, pointer))
                found[pointer.slug] = replace(first, read_only=True)
            else:
                found[pointer.slug] = self._memory(folder, pointer)
        cited = Counter(key for each in found.values() for key in {*map(link_key, each.links)} - {link_key(each.id)})
        return [replace(each, cited=any(cited[link_key(name)] for name in each.names)) for each in found.values()]

    def check_bodies(self, memories: Sequence[Memory]) -> None:
        folder, pointed = self._top / STORE / "facts", {each.file for each in memories}
        names = self._reading.names(folder)
        names += [f"{name}/{each}" for name in names if len(name) == 2 for each in self._reading.names(folder / name)]
        for path in (folder / name for name in names if name.endswith(".md") and str(folder / name) not in pointed):
            if self._reading.text(path) is not None:
                message = "No level points to this fact, so no agent hears of it. Give it a pointer, or archive it."
                self._reading.defects.append(Defect(str(path), 1, message, "orphan"))
