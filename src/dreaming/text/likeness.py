"""Whether two statements are surely the same, or surely at odds. Most pairs are neither.

Sameness is strict by construction: the same words in the same order, but for a short list of harmless ones.
"""

import re
from collections import Counter
from functools import cache, lru_cache

from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.clauses import parse
from dreaming.text.stance import conflict
from dreaming.text.vocabulary import stem, vocabulary

_FAR = 7  # Words that only one of two statements has. With more, they are about different things.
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


def _plain(text: str) -> str:
    return _OVER.sub(r"\1, not ", text.replace("\u2019", "'"))


def _conflict(first: str, second: str) -> bool:
    return conflict(parse(_plain(first)), parse(_plain(second)))


@lru_cache(maxsize=65536)
def normalized_tokens(text: str) -> tuple[str, ...]:
    """Code and options keep their letter case."""
    known, found = lists(), []
    text = _SCOPE.sub(" ", _plain(text)).replace(" out of ", " out ")
    text = re.sub(r"(?i)\bcan(?:not|'t)\b", "can not", text)
    for code, flag, word in _TOKEN.findall(_NEGATION.sub(" not ", text)):
        if (word := word.lower()) not in known.harmless:
            found.append(code or flag or known.numbers.get(word) or stem(word))
    return tuple(found)


def identical(first: str, second: str) -> bool:
    one, other = normalized_tokens(first), normalized_tokens(second)
    if len(one) != len(other) or not one or first.rstrip().endswith("?") != second.rstrip().endswith("?"):
        return False
    return one == other or any(
        late[at:] + late[:at] == early
        for late, early in ((one, other), (other, one))
        for at, word in enumerate(late)
        if word == early[0] and word in lists().conditions
    )


def _own(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[list[str], list[str]]:
    return list((Counter(one) - Counter(other)).elements()), list((Counter(other) - Counter(one)).elements())


def _is_quantity(word: str) -> bool:
    return bool(re.fullmatch(r"v?\d[\d.:]*[a-z]{0,3}", word)) or word in lists().units


def _exchanged(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Two things have changed places around the rest."""
    places = [at for at in range(len(one)) if one[at] != other[at]]
    return len(places) == 2 and bool(set(one[places[0] + 1 : places[1]]) - {"and", "or"})


def conflicts(first: str, second: str) -> bool:
    one, other = normalized_tokens(first), normalized_tokens(second)
    if len(one) < 1 or len(other) < 1 or identical(first, second):
        return False
    if len(set(one) ^ set(other)) > _FAR:
        return False
    left, right = _own(one, other)
    if not left and not right:
        return _exchanged(one, other) or _conflict(first, second)
    negations = {"not", "without", *vocabulary().negations}
    if len(left + right) == 1 and negations.issuperset(left + right):
        return True
    if len(left) == len(right) == 1 and len(one) > 2:
        words = sorted(left + right, key=len)
        negated = re.fullmatch(rf"(?:un|dis|non|in){re.escape(words[0])}e?", words[1] + "e" * words[0].endswith("e"))
        if frozenset(words) in lists().opposites or negated or all(map(_is_quantity, words)):
            return True
    # "Never cache the checkout" says nothing against caching something else.
    elsewhere = "not" in left + right and all(
        set(each) - {"not"} - vocabulary().light - vocabulary().stop for each in (left, right)
    )
    if elsewhere and not any(group & set(one) and group & set(other) for group in vocabulary().choices):
        return False
    return 2 * len(set(one) & set(other)) >= min(len(one), len(other)) - 1 and _conflict(first, second)


def parts_ways(first: str, second: str) -> bool:
    """Whether they cannot be one fact, however alike they score: they are opposed, or one thing stands for another."""
    one, other = normalized_tokens(first), normalized_tokens(second)
    left, right = (set(each) - vocabulary().light for each in _own(one, other))
    numbers = [{word for word in each if word[0].isdigit()} for each in (one, other)]
    substituted = len(left) == len(right) == 1 and not (left | right) & vocabulary().stop
    return conflicts(first, second) or substituted or (all(numbers) and numbers[0] != numbers[1])
