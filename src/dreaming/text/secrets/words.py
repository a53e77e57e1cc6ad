"""The words in `data/secret_words.toml`, and what they say of a name."""

import re
from functools import cache, lru_cache
from typing import Literal

from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.patterns import lazy_pattern

# Stands for each character that has been removed, while the other rules run. It is no letter, space or symbol.
BLANK = "\ue000"

NameKind = Literal["password", "pin", "secret", "doubtful", ""]
_KINDS: tuple[NameKind, ...] = ("pin", "password", "secret", "doubtful")  # The first that fits is taken.

# "<<quoted>>"
_PART = lazy_pattern(r"<<(\w+)>>")
# Where one word of a name ends: in "dbPassword", "APIKey", "db.password" and "api key"
_WORD_BREAK = lazy_pattern(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[-.:/ ]+")


class _File(Struct, frozen=True):
    names: dict[str, str]
    parts: dict[str, str]
    words: dict[str, str]
    letters: dict[str, str]


@cache
def _file() -> _File:
    return datafiles.load("secret_words.toml", _File)


def with_parts(pattern: str) -> str:
    """Return a pattern with each <<part>> written out."""
    return _PART.sub(lambda part: f"(?:{with_parts(_file().parts[part[1]])})", pattern)


@cache
def cue(part: str) -> re.Pattern[str]:
    """Return one of the parts as a pattern for text in lower case."""
    return re.compile(with_parts(f"<<{part}>>"))


@cache
def listed(name: str) -> frozenset[str]:
    """Return one of the lists of words."""
    return frozenset(_file().words[name].split())


@cache
def usual_letter_pairs() -> frozenset[str]:
    """Return the pairs of letters that are common in words, such as "th"."""
    pairs = set()
    for letter, followers in _file().letters.items():
        for follower in followers:
            pairs.add(letter + follower)
    return frozenset(pairs)


def words_of(name: str) -> list[str]:
    """Return the words of a name in lower case: "db" and "password" for "dbPassword"."""
    return _WORD_BREAK.sub("_", name).lower().strip("_").split("_")


@lru_cache(maxsize=4096)
def kind_of(name: str) -> NameKind:
    """Return what a variable, a key or an option with this name holds, or "" if that is nothing secret."""
    plain_name = "_".join(words_of(name))
    plain_name = _variant().sub("", plain_name)
    for kind in _KINDS:
        if _ending(kind).search(plain_name):
            return kind
    return ""


@cache
def _variant() -> re.Pattern[str]:
    return re.compile(_file().names["variant"])


@cache
def _ending(kind: NameKind) -> re.Pattern[str]:
    ending = with_parts(_file().names[kind]).removeprefix("(?x)")
    return re.compile(f"(?x:{ending})$")
