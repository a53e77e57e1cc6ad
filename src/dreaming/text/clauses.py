"""Splitting a message into the things it asks, and saying what kind of thing each is."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Literal

from msgspec import Struct

from dreaming.text import terms
from dreaming.text.languages import Language
from dreaming.text.prose import own_words
from dreaming.text.sentences import sentences
from dreaming.text.vocabulary import cue, foreign, has, vocabulary

Mood = Literal["order", "question", "statement"]

_PAUSE = re.compile(r"\.{3,}|; ")  # What follows one of these stands by itself, as a sentence does.
_JOINT = re.compile(r",? (?:and then|and|then|but|so|\+) |, | -+>? | — |: ")
_OBJECT = re.compile(r"(?!\w+(?:ed|ing|ly|s)\b)([a-z-]+) (?:it|them|the|a|an|all|every|each|your|our|any)\b")
_NEW_SUBJECT = re.compile(r"(?:i|we|it|they|there|this is|that's|that is)\b", re.IGNORECASE)
_LONGEST, _LONGEST_SENTENCE, _MOST_JOINTS = 240, 2000, 40


class Clause(Struct, frozen=True, dict=True, cache_hash=True):
    text: str  # Verbatim.
    core: str  # Without the politeness around it.
    sentence: str
    mood: Mood
    terms: tuple[str, ...]
    refused: frozenset[str]

    @cached_property
    def wanted(self) -> frozenset[str]:
        return frozenset(self.terms) - self.refused

    @cached_property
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


def starts_with_verb(core: str) -> bool:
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
    return "order" if starts_with_verb(core) or cue("decree").match(core) else "statement"


def _parts_ways(left: str, joint: str, right: str) -> bool:
    """Whether a new clause starts at this joint."""
    before, _ = _undress(left)
    after, asked = _undress(right)
    held_together = (
        not before
        or left.count("`") % 2
        or left.count("(") > left.count(")")
        or (len(before.split()) == 1 and len(terms.terms(after)) <= 1)  # "Commit and push"
        or (joint == ": " and has("lasting", left))  # "From now on: ..."
        or (cue("condition").match(before) and ", " not in before)  # "Before you commit, run the linter"
        or (cue("question").match(before) and joint == " and " and not asked)
        or (has("refusal", before) and re.match(r"use\b|.*\binstead\b", after))  # "Don't use X, use Y"
        or re.match(r"(?i)not |never \S+$", after)  # "Use X, not Y"
    )
    if held_together:
        return False
    starts = cue("decree").match(after) or cue("question").match(after) or (joint == ", " and _NEW_SUBJECT.match(after))
    return asked or starts_with_verb(after) or bool(starts)


def _split(sentence: str) -> Iterator[str]:
    start = 0
    for joint in () if foreign(sentence) else islice(_JOINT.finditer(sentence), _MOST_JOINTS):
        if _parts_ways(sentence[start : joint.start()], joint[0], sentence[joint.end() :]):
            yield sentence[start : joint.start()]
            start = joint.end()
    yield sentence[start:]


def _trimmed(text: str) -> str:
    """Without the punctuation, emoji and smileys at its end."""
    text = text.removesuffix(" :)").removesuffix(" :(").removesuffix(" :D")
    while text and (
        text[-1] in " \t.,!?:;\u3002\uff01\uff1f\u200d\ufe0f"
        or unicodedata.category(text[-1]) == "So"
        or text[-1] > "\U0001f000"
    ):
        text = text[:-1]
    return text


def _in_tongue(tongue: Language, text: str, sentence: str) -> Clause:
    """A whole sentence is one clause."""
    core, asked = tongue.undressed(text)
    core = _trimmed(core)
    plain = tongue.undressed(tongue.cue("lasting").sub("", core).lstrip(" ,:\uff0c\u3001"))[0]
    asks = text.rstrip().endswith(("?", "\uff1f")) or tongue.cue("question").search(core)
    orders = asked or (tongue.cue("order").search(plain) and not tongue.cue("no_correction").search(plain))
    mood: Mood = "question" if asks and not asked else "order" if orders else "statement"
    return Clause(text, core, sentence or text, mood, tongue.terms(plain), tongue.refused(plain))


@lru_cache(maxsize=4096)
def parse(text: str, sentence: str = "") -> Clause:
    if tongue := foreign(sentence or text):
        return _in_tongue(tongue, text, sentence)
    core = _trimmed(_undress(text)[0])
    if has("trailing", core):
        core = _trimmed(cue("trailing").sub("", core))
    plain = cue("lasting").sub(" ", core) if has("lasting", core) else core
    return Clause(text, core, sentence or text, _mood(text), terms.terms(plain), terms.refused(plain))


@lru_cache(maxsize=65536)
def clauses(message: str) -> tuple[Clause, ...]:
    """The clauses that the person wrote themselves."""
    statements: list[str] = []
    for sentence in sentences(own_words(message).replace("\u2019", "'")):
        statements += [part.strip() for part in _PAUSE.split(sentence)]
    texts = ((text.strip(), each) for each in statements if len(each) <= _LONGEST_SENTENCE for text in _split(each))
    found = (parse(text, sentence) for text, sentence in texts if len(text) <= _LONGEST)
    return tuple(clause for clause in found if clause.terms)


def is_passing(clause: Clause) -> bool:
    """Whether its sentence says that it is only for now."""
    return has("one_off", clause.sentence)


def is_standing(clause: Clause) -> bool:
    """Whether it says that it is meant to last."""
    return has("lasting", clause.sentence) or has("general", clause.core)
