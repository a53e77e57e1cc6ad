"""Bringing two wordings of one thing to the same words, so that `compare.py` can hold them side by side."""

import re
from functools import cache, lru_cache

from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.vocabulary import stem

_TOKEN = re.compile(r"`([^`]+)`|(?<!\S)(--?[A-Za-z][\w-]*)|(\w+(?:[./:]\w+)*[+#]*|[<>=!%≤≥]=+|[<>=%≤≥]|(?<!\w)-(?=\d))")
_NEGATION = re.compile(r"(?i)\b(?:never|no|avoid|won't|instead of|rather than)\b|n't\b")
_OVER = re.compile(r"(?i)^((?:always )?(?:prefer|favou?r) .*?) over ")
_SCOPE = re.compile(r"(?i)\b(?:in|for) this (?:repo|repository|project|codebase)\b")


class _Words(Struct):
    harmless: str
    conditions: str
    numbers: str
    units: str
    opposites: list[tuple[str, str]]
    alike: list[str]
    plain: str
    short: dict[str, str]


class _Lists:
    def __init__(self) -> None:
        found = datafiles.load("likeness.toml", _Words)
        self.harmless = frozenset(found.harmless.split())
        self.conditions, self.units = (frozenset(map(stem, each.split())) for each in (found.conditions, found.units))
        self.short = found.short
        self.alike = {stem(word): stem(line.split()[0]) for line in found.alike for word in line.split()}
        self.plain = frozenset(map(stem, found.plain.split()))
        self.numbers = {word: str(value) for value, word in enumerate(found.numbers.split())}
        self.opposites = {frozenset(map(stem, pair)) for pair in found.opposites}


lists = cache(_Lists)


def spelled_out(text: str) -> str:
    return re.sub(r"\w+", lambda word: lists().short.get(word[0].lower().removesuffix("s"), word[0]), text)


def in_common_words(terms: frozenset[str]) -> frozenset[str]:
    return frozenset(lists().alike.get(term, term) for term in terms)


def plainly(text: str) -> str:
    return _OVER.sub(r"\1, not ", text.replace("\u2019", "'"))


@lru_cache(maxsize=65536)
def normalized_tokens(text: str) -> tuple[str, ...]:
    """Code and options keep their letter case."""
    known, found = lists(), []
    text = _SCOPE.sub(" ", plainly(text)).replace(" out of ", " out ")
    text = re.sub(r"(?i)\bcan(?:not|'t)\b", "can not", text)
    for code, flag, word in _TOKEN.findall(_NEGATION.sub(" not ", text)):
        if (word := word.lower()) not in known.harmless:
            found.append(code or flag or known.numbers.get(word) or stem(word))
    return tuple(found)
