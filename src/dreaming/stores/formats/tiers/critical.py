"""`critical_facts.md`: the few lines that the agent loads whenever it starts."""

import re
from collections.abc import Sequence
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.stores.editing import markdown, rules
from dreaming.stores.editing.lines import Lines, split

NAME = "critical_facts.md"
WORDS = 140  # mhlavac's audit takes this for 200 tokens.


def read(store: str, path: Path, text: str) -> list[Memory]:
    """Its bullets. The prose above them is the scaffold's."""
    lines = split(text)
    return [
        each.memory(store, str(path))
        for each in markdown.parse(text).rules
        if re.match(r"\s*[-*+] ", lines[each.start])
    ]


def _save(file: Lines, words: int) -> None:
    if len(file.text.split()) > max(WORDS, words):
        raise DreamingError(f"That would take {NAME} past its {WORDS} words. Shorten it.")
    file.save()


def add(path: Path, facts: Sequence[str], draft: Draft) -> None:
    file = Lines(path, draft)
    file.append(*(f"- {markdown.one_line(each)}" for each in facts))
    _save(file, 0)


def revise(memory: Memory, change: Change, draft: Draft) -> None:
    file = Lines(Path(memory.file), draft)
    words = len(file.text.split())
    rules.reword(file, rules.find(file, memory), change.text)
    _save(file, words)
