"""The English word lists and cues of `data/en.toml`, each loaded and compiled once.

A cue is a named pattern for the words that signal something: "lasting" matches "from now on", and "refusal" "never".
"""

import re
from functools import cache, cached_property, lru_cache

import Stemmer
from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.languages import SHARED_CUES, Language, language_of
from dreaming.text.prefilter import Prefilter, is_exact

_STEMMER = Stemmer.Stemmer("english")

# Every clause is asked about these, so they are looked for together.
_COMMON_CUES = ("lasting", "general", "manner", "refusal", "one_off", "correction", "means", "ban", "trailing")
# Capitals are all that tells a ticket's id from a word.
_CASE_SENSITIVE_CUES = ("particular",)


class _EnglishFile(Struct):
    """The contents of en.toml, which says what each list is for."""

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


class Vocabulary:
    """The word lists of English, as programmers type it to an agent."""

    def __init__(self, file: _EnglishFile) -> None:
        self._file = file
        self.cues = file.cues  # Patterns, by name.

        # As they are written.
        self.stop = frozenset(file.stop.split())  # Small words, which are no terms.
        self.assent = frozenset(file.assent.split())  # Words that say no more than "go on".
        self.verbs = frozenset(file.verbs.split())
        self.common = self.stop | self.verbs | frozenset(file.routine.split())

        # As stems.
        self.routine = frozenset(map(stem, file.routine.split()))  # The terms of any day's work.
        self.choices = [frozenset(map(stem, group)) for group in file.choices]  # Sets of alternatives.

    @cached_property
    def light(self) -> frozenset[str]:
        """The terms that one wording of a wish has and another lacks, with no change of meaning."""
        return frozenset(map(stem, self._file.light.split()))

    @cached_property
    def negations(self) -> frozenset[str]:
        """The negations of other languages, which the English cues do not know."""
        return frozenset(self._file.negations.split())

    def programs(self, *, wordlike: bool) -> list[str]:
        """Return the names of well-known programs. With `wordlike`, also those that are words too, such as "make"."""
        names = self._file.programs.split()
        if wordlike:
            names += self._file.wordlike_programs.split()
        return names

    def respell(self, lower: str) -> str:
        """Return a lower-case text with one spelling for each term that has several: "pr" for "pull request"."""
        if not self._spelling_prefilter.passing(lower):
            return lower
        return self._spelling_pattern.sub(self._standard_spelling, lower)

    @cached_property
    def _spelling_prefilter(self) -> Prefilter:
        return Prefilter(self._file.spellings.values())

    @cached_property
    def _spelling_pattern(self) -> re.Pattern[str]:
        """A pattern with one group for the spellings of each term, in the file's order."""
        groups = "|".join(f"({spellings})" for spellings in self._file.spellings.values())
        return re.compile(rf"\b(?:{groups})\b")

    def _standard_spelling(self, match: re.Match[str]) -> str:
        group_number = match.lastindex or 1
        return list(self._file.spellings)[group_number - 1]


@cache
def vocabulary() -> Vocabulary:
    """Return the English word lists."""
    return Vocabulary(datafiles.load("en.toml", _EnglishFile))


@cache
def stem(word: str) -> str:
    """Return the stem of an English word. Anything but letters, such as "app.py" or "utf8", stays as it is."""
    if not word.isalpha():
        return word
    return str(_STEMMER.stemWord(word))


def foreign(text: str) -> Language | None:
    """Return the language of a text, or None if it is English or cannot be told."""
    return language_of(text, vocabulary().common)


# Cues


@cache
def cue(name: str) -> re.Pattern[str]:
    """Return the English pattern of this name."""
    pattern = vocabulary().cues[name]
    if name in _CASE_SENSITIVE_CUES:
        return re.compile(pattern)
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


def cue_for(name: str, text: str) -> re.Pattern[str]:
    """Return the pattern of this name in the language of the text."""
    language = foreign(text)
    if language:
        return language.cue(name)
    return cue(name)


def has(name: str, text: str) -> bool:
    """Return whether a cue is anywhere in the text: in the text's own language, if that has such a cue."""
    if name in SHARED_CUES:
        language = foreign(text)
        if language:
            return bool(language.cue(name).search(text))
    if name in _COMMON_CUES:
        return name in _common_cues_in(text)
    if _prefilter_suffices(name):
        return bool(_prefilter((name,)).passing(text))
    return bool(cue(name).search(text))


@lru_cache(maxsize=65536)
def _common_cues_in(text: str) -> list[str]:
    names = []
    for position in _prefilter(_COMMON_CUES).passing(text):
        name = _COMMON_CUES[position]
        if _prefilter_suffices(name) or cue(name).search(text):
            names.append(name)
    return names


@cache
def _prefilter(cue_names: tuple[str, ...]) -> Prefilter:
    return Prefilter(vocabulary().cues[name] for name in cue_names)


@cache
def _prefilter_suffices(name: str) -> bool:
    """Return whether every text that passes the cue's prefilter has the cue."""
    return is_exact(vocabulary().cues[name]) and name not in _CASE_SENSITIVE_CUES
