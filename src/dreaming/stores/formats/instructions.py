"""The `instructions` store: AGENTS.md, CLAUDE.md or GEMINI.md. Lessons go into a marked block."""

import json
from collections.abc import Collection, Container, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.agents.loading import is_narrow
from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.records.actions import Repair
from dreaming.records.changes import Change, Op
from dreaming.records.contents import Defect, StoreContents
from dreaming.records.memories import Memory
from dreaming.stores.editing import frontmatter, frontmatter_edits, markdown, rules
from dreaming.stores.editing.lesson_block import BEGIN, END, HEADING, lesson_lines, lesson_text
from dreaming.stores.editing.lines import Lines, split
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.store import Format, Location, Store
from dreaming.text.patterns import lazy_pattern

# One glob of a list with commas. A comma in braces is part of its glob, as in "src/*.{ts,tsx}, docs/**".
_GLOB = lazy_pattern(r"(?:\{[^{}]*\}|[^,])+")

FORMAT = Format(
    name="instructions",
    open=lambda path: Instructions(path),
    usual_place=lambda location: location.root / "AGENTS.md",
    is_instruction_file=True,
)


class Instructions(Store):
    """One instruction file: the rules that people wrote, and the lessons in our block."""

    format = FORMAT
    features = frozenset({"pin"})

    def __init__(self, path: Path) -> None:
        self.name = f"instructions:{path}"
        self.path = path
        self.main_path = path

    def load(self, draft: Draft, location: Location | None = None) -> StoreContents:
        reader = FileReader(draft)
        text = reader.memory_text(self.path)
        if not text:
            reader.texts.clear()  # An empty file counts as none.
            return reader.contents([])

        markers = _find_markers(text)
        block = _block_between(markers)
        if markers and block is None:
            message = f"It needs one {BEGIN} line and then one {END} line."
            reader.defects.append(Defect(str(self.path), markers[0].index + 1, message))

        tree_lines = _lines_of_a_tree(text)
        memories = []
        for rule in markdown.parse(text).rules:
            if rule.start in tree_lines:
                continue
            memory = rule.to_memory(self.name)
            if block and rule.start in block:
                memory = replace(memory, kind="lesson")
            memories.append(memory)
        return reader.contents(memories)

    def new_id(self, change: Change, draft: Draft, taken: Collection[str]) -> str:
        return markdown.rule_id(lesson_text(change))

    def needs_new_id(self, change: Change) -> bool:
        # A lesson is known by its words, so new words give it a new id.
        if not change.revises or (change.revises.kind != "lesson" and not change.is_verbatim):
            return False
        return change.op in ("update", "merge")

    def supports(self, op: Op, memory: Memory) -> bool:
        return rules.supports(op, memory)

    def add(self, change: Change, draft: Draft) -> None:
        file = Lines(self.path, draft)
        trigger = change.trigger
        if change.is_by_command and trigger and trigger.kind == "path_glob":
            _load_for_paths(file, trigger.values)
        if not _find_markers(file.text):
            file.append_block(BEGIN, HEADING, "", END)
        index = _end_of_lessons(file, _require_block(file))
        first_line, *other_lines = lesson_lines(change)
        rules.insert(file, index, first_line)
        file.insert(index + 1, *other_lines)
        file.save()

    def revise(self, change: Change, draft: Draft) -> None:
        assert change.revises
        file = Lines(self.path, draft)
        rule = _find_rule(file, change.revises)
        if change.op == "contest":
            rules.reword(file, rule, f"{rule.text} {markdown.CONTESTED_MARK}{change.text})")
        else:
            rules.revise(file, rule, change)

    def repair(self, repair: Repair, change: Change, draft: Draft) -> None:
        file = Lines(self.path, draft)
        if repair.action == "import":
            file.append_block(repair.text)
            if repair.text.removeprefix("@") not in markdown.parse(file.text).imports:
                raise DreamingError(f"{self.path} would not import it by the line {repair.text} at its end.")
            file.save()
            return
        assert change.revises
        rule = _find_rule(file, change.revises)
        rules.swap(file, rule.start, rule.end, repair.swaps)
        file.save()

    def archive(self, memory: Memory, change: Change, draft: Draft) -> None:
        """Remove the line, since the agent loads the whole file. The ledger keeps it."""
        file = Lines(self.path, draft)
        rules.remove(file, _find_rule(file, memory))


class _Marker(Struct, frozen=True):
    """A line that begins or ends our block."""

    text: str
    index: int


def _find_markers(text: str) -> list[_Marker]:
    """Return the markers in a file. One inside a code block is only an example."""
    code = markdown.parse(text).code
    markers = []
    for index, line in enumerate(split(text)):
        if line.strip() in (BEGIN, END) and index not in code:
            markers.append(_Marker(line.strip(), index))
    return markers


def _block_between(markers: Sequence[_Marker]) -> range | None:
    """Return the lines between the markers, or None unless there is exactly one pair of them."""
    if [marker.text for marker in markers] != [BEGIN, END]:
        return None
    begin, end = markers
    return range(begin.index + 1, end.index)


def _require_block(file: Lines) -> range:
    """Return the lines of our block, or raise DreamingError if its markers are not in order."""
    block = _block_between(_find_markers(file.text))
    if block is None:
        raise DreamingError(
            f"{file.path} needs exactly one {BEGIN} line followed by one {END} line, outside any code block. "
            "Repair the markers, or close the open code block."
        )
    return block


def _find_rule(file: Lines, memory: Memory) -> markdown.Passage:
    if memory.kind == "lesson":
        return rules.find(file, memory, _require_block(file))
    block = _block_between(_find_markers(file.text))
    return rules.find(file, memory, block or ())


def _load_for_paths(file: Lines, globs: Sequence[str]) -> None:
    """Have agents load a rules file for these paths. A file whose rules are loaded always is not narrowed."""
    if f"/{CLAUDE.loading.scoped_rules_folder}/" not in file.path.as_posix():
        return
    head = frontmatter_edits.head_of(file)
    written = frontmatter.read(head).fields.get("paths", "")
    has_rules = bool("".join(file.lines[frontmatter_edits.head_length(file) :]).strip())
    if has_rules and not is_narrow(written):
        return
    known = [glob.strip() for glob in _GLOB.findall(written)]
    added = [glob for glob in globs if glob not in known]
    if added:
        _set_paths(file, known + added)


def _set_paths(file: Lines, globs: Sequence[str]) -> None:
    """Write `paths:` as a list on one line, in the place of any items that stood under the key."""
    frontmatter_edits.set_field(file, "paths", json.dumps(globs, ensure_ascii=False))
    for index, line in enumerate(file.lines):
        if line.lower().startswith("paths:"):
            while file.lines[index + 1].startswith("- "):  # YAML allows items that are not indented.
                file.delete(index + 1, index + 2)
            return


def _end_of_lessons(file: Lines, block: range) -> int:
    """Return the index of the line after the block's last bullet, or else of its end marker."""
    bullets = [index for index in block if file.lines[index].lstrip().startswith(("-", "*"))]
    if not bullets:
        return block.stop
    end = block.stop
    for rule in markdown.parse(file.text).rules:
        is_nested_in_it = bullets[-1] < rule.start < block.stop and file.lines[rule.start][0].isspace()
        if rule.start == bullets[-1] or is_nested_in_it:
            end = rule.end
    return end


def _lines_of_a_tree(text: str) -> Container[int]:
    """Return the lines of any pointer block in a file, which belong to the `tree` store."""
    if "<!-- bitranox" not in text.lower():
        return ()
    from dreaming.stores.formats.tree import pointers

    return pointers.parse(text).managed_lines
