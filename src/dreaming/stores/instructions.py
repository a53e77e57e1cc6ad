"""The `instructions` store: AGENTS.md, CLAUDE.md or GEMINI.md. Lessons go into a marked block."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.changes import Change, Op
from dreaming.records.lessons import Repair
from dreaming.records.memories import Contents, Defect, Memory
from dreaming.stores import markdown, rules
from dreaming.stores.lines import Lines, defects, split

BEGIN = "<!-- dreaming:begin -->"
END = "<!-- dreaming:end -->"
_HEADING = "## Lessons from earlier sessions"


def _markers(text: str) -> list[tuple[str, int]]:
    code = markdown.parse(text).code
    stripped = (line.strip() for line in split(text))
    return [(line, index) for index, line in enumerate(stripped) if line in (BEGIN, END) and index not in code]


def _block(markers: list[tuple[str, int]]) -> range | None:
    """The lines between the markers, when there is exactly one pair of them."""
    return range(markers[0][1] + 1, markers[1][1]) if [line for line, _ in markers] == [BEGIN, END] else None


class Instructions:
    def __init__(self, path: Path) -> None:
        self.name = f"instructions:{path}"
        self.loaded = path

    def load(self, draft: Draft) -> Contents:
        try:
            data = draft.read(self.loaded)
        except DreamingError as error:
            return Contents(
                warnings=(f"{error} Lessons may repeat what it says.",),
                defects=(Defect(str(self.loaded), 1, str(error)),),
            )
        if not data:
            return Contents()
        text = decode(data)
        markers = _markers(text)
        block, found = _block(markers), defects(self.loaded, data)
        if markers and block is None:
            found.append(
                Defect(str(self.loaded), markers[0][1] + 1, f"It needs one {BEGIN} line and then one {END} line.")
            )
        memories = (
            replace(rule.memory(self.name), kind="lesson" if rule.start in (block or ()) else "rule")
            for rule in markdown.parse(text).rules
        )
        return Contents(tuple(memories), texts={str(self.loaded): text}, defects=tuple(found))

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        return markdown.rule_id(markdown.one_line(change.text))

    def add(self, change: Change, draft: Draft) -> None:
        file = Lines(self.loaded, draft)
        if not _markers(file.text):
            gap = [""] if file.lines and file.lines[-1].strip() else []
            file.insert(len(file.lines), *gap, BEGIN, _HEADING, "", END)
        block = self._own_block(file)
        last = max((index for index in block if file.lines[index].lstrip().startswith(("-", "*"))), default=None)
        after = next((rule.end for rule in markdown.parse(file.text).rules if rule.start == last), block.stop)
        file.insert(after, f"- {markdown.one_line(change.text)}")
        file.save()

    def can(self, op: Op, memory: Memory) -> bool:
        return rules.can(op, memory)

    def revise(self, change: Change, draft: Draft) -> None:
        assert change.revises
        file, rule = self._find(change.revises, draft)
        rules.reword(file, rule, f"{rule.text} (Contested: {change.text})" if change.op == "contest" else change.text)

    def repair(self, repair: Repair, memory: Memory | None, draft: Draft) -> None:
        assert memory
        file, rule = self._find(memory, draft)
        rules.swap(file, rule.start, rule.end, repair.swaps)
        file.save()

    def archive(self, memory: Memory, draft: Draft) -> None:
        """The line leaves the file, which the agent loads whole. The ledger keeps it."""
        rules.remove(*self._find(memory, draft))

    def _find(self, memory: Memory, draft: Draft) -> tuple[Lines, markdown.Rule]:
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
