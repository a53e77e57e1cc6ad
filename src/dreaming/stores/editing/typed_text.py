"""A rule of a Markdown file as a person edits it: its own lines, without the bullet and the indentation."""

from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.memories import Memory
from dreaming.stores.editing import markdown
from dreaming.stores.editing.line_matching import is_list_item
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.markdown import Passage
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

# What stands before a paragraph's first word: "  - ", "> " or "1. ". The bullet or the number is group 1.
LIST_MARKER = lazy_pattern(r"[\s>]*((?:[-*+]|\d+[.)])\s+)?")


def read(memory: Memory, *, with_nested: bool = False) -> str:
    """Return the redacted lines of a rule, and with `with_nested` those of the items under it too."""
    file = Lines(Path(memory.file), Draft())
    rule = _find(file, memory)
    passages = [rule, *_nested_in(file, rule)] if with_nested else [rule]
    return redact("\n".join(_without_marker(file.without_ends(rule.start, passages[-1].end))))


def nested_in(memory: Memory) -> list[Memory]:
    """Return the rules that are inside a list item, as memories of the same store and kind."""
    file = Lines(Path(memory.file), Draft())
    nested = []
    for passage in _nested_in(file, _find(file, memory)):
        nested.append(replace(passage.to_memory(memory.store, memory.path), kind=memory.kind))
    return nested


def write(file: Lines, rule: Passage, text: str) -> None:
    """Put a text in the place of a rule's lines, and save the file. A line that says the same stays as it was."""
    old_lines = file.without_ends(rule.start, rule.end)
    unchanged = dict(zip(_without_marker(old_lines)[1:], old_lines[1:], strict=True))
    new_lines = with_marker(_marker_of(old_lines[0]), text)
    for index, line in enumerate(text.split("\n")):
        if index and line in unchanged and not is_list_item(text):
            new_lines[index] = unchanged[line]
    file.replace(rule.start, rule.end, *new_lines)
    file.save()


def with_marker(marker: str, text: str) -> list[str]:
    """Return a text's lines as one item behind this marker. A text that is a list already keeps its own bullets."""
    if is_list_item(text):
        marker = marker.removesuffix(_bullet_of(marker))
    first, *others = text.split("\n")
    lines = [marker + first]
    for line in others:
        indented = _margin_under(marker) + line
        lines.append(indented if line else indented.rstrip())
    return lines


def first_rule(text: str) -> str:
    """Return the text of the first rule that a typed text is read as."""
    found = markdown.parse("\n".join(with_marker("- ", text))).rules
    return found[0].text if found else text


def _find(file: Lines, memory: Memory) -> Passage:
    for rule in markdown.parse(file.text).rules:
        if rule.start + 1 == memory.line and rule.id == memory.id:
            return rule
    raise DreamingError(f"What stood at {memory.file}:{memory.line} is no longer there. Nothing was done.")


def _nested_in(file: Lines, rule: Passage) -> list[Passage]:
    marker = _marker_of(file.lines[rule.start])
    if not _bullet_of(marker):
        return []
    depth = len(marker) - len(_bullet_of(marker))
    nested = []
    for later in markdown.parse(file.text).rules:
        if later.start <= rule.start:
            continue
        later_marker = _marker_of(file.lines[later.start])
        if len(later_marker) - len(_bullet_of(later_marker)) <= depth or later.heading != rule.heading:
            break
        nested.append(later)
    return nested


def _without_marker(lines: list[str]) -> list[str]:
    marker = _marker_of(lines[0])
    margin = _margin_under(marker)
    bare_lines = [lines[0].removeprefix(marker)]
    for line in lines[1:]:
        if line.startswith(margin):
            bare_lines.append(line.removeprefix(margin))
        else:
            bare_lines.append(line.removeprefix(margin.rstrip()).lstrip())
    return bare_lines


def _marker_of(line: str) -> str:
    marker = LIST_MARKER.match(line)
    assert marker  # It can be empty, so it always matches.
    return marker[0]


def _bullet_of(marker: str) -> str:
    match = LIST_MARKER.match(marker)
    assert match
    return match[1] or ""


def _margin_under(marker: str) -> str:
    """Return what starts the further lines of an item: for "> - ", that is ">   "."""
    bullet = _bullet_of(marker)
    return marker.removesuffix(bullet) + " " * len(bullet)
