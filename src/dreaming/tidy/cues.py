"""The named patterns of `text/data/tidy.toml`, each for the words that signal one thing about a memory."""

import re
from functools import cache

from dreaming.text import datafiles


@cache
def cue(name: str) -> re.Pattern[str]:
    """Return the pattern of this name."""
    return re.compile(_patterns()[name], re.IGNORECASE | re.MULTILINE)


def has_any_cue(text: str, *names: str) -> bool:
    """Return whether any of the named patterns is found in the text."""
    return any(cue(name).search(text) for name in names)


@cache
def _patterns() -> dict[str, str]:
    return datafiles.load("tidy.toml", dict[str, str])
