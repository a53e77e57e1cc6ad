"""Bringing two wordings of one rule to the same sequence of tokens, so that `compare.py` can prove them the same.

"Always use pnpm instead of npm" and "Use pnpm, never npm" both become: pnpm, not, npm. Unlike `terms.py`, this keeps
the order, the negations and nearly all the small words, so that two different rules do not come out alike.
"""

import re
from functools import cache, lru_cache

from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.patterns import lazy_pattern
from dreaming.text.vocabulary import stem

# Three groups: code, as in "`npm ci`"; an option, as in "--force"; a word or a sign, as in "app.py", "C++" or ">=".
_TOKEN = lazy_pattern(
    r"`([^`]+)`|(?<!\S)(--?[A-Za-z][\w-]*)|(\w+(?:[./:]\w+)*[+#]*|[<>=!%≤≥]=+|[<>=%≤≥]|(?<!\w)-(?=\d))"
)
# "never", "instead of", the end of "don't"
_NEGATION = lazy_pattern(r"(?i)\b(?:never|no|avoid|won't|instead of|rather than)\b|n't\b")
# "cannot", "can't"
_CANNOT = lazy_pattern(r"(?i)\bcan(?:not|'t)\b")
# "Prefer pnpm over "
_PREFER_OVER = lazy_pattern(r"(?i)^((?:always )?(?:prefer|favou?r) .*?) over ")
# "in this repo"
_IN_THIS_PROJECT = lazy_pattern(r"(?i)\b(?:in|for) this (?:repo|repository|project|codebase)\b")


class _LikenessFile(Struct):
    """The contents of likeness.toml, which says what each list is for."""

    harmless: str
    conditions: str
    numbers: str
    units: str
    opposites: list[tuple[str, str]]
    short: dict[str, str]


class Likeness:
    """The word lists that say what may and may not differ between two wordings of one rule."""

    def __init__(self, file: _LikenessFile) -> None:
        # As they are written.
        self.harmless = frozenset(file.harmless.split())
        self.abbreviations = file.short
        self.digits_by_word = {word: str(value) for value, word in enumerate(file.numbers.split())}

        # As stems.
        self.conditions = frozenset(map(stem, file.conditions.split()))
        self.units = frozenset(map(stem, file.units.split()))
        self.opposites = {frozenset(map(stem, pair)) for pair in file.opposites}


@cache
def likeness() -> Likeness:
    """Return the word lists of likeness.toml."""
    return Likeness(datafiles.load("likeness.toml", _LikenessFile))


@lru_cache(maxsize=65536)
def normalized_tokens(text: str) -> tuple[str, ...]:
    """Return the stems of a text in their order, less harmless words, and with "not" for every negation.

    Code and options stay as they are, in their own letter case.
    """
    text = _IN_THIS_PROJECT.sub(" ", make_refusal_explicit(text))
    text = text.replace(" out of ", " out ")
    text = _CANNOT.sub("can not", text)
    text = _NEGATION.sub(" not ", text)

    word_lists = likeness()
    tokens = []
    for code, option, word in _TOKEN.findall(text):
        if code or option:
            tokens.append(code or option)
            continue
        lower = word.lower()
        if lower not in word_lists.harmless:
            tokens.append(word_lists.digits_by_word.get(lower) or stem(lower))
    return tuple(tokens)


def make_refusal_explicit(text: str) -> str:
    """Return the text with "prefer X, not Y" for "prefer X over Y", and with plain apostrophes."""
    return _PREFER_OVER.sub(r"\1, not ", text.replace("\u2019", "'"))


def expand_abbreviations(text: str) -> str:
    """Return the text with programmers' short forms spelled out: "pull request" for "PR" or "PRs"."""
    return re.sub(r"\w+", _expand_word, text)


def _expand_word(word: re.Match[str]) -> str:
    singular = word[0].lower().removesuffix("s")
    return likeness().abbreviations.get(singular, word[0])
