"""Languages other than English. Each is one data file, and all are read by the same simple rules."""

import re
from functools import cache, lru_cache
from pathlib import Path

import Stemmer
from msgspec import Struct

from dreaming.text import datafiles

CUES = ("lasting", "general", "manner", "one_off", "correction", "no_correction", "refusal")  # As in en.toml.

_SCRIPTS = ("ja", "ko", "zh")  # Japanese has Chinese characters too, so it is tried first.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]+")
_LETTERS = re.compile(r"[^\W\d]+")
_WORD = re.compile(r"(?:--?|[./])?\w+(?:[-./]\w+)*")
_PHRASE_END = re.compile(r"[,;:(\uff0c\u3001\uff1b]|\b(?:sino|sondern|mais|mas)\b")


class Language(Struct, frozen=True, dict=True, eq=False):
    # Besides CUES: `opener` and `polite` are taken off the front, and `question` and `order` give the mood.
    # `from_now_on` and `always` make an order a rule, unless `pointing` ties it to its day.
    cues: dict[str, str]
    stop: str = ""  # Small words, by which a language in Latin letters is also recognised.
    stemmer: str = ""
    script: str = ""  # Or the letters by which it is.
    grammar: str = ""  # What is not a term, where no spaces set it apart.
    refusal_follows: bool = False  # What it refuses.

    def cue(self, name: str) -> re.Pattern[str]:
        return _compiled(self.cues[name])

    def terms(self, text: str) -> tuple[str, ...]:
        """Stems, or in a script without spaces, pairs of characters."""
        text = self.cue("refusal").sub(" ", self.cue("lasting").sub(" ", text.lower()))
        text = _compiled(self.grammar).sub(" ", text) if self.grammar else text
        pairs = (run[at : at + 2] for run in _UNSPACED.findall(text) for at in range(max(1, len(run) - 1)))
        words = [each for each in _WORD.findall(_UNSPACED.sub(" ", text)) if each not in _words(self.stop)]
        stems = (_stemmer(self.stemmer or "english").stemWord(each) if each.isalpha() else each for each in words)
        return tuple(dict.fromkeys([*(each for each in stems if len(each) > 1 or each.isdigit()), *pairs]))

    def refused(self, text: str) -> frozenset[str]:
        found: set[str] = set()
        for phrase in _PHRASE_END.split(text):
            if marks := list(self.cue("refusal").finditer(phrase)):
                before, after = self.terms(phrase[: marks[0].end()]), self.terms(phrase[marks[0].start() :])
                found.update(before if self.refusal_follows else after or before)
        return frozenset(found)

    def undressed(self, text: str) -> tuple[str, bool]:
        """The text without its openers, and whether one of them made it a request."""
        asked, text = False, text.lstrip("¿¡ ")
        while match := (polite := self.cue("polite").match(text)) or self.cue("opener").match(text):
            asked, text = asked or bool(polite), text[match.end() :].lstrip("¿¡ ")
        return text, asked


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


@cache
def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@cache
def _stemmer(name: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(name)


@cache
def _tongues() -> dict[str, Language]:
    files = sorted((Path(__file__).parent / "data/languages").glob("*.toml"))
    return {each.stem: datafiles.load(each, Language) for each in files}


@cache
def _markers(english: frozenset[str]) -> frozenset[str]:
    return frozenset(word for each in _tongues().values() for word in each.stop.split() if len(word) > 1) - english


@lru_cache(maxsize=65536)
def tongue_of(text: str, english: frozenset[str]) -> Language | None:
    """None is English, which has the benefit of any doubt. `english` are its common words."""
    if text.isascii() and _markers(english).isdisjoint(_LETTERS.findall(text.lower())):
        return None
    words = _LETTERS.findall(_UNSPACED.sub(" ", re.sub(r"`[^`]*`", " ", text.lower())))
    if not text.isascii() and len("".join(_UNSPACED.findall(text))) > sum(each in english for each in words):
        return next((_tongues()[name] for name in _SCRIPTS if _compiled(_tongues()[name].script).search(text)), None)

    def lead(tongue: Language) -> int:
        return sum((each in _words(tongue.stop)) - (each in english) for each in words if len(each) > 1)

    best = max(_tongues().values(), key=lambda each: (lead(each), bool(each.stop)))
    return best if lead(best) > 0 else None
