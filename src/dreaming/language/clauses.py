"""Splitting a message into the things it asks, and saying what kind of thing each is."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from dreaming.language import terms
from dreaming.language.prose import own_words
from dreaming.language.vocabulary import cue, has, vocabulary

Mood = Literal["order", "question", "statement"]

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\b\d\.)\s+|\n|\.{3,}|; ")
_JOINT = re.compile(r",? (?:and then|and|then|but|so|\+) |, | -+>? | — |: ")
_OBJECT = re.compile(r"(?!\w+(?:ed|ing|ly|s)\b)([a-z-]+) (?:it|them|the|a|an|all|every|each|your|our|any)\b")
_NEW_SUBJECT = re.compile(r"(?:i|we|it|they|there|this is|that's|that is)\b", re.IGNORECASE)
_LONGEST = 240


class Clause(Struct, frozen=True):
    text: str  # Verbatim.
    core: str  # Without the politeness around it.
    sentence: str
    mood: Mood
    terms: tuple[str, ...]
    refused: frozenset[str]

    @property
    def wanted(self) -> frozenset[str]:
        return frozenset(self.terms) - self.refused

    @property
    def stance(self) -> frozenset[str]:
        """Terms with their sign, so that a wish never looks like its opposite."""
        return frozenset(f"!{term}" if term in self.refused else term for term in self.terms)


@lru_cache(maxsize=1024)
def _undress(text: str) -> tuple[str, bool]:
    """The text without its openers, and whether one of them made it a request."""
    asked = False
    while True:
        polite = cue("polite").match(text)
        if polite and text[polite.end() : polite.end() + 1] != " ":
            polite = None
        if polite and re.match(r" be \w+ing\b", text[polite.end() :]):
            return text, True  # "We should be using X" does not read without its start.
        if not (match := polite or cue("filler").match(text)):
            return text, asked
        asked = asked or bool(polite) or match[0].lower().startswith("pl")
        text = text[match.end() :].lstrip()


def _starts_with_verb(core: str) -> bool:
    lower = core.lower()
    first = lower.partition(" ")[0]
    # Any other word is taken for a verb when an object follows it.
    return first in vocabulary().verbs or (bool(_OBJECT.match(lower)) and first not in vocabulary().stop)


def _mood(text: str) -> Mood:
    core, asked = _undress(text)
    if condition := cue("condition").match(core):
        rest = core.partition(", ")[2] or (core[condition.end() :].strip() if cue("lasting").match(core) else "")
        if rest:
            return _mood(rest)
    if asked and not re.match(r"(?:is|are|have|see|think|know)\b", core):
        return "order"
    if cue("question").match(core) or text.rstrip().endswith("?"):
        return "question"
    return "order" if _starts_with_verb(core) or cue("decree").match(core) else "statement"


def _split(sentence: str) -> Iterator[str]:
    start = 0
    for joint in _JOINT.finditer(sentence):
        left, right = sentence[start : joint.start()], sentence[joint.end() :]
        before, _ = _undress(left)
        after, asked = _undress(right)
        if not before or left.count("`") % 2 or left.count("(") > left.count(")"):
            continue
        if joint[0] == ": " and has("lasting", left):
            continue
        if cue("condition").match(before) and ", " not in before:
            continue  # "Before you commit, run the linter" is one thing.
        if cue("question").match(before) and joint[0] == " and " and not asked:
            continue
        if terms.refused(before) and re.match(r"use\b|.*\binstead\b", after):
            continue  # So is "don't use X, use Y".
        if after.lower().startswith("not ") or (after.lower().startswith("never ") and len(after.split()) < 3):
            continue
        if joint[0] == ", " and _NEW_SUBJECT.match(after):
            asked = True
        if asked or _starts_with_verb(after) or cue("decree").match(after) or cue("question").match(after):
            yield left
            start = joint.end()
    yield sentence[start:]


def _trimmed(text: str) -> str:
    """Without the punctuation, emoji and smileys at its end."""
    text = text.removesuffix(" :)").removesuffix(" :(").removesuffix(" :D")
    while text and (
        text[-1] in " \t.,!?:;\u200d\ufe0f" or unicodedata.category(text[-1]) == "So" or text[-1] > "\U0001f000"
    ):
        text = text[:-1]
    return text


def parse(text: str, sentence: str = "") -> Clause:
    core = _trimmed(_undress(text)[0])
    if has("trailing", core):
        core = _trimmed(cue("trailing").sub("", core))
    plain = cue("lasting").sub(" ", core) if has("lasting", core) else core
    return Clause(text, core, sentence or text, _mood(text), terms.terms(plain), terms.refused(plain))


@lru_cache(maxsize=65536)
def clauses(message: str) -> tuple[Clause, ...]:
    """The clauses that the person wrote themselves."""
    sentences = (part.strip() for part in _SENTENCE_END.split(own_words(message).replace("\u2019", "'")))
    found = (parse(text.strip(), sentence) for sentence in sentences for text in _split(sentence))
    return tuple(clause for clause in found if clause.terms and len(clause.text) <= _LONGEST)
