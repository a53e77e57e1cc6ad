"""Which levels of a tree have the files that a fact names."""

import os
from pathlib import Path

from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.context import TidyContext
from dreaming.tidy.levels import Levels

# Such as "src/till.py". It takes any extension, so a match counts only if there is such a file.
_FILE = lazy_pattern(r"(?<![\w/~.:@$*<{-])(?:\./)?(?:[\w.-]+/)*\w[\w.-]*\.[a-z]\w{0,7}(?![\w/*-]|\.\w)")


def names_in(text: str) -> list[str]:
    """Return whatever in a text could be the name of a file, each once."""
    names = [name.removeprefix("./") for name in _FILE.findall(text) if ".." not in name]
    return list(dict.fromkeys(names))


def levels_with(context: TidyContext, levels: Levels, name: str) -> list[Path]:
    """Return the sorted folders of the levels that have a file whose path ends in this name, each in no lower level."""
    owners = set()
    for folder in levels:
        paths = [folder / path for path in context.repository_at(folder).ending_in(name)]
        if os.path.exists(folder / name):
            paths.append(folder / name)
        for path in paths:
            enclosing_levels = [parent for parent in path.parents if parent in levels]
            owners.add(enclosing_levels[0])
    return sorted(owners)
