"""The `instructions` store: a marked block in AGENTS.md, CLAUDE.md or GEMINI.md. Text outside it is only read."""

import re
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.records.changes import Change, Op
from dreaming.records.memories import Contents, Memory
from dreaming.stores import markdown
from dreaming.stores.lines import Lines, split

BEGIN = "<!-- dreaming:begin -->"
END = "<!-- dreaming:end -->"
_HEADING = "## Lessons from earlier sessions"


def _markers(text: str) -> list[tuple[str, int]]:
    code = markdown.parse(text).code
    stripped = (line.strip() for line in split(text))
    return [(line, index) for index, line in enumerate(stripped) if line in (BEGIN, END) and index not in code]


def _block(text: str) -> range | None:
    """The lines between the markers, when there is exactly one pair of them."""
    markers = _markers(text)
    return range(markers[0][1] + 1, markers[1][1]) if [line for line, _ in markers] == [BEGIN, END] else None


class Instructions:
    def __init__(self, path: Path) -> None:
        self.name = f"instructions:{path}"
        self.loaded = path

    def load(self, draft: Draft) -> Contents:
        try:
            data = draft.read(self.loaded)
        except DreamingError as error:
            return Contents(warnings=(f"{error} Lessons may repeat what it says.",))
        if not data:
            return Contents()
        text = decode(data)
        block = _block(text) or ()
        rules = markdown.parse(text).rules
        return Contents(
            tuple(replace(rule.memory(self.name), kind="lesson" if rule.start in block else "rule") for rule in rules)
        )

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        return markdown.rule_id(markdown.one_line(change.text))

    def add(self, change: Change, draft: Draft) -> None:
        file = Lines(self.loaded, draft)
        if not _markers(file.text):
            gap = [""] if file.lines and file.lines[-1].strip() else []
            file.insert(len(file.lines), *gap, BEGIN, _HEADING, "", END)
        block = self._own_block(file)
        last = max((index for index in block if file.lines[index].lstrip().startswith(("-", "*"))), default=None)
        rules = markdown.parse(file.text).rules
        after = next((rule.end for rule in rules if rule.start == last), block.stop)
        file.insert(after, f"- {markdown.one_line(change.text)}")
        file.save()

    def can(self, op: Op, memory: Memory) -> bool:
        return memory.kind == "lesson" and op != "verify"  # A line has no place for a date.

    def revise(self, change: Change, draft: Draft) -> None:
        assert change.revises
        file = Lines(self.loaded, draft)
        rule = self._own_rule(file, change.revises.id)
        text = f"{rule.text} (Contested: {change.text})" if change.op == "contest" else change.text
        indent = re.match(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?", file.lines[rule.start])
        file.replace(rule.start, rule.end, f"{indent[0] if indent else ''}{markdown.one_line(text)}")
        file.save()

    def archive(self, target: str, draft: Draft) -> None:
        """The line leaves the file, which the agent loads whole. The ledger keeps it."""
        file = Lines(self.loaded, draft)
        rule = self._own_rule(file, target)
        file.replace(rule.start, rule.end)
        file.save()

    def _own_rule(self, file: Lines, name: str) -> markdown.Rule:
        block = self._own_block(file)
        rule = next((rule for rule in markdown.parse(file.text).rules if rule.id == name and rule.start in block), None)
        if rule is None:
            raise DreamingError(f"The lesson {name} is no longer in {self.loaded}.")
        return rule

    def _own_block(self, file: Lines) -> range:
        if (block := _block(file.text)) is None:
            raise DreamingError(
                f"{self.loaded} needs exactly one {BEGIN} line followed by one {END} line, outside any code block. "
                "Repair the markers, or close the open code block."
            )
        return block
