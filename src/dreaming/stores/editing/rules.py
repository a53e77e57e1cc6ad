"""Editing one rule of a Markdown file in place, and no line but its own."""

import re
from collections.abc import Container, Iterable, Sequence

from dreaming.errors import DreamingError
from dreaming.records.changes import Change, Op
from dreaming.records.memories import Memory
from dreaming.stores.editing import markdown, typed_text
from dreaming.stores.editing.escaping import inert, one_line, squeeze
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.markdown import Passage
from dreaming.text.patterns import lazy_pattern

_CODE_START = "\n`"  # Where the code block begins in a rule's text. See `Passage.text`.

# A line that opens or closes a code block: "```sh".
_FENCE = lazy_pattern(r"\s*(?:```|~~~)")
# A line that is one code span: "`make test`".
_CODE_SPAN = lazy_pattern(r"`[^`].*`")
_MAY_OPEN_A_BLOCK = ("```", "~~~", "<")  # A code block, or a comment.


def supports(op: Op, memory: Memory) -> bool:
    """Return whether this can be done to a rule or lesson that is a line of a file."""
    if op == "verify":
        return False  # A line has no place for a date.
    if op == "contest" and memory.kind == "rule":
        return False  # A person's own line takes no remarks of ours.
    if memory.anchors:
        return False
    return op in ("archive", "supersede") or _CODE_START not in memory.text


def find(file: Lines, memory: Memory, lesson_lines: Container[int] = ()) -> Passage:
    """Return the passage that a memory is now, or raise DreamingError if it has gone.

    `lesson_lines` are the lines of our block. Of copies that fit equally well, this returns the
    last, since it is the first that stays.
    """
    is_lesson = memory.kind == "lesson"
    copies = []
    for rule in markdown.parse(file.text).rules:
        is_in_our_block = rule.start in lesson_lines
        if rule.id == memory.id and is_in_our_block == is_lesson:
            copies.append(rule)
    if not copies:
        raise DreamingError(f"What stood at {memory.file}:{memory.line} is no longer there.")

    def fit(rule: Passage) -> tuple[bool, bool, int]:
        return rule.start + 1 == memory.line, rule.heading == memory.title, rule.start

    return max(copies, key=fit)


def insert(file: Lines, index: int, item: str) -> None:
    """Insert a list item, or raise DreamingError if it would not be read as one there."""
    above = "".join(file.lines[:index])
    if any(mark in above for mark in _MAY_OPEN_A_BLOCK):
        trial = markdown.parse(f"{above}\n\n- ours").rules
        if not trial or trial[-1].text != "ours":
            raise DreamingError(
                f"{file.path} has a code block or a comment that is not closed by line {index}. Close it."
            )
    file.insert(index, item)


def remove(file: Lines, rule: Passage) -> None:
    """Remove a rule and save the file. Of a blank line on each side, one goes too."""
    stop = rule.end
    if _is_blank(file, rule.start - 1) and _is_blank(file, rule.end):
        stop += 1
    file.delete(rule.start, stop)
    file.save()


def _is_blank(file: Lines, index: int) -> bool:
    return 0 <= index < len(file.lines) and not file.lines[index].strip()


def revise(file: Lines, rule: Passage, change: Change) -> None:
    """Give a rule the text of a change, and save the file."""
    if change.is_verbatim:
        typed_text.write(file, rule, change.text)
    else:
        reword(file, rule, change.text)


def reword(file: Lines, rule: Passage, text: str) -> None:
    """Give a rule a new text and save the file.

    The text has each line of a code block as a code span, and each row of a table as a line.
    """
    old_lines = file.without_ends(rule.start, rule.end)
    fences = [index for index, line in enumerate(old_lines) if _FENCE.match(line)]
    is_table_or_html = rule.text.startswith(("|", "<"))
    if fences:
        new_lines = _reword_with_code(old_lines, fences, rule, text)
    elif is_table_or_html:
        new_lines = _reword_lines(old_lines, _safe_lines(text), _indent(old_lines[0]))
    else:
        new_lines = [_reword_paragraph(old_lines[0], text)]
    file.replace(rule.start, rule.end, *new_lines)
    file.save()


def _reword_with_code(old_lines: list[str], fences: Sequence[int], rule: Passage, text: str) -> list[str]:
    """Return the new lines of a code block, and of the paragraph that leads into it, if one does."""
    opening = fences[0]
    closing = fences[-1] if len(fences) > 1 else len(old_lines)
    lead_in = old_lines[:opening]
    code = _safe_lines(text)
    if lead_in:
        prose, code = _split_prose_and_code(code)
        old_prose = rule.text.partition(_CODE_START)[0]
        if prose.split() != old_prose.split():
            blank_lines = [line for line in lead_in if not line.strip()]
            lead_in = [_reword_paragraph(old_lines[0], prose), *blank_lines]
    code = _reword_lines(old_lines[opening + 1 : closing], code, _indent(old_lines[opening]))
    return [*lead_in, old_lines[opening], *code, *old_lines[closing:]]


def _safe_lines(text: str) -> list[str]:
    """Return a text's lines, inert, and without any that would open or close a code block."""
    return [line for line in inert(text).splitlines() if not _FENCE.match(line)]


def _split_prose_and_code(lines: Sequence[str]) -> tuple[str, list[str]]:
    prose = []
    code = []
    for line in lines:
        if _CODE_SPAN.fullmatch(line):
            code.append(line[1:-1])
        else:
            prose.append(line)
    return " ".join(prose), code


def _reword_paragraph(old_first_line: str, text: str) -> str:
    """Return the text as one line, behind the bullet or number that the paragraph had."""
    marker = typed_text.LIST_MARKER.match(old_first_line)
    assert marker  # It can be empty, so it always matches.
    return marker[0] + one_line(text)


def _reword_lines(old_lines: Sequence[str], new_lines: Sequence[str], indent: str) -> list[str]:
    """Return the new lines that are not blank. One that says what an old one did keeps its spacing."""
    old_by_words = {squeeze(line): line for line in old_lines}
    lines = []
    for line in new_lines:
        if line.strip():
            lines.append(old_by_words.get(squeeze(line), indent + line.strip()))
    return lines


def _indent(line: str) -> str:
    return line.removesuffix(line.lstrip())


def swap(file: Lines, start: int, stop: int, swaps: Sequence[tuple[str, str]]) -> None:
    """Replace old names with new ones in the lines from `start` up to `stop`."""
    file.lines[start:stop] = [swapped(line, swaps) for line in file.lines[start:stop]]


def swapped(text: str, swaps: Sequence[tuple[str, str]]) -> str:
    """Return the text with each old name replaced by its new one: whole names only, and each once."""
    new_names = dict(swaps)
    return whole_names(new_names).sub(lambda match: new_names[match[0]], text)


def whole_names(names: Iterable[str], *, anywhere_in_a_path: bool = False) -> re.Pattern[str]:
    """Return a pattern for any of these paths or commands, where it is no part of a longer one.

    For "a.py" it matches in "Run a.py.", but not in "a.pyc" or "a.py.bak", and in "src/a.py" only if asked to.
    """
    longest_first = sorted(names, key=len, reverse=True)
    any_name = "|".join(map(re.escape, longest_first))
    if anywhere_in_a_path:
        return re.compile(rf"(?<![\w.-])(?:{any_name})(?![\w-]|\.[a-zA-Z_])", re.ASCII)
    return re.compile(rf"(?<![\w./-])(?:{any_name})(?![\w-]|[./:][a-zA-Z_])", re.ASCII)
