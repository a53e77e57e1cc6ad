"""Finding the rules that a person names, by an id or as FILE:LINE."""

import os
from collections.abc import Sequence
from pathlib import Path

from dreaming.files import real
from dreaming.records.changes import Change
from dreaming.records.memories import Memory
from dreaming.records.verdicts import CheckedRule

_SHORTEST_ID = 4


def is_named(name: str, rule_id: str, path: str, line: int, root: Path) -> bool:
    """Return whether a name is the start of this id, or is this place."""
    if len(name) >= _SHORTEST_ID and rule_id.startswith(name):
        return True
    return _line_in(name, path, root) == line


def checked_rules_named(
    name: str, rules: Sequence[CheckedRule], project_changes: Sequence[Change], root: Path
) -> list[CheckedRule]:
    """Return the rules with this id or on this line, or else all those of the memory that the name stands for."""
    exact = [rule for rule in rules if is_named(name, rule.id, rule.path, rule.line, root)]
    if exact:
        return exact
    written = {(change.store, change.memory_id) for change in project_changes if change.answers_to(name)}
    named = []
    for rule in rules:
        if rule.check_place and _line_in(name, rule.check_place[0], root) == rule.check_place[1]:
            named.append(rule)
        elif rule.measured:
            memory = rule.measured.memory
            if (memory.store, memory.id) in written or _names_memory(name, memory, root):
                named.append(rule)
    return named


def _names_memory(name: str, memory: Memory, root: Path) -> bool:
    line = _line_in(name, memory.file, root)
    if line is None:
        return name == memory.id or memory.answers_to(name)
    return memory.kind == "note" or memory.line <= line <= max(memory.line, memory.end)


def _line_in(name: str, path: str, root: Path) -> int | None:
    """Return LINE if a name is FILE:LINE and FILE is this file: from here, from the project's root, or by its name."""
    file, _, line = name.rpartition(":")
    if not file or not line.isdecimal() or len(line) > len("999999") or "\0" in file:
        return None
    file = os.path.expanduser(file)
    is_this_file = real(Path(path)) in (real(Path(file)), real(root / file))
    if is_this_file or (file == os.path.basename(path) and not (root / file).exists()):
        return int(line)
    return None
