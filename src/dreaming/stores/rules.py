"""Editing one rule of a Markdown file in place, and no line but its own."""

import re
from collections.abc import Container, Sequence

from dreaming.errors import DreamingError
from dreaming.records.changes import Op
from dreaming.records.memories import Memory
from dreaming.stores import markdown
from dreaming.stores.lines import Lines

_MARKER = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?")


def can(op: Op, memory: Memory) -> bool:
    """A line has no place for a date, and a person's own line takes no remarks of ours."""
    if op == "verify" or (op == "contest" and memory.kind == "rule"):
        return False
    return not memory.anchors and (op in ("archive", "supersede") or "\n`" not in memory.text)


def find(file: Lines, memory: Memory, block: Container[int] = ()) -> markdown.Rule:
    """Of two copies the later, since it is the earlier that stays. `block` is the lines that hold our lessons."""
    rules = [each for each in markdown.parse(file.text).rules if each.id == memory.id]
    rules = [each for each in rules if (each.start in block) == (memory.kind == "lesson")]
    if not rules:
        raise DreamingError(f"What stood at {memory.file}:{memory.line} is no longer there.")
    return max(rules, key=lambda each: (each.start + 1 == memory.line, each.heading == memory.title, each.start))


def reword(file: Lines, rule: markdown.Rule, text: str) -> None:
    marker = _MARKER.match(file.lines[rule.start])
    file.replace(rule.start, rule.end, f"{marker[0] if marker else ''}{markdown.one_line(text)}")
    file.save()


def remove(file: Lines, rule: markdown.Rule) -> None:
    around = [*file.lines[max(0, rule.start - 1) : rule.start], *file.lines[rule.end : rule.end + 1]]
    file.replace(rule.start, rule.end + (len(around) == 2 and not "".join(around).strip()))
    file.save()


def swapped(text: str, swaps: Sequence[tuple[str, str]]) -> str:
    """Whole names only, and each once."""
    names = "|".join(re.escape(old) for old, _ in sorted(swaps, key=lambda swap: -len(swap[0])))
    return re.sub(rf"(?<![\w./-])(?:{names})(?![\w-]|[./:][a-zA-Z_])", lambda match: dict(swaps)[match[0]], text)


def swap(file: Lines, start: int, end: int, swaps: Sequence[tuple[str, str]]) -> None:
    file.lines[start:end] = [swapped(line, swaps) for line in file.lines[start:end]]
