"""The word lists, compiled once."""

import re
from functools import cache, cached_property, lru_cache

import Stemmer
from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.languages import CUES, Language, tongue_of
from dreaming.text.prefilter import Prefilter, is_exact

_stemmer = Stemmer.Stemmer("english")


class _File(Struct):
    stop: str
    assent: str
    routine: str
    verbs: str
    light: str
    negations: str
    programs: str
    wordlike_programs: str
    choices: list[list[str]]
    spellings: dict[str, str]
    cues: dict[str, str]


@cache
def stem(word: str) -> str:
    return str(_stemmer.stemWord(word)) if word.isalpha() else word


class _Vocabulary:
    def __init__(self) -> None:
        self._file = datafiles.load("en.toml", _File)
        self.cues = self._file.cues
        self.stop = frozenset(self._file.stop.split())
        self.assent = frozenset(self._file.assent.split())
        self.verbs = frozenset(self._file.verbs.split())
        self.common = self.stop | self.verbs | frozenset(self._file.routine.split())
        self.routine = frozenset(map(stem, self._file.routine.split()))
        self.choices = [frozenset(map(stem, group)) for group in self._file.choices]

    @cached_property
    def light(self) -> frozenset[str]:
        return frozenset(map(stem, self._file.light.split()))

    @cached_property
    def negations(self) -> frozenset[str]:
        return frozenset(self._file.negations.split())

    def programs(self, *, wordlike: bool) -> list[str]:
        return self._file.programs.split() + self._file.wordlike_programs.split() * wordlike

    @cached_property
    def _spellings(self) -> re.Pattern[str]:
        return re.compile(r"\b(?:" + "|".join(f"({spelling})" for spelling in self._file.spellings.values()) + r")\b")

    @cached_property
    def _any_spelling(self) -> Prefilter:
        return Prefilter(self._file.spellings.values())

    def respell(self, lower: str) -> str:
        if not self._any_spelling.passing(lower):
            return lower
        terms = list(self._file.spellings)
        return self._spellings.sub(lambda match: terms[(match.lastindex or 1) - 1], lower)


@cache
def vocabulary() -> _Vocabulary:
    return _Vocabulary()


@cache
def cue(name: str) -> re.Pattern[str]:
    # Capitals are all that tells a ticket's id from a word.
    return re.compile(vocabulary().cues[name], re.NOFLAG if name == "particular" else re.IGNORECASE | re.MULTILINE)


_SIEVED = ("lasting", "general", "manner", "refusal", "one_off", "correction", "means", "ban", "trailing")


@cache
def _sieve(names: tuple[str, ...]) -> Prefilter:
    return Prefilter(vocabulary().cues[name] for name in names)


@lru_cache(maxsize=65536)
def _common_cues(text: str) -> list[str]:
    """The cues that every clause is asked about, found together."""
    found = (_SIEVED[position] for position in _sieve(_SIEVED).passing(text))
    return [name for name in found if _exact(name) or cue(name).search(text)]


@cache
def _exact(name: str) -> bool:
    return is_exact(vocabulary().cues[name]) and name != "particular"


def foreign(text: str) -> Language | None:
    return tongue_of(text, vocabulary().common)


def cue_for(name: str, text: str) -> re.Pattern[str]:
    return tongue.cue(name) if (tongue := foreign(text)) else cue(name)


def has(name: str, text: str) -> bool:
    """Whether the cue is anywhere in the text."""
    if name in CUES and (tongue := foreign(text)):
        return bool(tongue.cue(name).search(text))
    if name in _SIEVED:
        return name in _common_cues(text)
    return bool(_sieve((name,)).passing(text) if _exact(name) else cue(name).search(text))
