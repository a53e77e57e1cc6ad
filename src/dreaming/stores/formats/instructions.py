"""The `instructions` store: AGENTS.md, CLAUDE.md or GEMINI.md. Lessons go into a marked block."""

from collections.abc import Collection, Container
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Op
from dreaming.records.contents import Defect, StoreContents
from dreaming.records.memories import Memory
from dreaming.stores.editing import markdown, rules
from dreaming.stores.editing.lesson_block import BEGIN, END, HEADING
from dreaming.stores.editing.lines import Lines, split
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.store import Format, Location, Store


def _markers(text: str) -> list[tuple[str, int]]:
    code = markdown.parse(text).code
    stripped = (line.strip() for line in split(text))
    return [(line, index) for index, line in enumerate(stripped) if line in (BEGIN, END) and index not in code]


def _block(markers: list[tuple[str, int]]) -> range | None:
    """The lines between the markers, when there is exactly one pair of them."""
    return range(markers[0][1] + 1, markers[1][1]) if [line for line, _ in markers] == [BEGIN, END] else None


def _managed(text: str) -> Container[int]:
    """The lines that belong to a tree's block, and so to that store."""
    if "<!-- bitranox" not in text.lower():
        return ()
    from dreaming.stores.formats.tree import pointers

    return pointers.parse(text).managed


def _line(change: Change) -> str:
    return markdown.one_line(change.text) + " <!-- pin -->" * bool(change.copies and change.copies.pinned)


FORMAT = Format(
    name="instructions",
    open=lambda path: Instructions(path),
    usual_place=lambda location: location.root / "AGENTS.md",
    is_instruction_file=True,
)


class Instructions(Store):
    format = FORMAT
    holds = frozenset({"pin"})

    def __init__(self, path: Path) -> None:
        self.name, self.path, self.loaded = f"instructions:{path}", path, path

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reading = FileReader(draft)
        if not (text := reading.text(self.loaded)):
            reading.texts.clear()
            return reading.contents([])
        markers, managed = _markers(text), _managed(text)
        if (block := _block(markers)) is None and markers:
            message = f"It needs one {BEGIN} line and then one {END} line."
            reading.defects.append(Defect(str(self.loaded), markers[0][1] + 1, message))
        return reading.contents(
            [
                replace(rule.memory(self.name), kind="lesson" if rule.start in (block or ()) else "rule")
                for rule in markdown.parse(text).rules
                if rule.start not in managed
            ]
        )

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        return markdown.rule_id(_line(change))

    def renames(self, change: Change) -> bool:
        """A lesson is known by its words, so new words give it a new id."""
        return bool(change.revises and change.revises.kind == "lesson" and change.op in ("update", "merge"))

    def add(self, change: Change, draft: Draft) -> None:
        file = Lines(self.loaded, draft)
        if not _markers(file.text):
            file.append(BEGIN, HEADING, "", END)
        block = self._own_block(file)
        last = max((index for index in block if file.lines[index].lstrip().startswith(("-", "*"))), default=None)
        after = next((rule.end for rule in markdown.parse(file.text).rules if rule.start == last), block.stop)
        markdown.insert(file, after, f"- {_line(change)}")
        file.save()

    def can(self, op: Op, memory: Memory) -> bool:
        return rules.can(op, memory)

    def revise(self, change: Change, draft: Draft) -> None:
        assert change.revises
        file, rule = self._find(change.revises, draft)
        rules.reword(file, rule, f"{rule.text} (Contested: {change.text})" if change.op == "contest" else change.text)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        assert change.revises
        file, rule = self._find(change.revises, draft)
        rules.swap(file, rule.start, rule.end, repair.swaps)
        file.save()

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        """The line leaves the file, which the agent loads whole. The ledger keeps it."""
        rules.remove(*self._find(memory, draft))

    def _find(self, memory: Memory, draft: Draft) -> tuple[Lines, markdown.Passage]:
        file = Lines(self.loaded, draft)
        block = self._own_block(file) if memory.kind == "lesson" else _block(_markers(file.text))
        return file, rules.find(file, memory, block or ())

    def _own_block(self, file: Lines) -> range:
        if (block := _block(_markers(file.text))) is None:
            raise DreamingError(
                f"{self.loaded} needs exactly one {BEGIN} line followed by one {END} line, outside any code block. "
                "Repair the markers, or close the open code block."
            )
        return block
