"""The word lists, compiled once."""

import re
from functools import cache, cached_property

import Stemmer
from msgspec import Struct

from dreaming.language import datafiles

_stemmer = Stemmer.Stemmer("english")


class _File(Struct):
    stop: str
    routine: str
    verbs: str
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
        self.verbs = frozenset(self._file.verbs.split())
        self.routine = frozenset(map(stem, self._file.routine.split()))
        self.choices = [frozenset(map(stem, group)) for group in self._file.choices]

    @cached_property
    def _spellings(self) -> re.Pattern[str]:
        return re.compile(r"\b(?:" + "|".join(f"({spelling})" for spelling in self._file.spellings.values()) + r")\b")

    def respell(self, lower: str) -> str:
        terms = list(self._file.spellings)
        return self._spellings.sub(lambda match: terms[(match.lastindex or 1) - 1], lower)


@cache
def vocabulary() -> _Vocabulary:
    return _Vocabulary()


@cache
def cue(name: str) -> re.Pattern[str]:
    # Capitals are all that tells a ticket's id from a word.
    return re.compile(vocabulary().cues[name], re.NOFLAG if name == "particular" else re.IGNORECASE | re.MULTILINE)
