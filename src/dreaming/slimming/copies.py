"""Instruction files that are copies of each other, and so can be one file and an import."""

from collections.abc import Sequence
from itertools import combinations

from msgspec import Struct

from dreaming.agents.registry import AGENTS
from dreaming.records.lessons import Skipped
from dreaming.slimming.sources import Source
from dreaming.stores.editing import sections
from dreaming.text.display import count

_MIN_COPIED_LINES = 3  # An import of less would save no upkeep.
_NEARLY_A_COPY = 0.7  # The share of the shorter file's lines that the longer file has too.


class Copy(Struct, frozen=True):
    """A file that starts with the whole text of another."""

    copy: Source
    original: Source
    lines: range  # Of the copy.


def find_copies(sources: Sequence[Source]) -> list[Copy]:
    """Return each file that can import another in the place of repeating it. No original is itself a copy."""
    # A file that some agent cannot import from has to be the original.
    in_order = sorted(sources, key=lambda source: (_follows_imports(source), not source.readers, source.name))
    copies: list[Copy] = []
    for original in in_order:
        for source in in_order:
            copied = [found.copy for found in copies]
            originals = [found.original for found in copies]
            if source is original or original in copied or source in (*copied, *originals):
                continue
            lines = sections.copied_lines(source.text, original.text)
            if len(lines) >= _MIN_COPIED_LINES and _can_import(source, original):
                copies.append(Copy(source, original, lines))
    return copies


def near_copies(sources: Sequence[Source]) -> list[Skipped]:
    """Return a note on each two files that would be copies but for some lines. A person has to settle those."""
    notes = []
    for longer, shorter in combinations(sources, 2):
        own_lines = {line.strip() for line in shorter.lines} - {""}
        differing = own_lines - {line.strip() for line in longer.lines}
        if len(own_lines) < _MIN_COPIED_LINES or len(differing) > (1 - _NEARLY_A_COPY) * len(own_lines):
            continue
        if differing and not sections.copied_lines(longer.text, shorter.text):
            reason = (
                f"it is a copy of {longer.name} but for {count(len(differing), 'line')} of its own. "
                "Once the two say the same, one can import the other"
            )
            notes.append(Skipped(shorter.name, "waiting", reason))
    return notes


def _follows_imports(source: Source) -> bool:
    return all(AGENTS[agent].loading.import_depth for agent in source.owners)


def _can_import(source: Source, original: Source) -> bool:
    """Return whether each agent that loads the copy would still get the original's text."""
    for agent in (*source.readers, *source.owners):
        rules = AGENTS[agent].loading
        follows = rules.import_depth and source.path.name not in rules.files_without_imports
        if not follows and agent not in (*original.readers, *original.owners):
            return False
    return source.path.parent == original.path.parent  # Relative links mean the same in both.
