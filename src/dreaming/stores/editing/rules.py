"""Editing one rule of a Markdown file in place, and no line but its own."""

import re
from collections.abc import Container, Iterable, Sequence

from dreaming.errors import DreamingError
from dreaming.records.changes import Op
from dreaming.records.memories import Memory
from dreaming.stores.editing import markdown
from dreaming.stores.editing.lines import Lines

_MARKER = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_SPAN = re.compile(r"`[^`].*`")


def can(op: Op, memory: Memory) -> bool:
    """A line has no place for a date, and a person's own line takes no remarks of ours."""
    if op == "verify" or (op == "contest" and memory.kind == "rule"):
        return False
    return not memory.anchors and (op in ("archive", "supersede") or "\n`" not in memory.text)


def find(file: Lines, memory: Memory, block: Container[int] = ()) -> markdown.Passage:
    """Of two copies the later, since it is the earlier that stays. `block` is the lines that hold our lessons."""
    rules = [each for each in markdown.parse(file.text).rules if each.id == memory.id]
    rules = [each for each in rules if (each.start in block) == (memory.kind == "lesson")]
    if not rules:
        raise DreamingError(f"What stood at {memory.file}:{memory.line} is no longer there.")
    return max(rules, key=lambda each: (each.start + 1 == memory.line, each.heading == memory.title, each.start))


def _reworded_paragraph(first_line: str, text: str) -> list[str]:
    marker = _MARKER.match(first_line)
    return [f"{marker[0] if marker else ''}{markdown.one_line(text)}"]


def _reworded_lines(old: Sequence[str], new: Iterable[str], indent: str) -> list[str]:
    """A line that says the same keeps its own spacing."""
    by_words = {" ".join(line.split()): line for line in old}
    return [by_words.get(" ".join(line.split()), f"{indent}{line.strip()}") for line in new if line.strip()]


def _reworded(old: list[str], rule: markdown.Passage, text: str) -> list[str]:
    """A rule's text has each line of its code block as a code span, and each row of a table as a line."""
    fences = [index for index, line in enumerate(old) if _FENCE.match(line)]
    if not fences and not rule.text.startswith(("|", "<")):
        return _reworded_paragraph(old[0], text)
    new = [line for line in markdown.inert(text).splitlines() if not _FENCE.match(line)]
    indent = re.split(r"\S", old[fences[0] if fences else 0])[0]
    if not fences:
        return _reworded_lines(old, new, indent)
    opening = fences[0]
    closing = fences[-1] if len(fences) > 1 else len(old)
    lead_in = old[:opening]
    if lead_in:
        prose = " ".join(line for line in new if not _SPAN.fullmatch(line))
        new = [line[1:-1] for line in new if _SPAN.fullmatch(line)]
        if prose.split() != rule.text.partition("\n`")[0].split():
            lead_in = _reworded_paragraph(old[0], prose) + [line for line in lead_in if not line.strip()]
    code = _reworded_lines(old[opening + 1 : closing], new, indent)
    return [*lead_in, old[opening], *code, *old[closing:]]


def reword(file: Lines, rule: markdown.Passage, text: str) -> None:
    old = [line.rstrip("\r\n") for line in file.lines[rule.start : rule.end]]
    file.replace(rule.start, rule.end, *_reworded(old, rule, text))
    file.save()


def remove(file: Lines, rule: markdown.Passage) -> None:
    around = [*file.lines[max(0, rule.start - 1) : rule.start], *file.lines[rule.end : rule.end + 1]]
    file.replace(rule.start, rule.end + (len(around) == 2 and not "".join(around).strip()))
    file.save()


def swapped(text: str, swaps: Sequence[tuple[str, str]]) -> str:
    """Whole names only, and each once."""
    names = "|".join(re.escape(old) for old, _ in sorted(swaps, key=lambda swap: -len(swap[0])))
    return re.sub(rf"(?<![\w./-])(?:{names})(?![\w-]|[./:][a-zA-Z_])", lambda match: dict(swaps)[match[0]], text)


def swap(file: Lines, start: int, end: int, swaps: Sequence[tuple[str, str]]) -> None:
    file.lines[start:end] = [swapped(line, swaps) for line in file.lines[start:end]]
