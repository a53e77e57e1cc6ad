"""Finding a line of Markdown again after a formatter has been over its file.

Prettier and its like change bullets, emphasis, escapes, wrapping and line ends. They never change a word.
"""

from collections.abc import Sequence

from dreaming.text.patterns import lazy_pattern

# What starts a list item: "- ", "  * " or "1. ".
_BULLET = lazy_pattern(r"\s*(?:[-*+]|\d+[.)])\s+")
# White space, the marks of emphasis, and the backslash of an escape.
_FORMATTING = lazy_pattern(r"[\s*_\\]+")


def is_list_item(line: str) -> bool:
    """Return whether a line starts with a bullet or a number."""
    return bool(_BULLET.match(line))


def wording(line: str) -> str:
    """Return what no formatter changes in a line: "- Use *pnpm*." gives "Usepnpm."."""
    bullet = _BULLET.match(line)
    if bullet:
        line = line[bullet.end() :]
    return _FORMATTING.sub("", line)


def wordings(text: str) -> list[str]:
    """Return the `wording` of each line of a text that has Unix line ends."""
    return [wording(line) for line in text.split("\n")]


def find(wanted: str, line_wordings: Sequence[str]) -> list[range]:
    """Return each run of lines that has exactly the `wanted` wording. A run is longer than a line if it was wrapped."""
    runs = []
    for start, first_line in enumerate(line_wordings):
        if not first_line or not wanted.startswith(first_line):
            continue
        joined = first_line
        stop = start + 1
        while len(joined) < len(wanted) and stop < len(line_wordings) and line_wordings[stop]:
            joined += line_wordings[stop]
            stop += 1
        if joined == wanted:
            runs.append(range(start, stop))
    return runs


def items(lines: Sequence[str]) -> list[range]:
    """Return the lines that are not blank, each as a run of its own, except that a wrapped list item is one run."""
    runs: list[range] = []
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        follows_an_item = bool(runs) and runs[-1].stop == index and is_list_item(lines[runs[-1].start])
        if follows_an_item and line[0].isspace() and not is_list_item(line):
            runs[-1] = range(runs[-1].start, index + 1)
        else:
            runs.append(range(index, index + 1))
    return runs
