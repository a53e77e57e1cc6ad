"""The named patterns of `text/data/tidy.toml`, each for the words that signal one thing about a memory."""

import re
from functools import cache

from dreaming.text import datafiles
from dreaming.text.prefilter import Prefilter


@cache
def cue(name: str) -> re.Pattern[str]:
    """Return the pattern of this name."""
    return re.compile(_patterns()[name], re.IGNORECASE | re.MULTILINE)


def has_any_cue(text: str, *names: str) -> bool:
    """Return whether any of the named patterns is found in the text."""
    return any(cue(name).search(text) for name in names)


def may_have_cue(text: str, name: str) -> bool:
    """Return False if the named pattern is surely not in the text. For most texts, it is far quicker than a search."""
    return bool(_prefilter(name).passing(text))


@cache
def _prefilter(name: str) -> Prefilter:
    return Prefilter([_patterns()[name]])


@cache
def _patterns() -> dict[str, str]:
    return datafiles.load("tidy.toml", dict[str, str])
