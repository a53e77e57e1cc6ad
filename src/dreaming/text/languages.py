"""Languages other than English. Each is one file in `data/languages`, and all are read by the same simple rules."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

import Stemmer
from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.patterns import lazy_pattern

# The cues of en.toml that every other language has too.
SHARED_CUES = ("lasting", "general", "manner", "one_off", "correction", "no_correction", "refusal")

# The languages that are known by their script. Japanese has Chinese characters too, so it is tried first.
_KNOWN_BY_SCRIPT = ("ja", "ko", "zh")

# "`npm test`"
CODE_SPAN = lazy_pattern(r"`[^`]*`")
# "utf" in "utf8"
LETTERS = lazy_pattern(r"[^\W\d]+")
# A run of Japanese, Chinese or Korean: "生成ファイル"
_CJK_RUN = lazy_pattern(r"[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]+")
# "archivos", "--force", "src/app.py"
_WORD = lazy_pattern(r"(?:--?|[./])?\w+(?:[-./]\w+)*")
# A comma or the like, or a word for "but": "sino", "sondern"
_PHRASE_END = lazy_pattern(r"[,;:(\uff0c\u3001\uff1b]|\b(?:sino|sondern|mais|mas)\b")


class BareText(Struct, frozen=True):
    """A text without its openers, such as "ok" and "please"."""

    text: str
    is_request: bool  # One of the openers made it a request.


class Language(Struct, frozen=True, dict=True, eq=False):
    """The contents of one language's file."""

    # Patterns, by name. Besides SHARED_CUES:
    # - `opener` and `polite` are taken off the front of a sentence.
    # - `question` and `order` give its mood.
    # - `from_now_on` and `always` make an order a rule, unless `pointing` ties it to its day.
    cues: dict[str, str]
    stop: str = ""  # Its small words. A language in Latin letters is also recognised by them.
    stemmer: str = ""  # The name of its Snowball stemmer.
    script: str = ""  # A pattern for its letters, by which any other language is recognised.
    grammar: str = ""  # A pattern for what is not a term, where no spaces set that apart.
    refusal_follows: bool = False  # A negation comes after the thing that it refuses.

    def cue(self, name: str) -> re.Pattern[str]:
        """Return one of the language's patterns."""
        return _compile(self.cues[name])

    def terms(self, text: str) -> tuple[str, ...]:
        """Return the stems of the words that carry meaning or, in a script without spaces, pairs of characters."""
        text = self.cue("lasting").sub(" ", text.lower())
        text = self.cue("refusal").sub(" ", text)
        if self.grammar:
            text = _compile(self.grammar).sub(" ", text)

        terms = []
        for word in _WORD.findall(_CJK_RUN.sub(" ", text)):
            if word in _word_set(self.stop):
                continue
            stem = self._stem(word)
            if len(stem) > 1 or stem.isdigit():
                terms.append(stem)
        terms += character_pairs(_CJK_RUN.findall(text))
        return tuple(dict.fromkeys(terms))

    def _stem(self, word: str) -> str:
        if not word.isalpha():
            return word
        return str(_stemmer(self.stemmer or "english").stemWord(word))

    def refused(self, text: str) -> frozenset[str]:
        """Return the terms that stand under a negation, which reaches no further than its phrase."""
        refused_terms: set[str] = set()
        for phrase in _PHRASE_END.split(text):
            negation = self.cue("refusal").search(phrase)
            if not negation:
                continue
            terms_before = self.terms(phrase[: negation.end()])
            terms_after = self.terms(phrase[negation.start() :])
            if self.refusal_follows or not terms_after:
                refused_terms.update(terms_before)
            else:
                refused_terms.update(terms_after)
        return frozenset(refused_terms)

    def strip_openers(self, text: str) -> BareText:
        """Return the text without the language's words for "ok", "please" and the like at its start."""
        is_request = False
        while True:
            text = text.lstrip("¿¡ ")
            polite = self.cue("polite").match(text)
            opener = polite or self.cue("opener").match(text)
            if not opener:
                return BareText(text, is_request)
            if polite:
                is_request = True
            text = text[opener.end() :]


def character_pairs(runs: Iterable[str]) -> list[str]:
    """Return the overlapping pairs of characters in each run. They stand in for words in a script without spaces."""
    pairs = []
    for run in runs:
        if len(run) == 1:
            pairs.append(run)
        for start in range(len(run) - 1):
            pairs.append(run[start : start + 2])
    return pairs


@lru_cache(maxsize=65536)
def language_of(text: str, english_words: frozenset[str]) -> Language | None:
    """Return the language of a text, or None for English, which has the benefit of any doubt."""
    is_ascii = text.isascii()
    if is_ascii and _foreign_small_words(english_words).isdisjoint(LETTERS.findall(text.lower())):
        return None

    prose = CODE_SPAN.sub(" ", text.lower())
    words = LETTERS.findall(_CJK_RUN.sub(" ", prose))
    if not is_ascii:
        cjk_characters = "".join(_CJK_RUN.findall(text))
        if len(cjk_characters) > _count_known(words, english_words):
            return _language_by_script(text)
    return _language_by_small_words(words, english_words)


def _language_by_script(text: str) -> Language | None:
    for name in _KNOWN_BY_SCRIPT:
        language = _languages()[name]
        if _compile(language.script).search(text):
            return language
    return None


def _language_by_small_words(words: list[str], english_words: frozenset[str]) -> Language | None:
    """Return the language that knows most of the words, or None if English knows as many."""
    words = [word for word in words if len(word) > 1]
    best_language = None
    best_count = _count_known(words, english_words)
    for language in _languages().values():
        count = _count_known(words, _word_set(language.stop))
        if count > best_count:
            best_language = language
            best_count = count
    return best_language


def _count_known(words: list[str], known_words: frozenset[str]) -> int:
    return len([word for word in words if word in known_words])


@cache
def _languages() -> dict[str, Language]:
    """Return every language, by its code."""
    files = sorted((datafiles.FOLDER / "languages").glob("*.toml"))
    return {file.stem: datafiles.load(file, Language) for file in files}


@cache
def _foreign_small_words(english_words: frozenset[str]) -> frozenset[str]:
    """Return the small words of all the languages, less single letters and those that English has too."""
    small_words: set[str] = set()
    for language in _languages().values():
        small_words.update(word for word in language.stop.split() if len(word) > 1)
    return frozenset(small_words - english_words)


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


@cache
def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


@cache
def _stemmer(name: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(name)
