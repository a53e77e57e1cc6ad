"""A text's terms: the stems of the words that carry its meaning.

The terms of "Never use npm in the CI jobs" are use, npm, ci and job. `similarity.py` scores texts by the terms that
they share, and `stance.py` works from which terms are refused.
"""

import unicodedata
from collections.abc import Iterable

from dreaming.text.languages import CODE_SPAN, LETTERS
from dreaming.text.patterns import lazy_pattern
from dreaming.text.vocabulary import cue, has, stem, vocabulary

_WORDS_PER_SMALL_WORD = 10  # English has at least one small word in so many.
_MIN_WORDS_TO_TELL = 8  # With fewer, the lack of small words says nothing.

# "lint", "don't", "--force", "src/app.py"
_WORD = lazy_pattern(r"(?:--?|[./])?\w+(?:[-./]\w+)*(?:'\w+)?")
# Where the reach of a negation ends: a comma, a full stop, " but ", " use "
_NEGATION_END = lazy_pattern(r"[,;:(]|\.\s| - | but | use (?!of)")


def composed(text: str) -> str:
    """Return a text with each letter and its accent as one character. Some programs write the two apart."""
    return unicodedata.normalize("NFC", text)


def words(text: str) -> list[str]:
    """Return all the words of a text, in lower case and in their standard spelling, each up to any apostrophe."""
    all_words = _WORD.findall(vocabulary().respell(composed(text).lower()))
    if "'" not in text:
        return all_words
    return [word.partition("'")[0] for word in all_words]


def terms(text: str) -> tuple[str, ...]:
    """Return the stems of a text's words, each once and in order, less small words and single letters."""
    small_words = vocabulary().stop
    stems = []
    for word in words(text):
        if word not in small_words and (len(word) > 1 or word.isdigit()):
            stems.append(stem(word))
    return tuple(dict.fromkeys(stems))


def refused(text: str) -> frozenset[str]:
    """Return the terms under a negation, which reaches to the end of its phrase. "Use" is never what is refused."""
    if not has("refusal", text):
        return frozenset()
    refused_terms: set[str] = set()
    for negation in cue("refusal").finditer(text):
        rest = text[negation.end() :].removeprefix(" use")
        if rest.startswith((" forget", ",")):
            continue  # "Don't forget to lint" and "No, lint it" refuse nothing.
        phrase = _NEGATION_END.split(rest, maxsplit=1)[0]
        refused_terms.update(terms(phrase))
    refused_terms.discard("use")
    return frozenset(refused_terms)


def specific(all_terms: Iterable[str]) -> frozenset[str]:
    """Return the terms that are not part of any day's work, as "fix", "test" and "commit" are."""
    return frozenset(all_terms) - vocabulary().routine


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """Return the share of all the terms of two sets that both have, from 0 to 1."""
    shared = len(first & second)
    if not shared:
        return 0.0
    return shared / (len(first) + len(second) - shared)


def is_english(text: str) -> bool:
    """Return whether a text has the small words of English.

    A few words alone are given the benefit of the doubt, if they are plain ASCII.
    """
    prose_words = LETTERS.findall(CODE_SPAN.sub(" ", text).lower())
    if len(prose_words) < _MIN_WORDS_TO_TELL and text.isascii():
        return True
    small_words = [word for word in prose_words if word in vocabulary().stop and len(word) > 2]
    return bool(small_words) and _WORDS_PER_SMALL_WORD * len(small_words) >= len(prose_words)
