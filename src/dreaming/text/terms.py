"""The words of a text that carry its meaning, and which of them it refuses."""

import re
from collections.abc import Iterable

from dreaming.text.vocabulary import cue, has, stem, vocabulary

_WORD = re.compile(r"(?:--?|[./])?\w+(?:[-./]\w+)*(?:'\w+)?")
_SCOPE_END = re.compile(r"[,;:(]|\.\s| - | but | use (?!of)")


def words(text: str) -> list[str]:
    found = _WORD.findall(vocabulary().respell(text.lower()))
    return [word.partition("'")[0] for word in found] if "'" in text else found


def terms(text: str) -> tuple[str, ...]:
    stop = vocabulary().stop
    return tuple(
        dict.fromkeys(stem(word) for word in words(text) if word not in stop and (len(word) > 1 or word.isdigit()))
    )


def refused(text: str) -> frozenset[str]:
    """The terms under a negation, which reaches to the end of its phrase. "Use" is never what is refused."""
    found: set[str] = set()
    for match in cue("refusal").finditer(text) if has("refusal", text) else ():
        rest = text[match.end() :].removeprefix(" use")
        if not rest.startswith((" forget", ",")):
            found.update(terms(_SCOPE_END.split(rest, maxsplit=1)[0]))
    return frozenset(found - {"use"})


def is_english(text: str) -> bool:
    """By its small words. A few words alone are given the benefit of the doubt, if they are plain ASCII."""
    found = re.findall(r"[^\W\d]+", re.sub(r"`[^`]*`", " ", text).lower())
    small = sum(word in vocabulary().stop and len(word) > 2 for word in found)
    return 10 * small >= len(found) > 0 or (len(found) < 8 and text.isascii())


def specific(found: Iterable[str]) -> frozenset[str]:
    """The terms that are not part of any day's work."""
    return frozenset(found) - vocabulary().routine


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0
