"""When a line of an instruction file first appeared, through any rewording and any move between such files."""

import os
from collections.abc import Sequence

from dreaming.repository.history import LineEdit, line_edits, path_from_top
from dreaming.text.patterns import lazy_pattern
from dreaming.text.terms import overlap, terms

# A line may have come from one of these, at the top of the repository.
_USUAL_FILES = (":/CLAUDE.md", ":/AGENTS.md", ":/GEMINI.md", ":/.claude/CLAUDE.md")
_LEAST_OVERLAP = 0.5  # The share of their words that two wordings of one rule have in common.

# Code in a line: "`make test`".
_CODE = lazy_pattern(r"`([^`]+)`")
# A word that is a name, a path or an option, and not prose: "test:ci", "--draft", "src/app".
_NAME = lazy_pattern(r"--\w[\w-]*|\w+(?:[:/_.]\w+)+")


class FileHistory:
    """The edits of one instruction file."""

    def __init__(self, file: str) -> None:
        folder, name = os.path.split(file)
        self._edits = line_edits(folder, [f":(literal){name}", *_USUAL_FILES])
        self._path = path_from_top(folder, name)
        self._added = []  # For each edit, by file.
        for edit in self._edits:
            self._added.append({path: set(map(_without_layout, lines)) for path, lines in edit.added.items()})

    @property
    def is_known(self) -> bool:
        """Whether git has any history to go by."""
        return bool(self._edits)

    def first_edit_with(self, line: str) -> LineEdit | None:
        """Return the commit in which the line's rule first appeared, or None if the line is not committed."""
        wording = _without_layout(line)
        path = self._path
        first = None
        for edit, added in zip(self._edits, self._added, strict=True):
            if wording not in added.get(path, ()):
                continue
            first = edit
            # A line has moved only if it left the other file. A copy is new to the agents that load this one.
            for source in (path, *edit.removed):
                earlier = _earlier_wording(wording, edit.removed[source])
                if earlier:
                    wording = earlier
                    path = source
                    break
        return first


def _without_layout(line: str) -> str:
    return " ".join(line.lstrip(" \t-*+>").split())


def _earlier_wording(wording: str, removed_lines: Sequence[str]) -> str:
    """Return the removed line that is the same rule in other words, or "". A new command or path makes a new rule."""
    names = {*_CODE.findall(wording), *_NAME.findall(wording)}
    wording_terms = frozenset(terms(wording))
    best = ""
    best_overlap = 0.0
    for line in map(_without_layout, removed_lines):
        if not all(name in line for name in names):
            continue
        line_overlap = overlap(wording_terms, frozenset(terms(line)))
        if line_overlap >= _LEAST_OVERLAP and line_overlap > best_overlap:
            best = line
            best_overlap = line_overlap
    return best
