"""Splitting a message into clauses, each of which orders, asks or states one thing.

"Please run the linter, and then open a PR" has two clauses, and both are orders.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import islice
from typing import Literal

from msgspec import Struct

from dreaming.text import terms
from dreaming.text.languages import BareText, Language
from dreaming.text.patterns import lazy_pattern
from dreaming.text.prose import own_words
from dreaming.text.sentences import sentences
from dreaming.text.vocabulary import cue, foreign, has, vocabulary

Mood = Literal["order", "question", "statement"]

_MAX_CLAUSE_LENGTH = 240
_MAX_SENTENCE_LENGTH = 2000
_MAX_REMEMBERED = 65536  # Messages.
_MAX_JOINTS = 40  # That are tried in one sentence.

# "..." or "; ". What follows stands by itself, as a sentence does.
_PAUSE = lazy_pattern(r"\.{3,}|; ")
# Where a new clause may start: ", and then ", " but ", ", ", " -> ", ": "
_JOINT = lazy_pattern(r",? (?:and then|and|then|but|so|\+) |, | -+>? | — |: ")
# "lint the", "vendor them", but not "linted the"
_WORD_WITH_OBJECT = lazy_pattern(
    r"(?!\w+(?:ed|ing|ly|s)\b)([a-z-]+) (?:it|them|the|a|an|all|every|each|your|our|any)\b"
)
# "we", "that's"
_NEW_SUBJECT = lazy_pattern(r"(?:i|we|it|they|there|this is|that's|that is)\b", re.IGNORECASE)
# " be using"
_BE_DOING = lazy_pattern(r" be \w+ing\b")
# "see", "know". After "can you", such a verb gives no order.
_STATE_VERB = lazy_pattern(r"(?:is|are|have|see|think|know)\b")
# The end of "Don't use X, use Y", or of "Don't mock it, start a server instead"
_REPLACEMENT = lazy_pattern(r"use\b|.*\binstead\b")
# The end of "Use X, not Y", or of "Use X, never Y"
_REJECTED_ALTERNATIVE = lazy_pattern(r"(?i)not |never \S+$")

# With the full-width marks, and the two invisible characters that emoji are built with.
_END_PUNCTUATION = " \t.,!?:;\u3002\uff01\uff1f\u200d\ufe0f"
_START_OF_EMOJI = "\U0001f000"


class Clause(Struct, frozen=True, dict=True, cache_hash=True):
    """One thing that a person orders, asks or states."""

    text: str  # Verbatim.
    core: str  # The text without the politeness around it.
    sentence: str  # The sentence that it is part of.
    mood: Mood
    terms: tuple[str, ...]
    refused: frozenset[str]  # The terms that stand under a negation.

    @cached_property
    def wanted(self) -> frozenset[str]:
        """The terms that are not refused."""
        return frozenset(self.terms) - self.refused

    @cached_property
    def stance(self) -> frozenset[str]:
        """The terms, with "!" before each refused one, so that a wish never looks like its opposite."""
        signed_terms = set()
        for term in self.terms:
            if term in self.refused:
                signed_terms.add(f"!{term}")
            else:
                signed_terms.add(term)
        return frozenset(signed_terms)


_clauses_by_message: dict[str, tuple[Clause, ...]] = {}


def clauses(message: str) -> tuple[Clause, ...]:
    """Return the clauses of a message that the person wrote themselves, and did not paste."""
    parsed = _clauses_by_message.get(message)
    if parsed is None:
        parsed = _parse_message(message)
        remember({message: parsed})
    return parsed


def remember(clauses_by_message: Mapping[str, tuple[Clause, ...]]) -> None:
    """Keep what `clauses` gives for these messages, so that they are not parsed again."""
    if len(_clauses_by_message) > _MAX_REMEMBERED:
        _clauses_by_message.clear()
    _clauses_by_message.update(clauses_by_message)


def _parse_message(message: str) -> tuple[Clause, ...]:
    parsed = []
    for sentence in _own_sentences(message):
        if len(sentence) > _MAX_SENTENCE_LENGTH:
            continue
        for part in _split_at_joints(sentence):
            text = part.strip()
            if len(text) > _MAX_CLAUSE_LENGTH:
                continue
            clause = parse(text, sentence)
            if clause.terms:
                parsed.append(clause)
    return tuple(parsed)


@lru_cache(maxsize=65536)
def parse(text: str, sentence: str = "") -> Clause:
    """Return the whole text as one clause. Give `sentence` if the text is only a part of one."""
    sentence = sentence or text
    language = foreign(sentence)
    if language:
        return _parse_foreign(language, text, sentence)

    core = _trim_end(_strip_openers(text).text)
    if has("trailing", core):
        core = _trim_end(cue("trailing").sub("", core))
    subject_matter = core
    if has("lasting", core):
        subject_matter = cue("lasting").sub(" ", core)
    return Clause(
        text=text,
        core=core,
        sentence=sentence,
        mood=_mood(text),
        terms=terms.terms(subject_matter),
        refused=terms.refused(subject_matter),
    )


def is_passing(clause: Clause) -> bool:
    """Return whether the clause's sentence says that it is only for now, as with "this time"."""
    return has("one_off", clause.sentence)


def is_standing(clause: Clause) -> bool:
    """Return whether the clause says that it is meant to last, as with "from now on" or "always"."""
    return has("lasting", clause.sentence) or has("general", clause.core)


def starts_with_verb(core: str) -> bool:
    """Return whether a text starts with a known verb, or with some other word that an object follows."""
    lower = core.lower()
    first_word, _, _ = lower.partition(" ")
    if first_word in vocabulary().verbs:
        return True
    return bool(_WORD_WITH_OBJECT.match(lower)) and first_word not in vocabulary().stop


# Finding where a clause ends


def _own_sentences(message: str) -> list[str]:
    text = own_words(message).replace("\u2019", "'")
    parts = []
    for sentence in sentences(text):
        for part in _PAUSE.split(sentence):
            parts.append(part.strip())
    return parts


def _split_at_joints(sentence: str) -> list[str]:
    """Return the text of each clause. In a language other than English, a whole sentence is one clause."""
    if foreign(sentence):
        return [sentence]
    parts = []
    start = 0
    for joint in islice(_JOINT.finditer(sentence), _MAX_JOINTS):
        left = sentence[start : joint.start()]
        right = sentence[joint.end() :]
        if not _is_held_together(left, joint[0], right) and _opens_a_clause(joint[0], right):
            parts.append(left)
            start = joint.end()
    parts.append(sentence[start:])
    return parts


def _is_held_together(left: str, joint: str, right: str) -> bool:
    """Return whether the two sides of a joint make sense only as one clause."""
    before = _strip_openers(left).text
    if not before or _ends_inside_code_or_brackets(left):
        return True
    after = _strip_openers(right)
    if len(before.split()) == 1 and len(terms.terms(after.text)) <= 1:
        return True  # "Commit and push"
    if joint == ": " and has("lasting", left):
        return True  # "From now on: ..."
    if cue("condition").match(before) and ", " not in before:
        return True  # "Before you commit, run the linter"
    if joint == " and " and cue("question").match(before) and not after.is_request:
        return True  # "Why did you stop and delete the branch?"
    if has("refusal", before) and _REPLACEMENT.match(after.text):
        return True
    return bool(_REJECTED_ALTERNATIVE.match(after.text))


def _ends_inside_code_or_brackets(text: str) -> bool:
    return text.count("`") % 2 == 1 or text.count("(") > text.count(")")


def _opens_a_clause(joint: str, right: str) -> bool:
    """Return whether what follows a joint starts like an order, a question or a new statement."""
    after = _strip_openers(right)
    if after.is_request or starts_with_verb(after.text):
        return True
    if cue("decree").match(after.text) or cue("question").match(after.text):
        return True
    return joint == ", " and bool(_NEW_SUBJECT.match(after.text))


# Reading one clause


@lru_cache(maxsize=1024)
def _strip_openers(text: str) -> BareText:
    """Return the text without openers such as "ok", "please" and "could you"."""
    is_request = False
    while True:
        polite = cue("polite").match(text)
        if polite and text.startswith(" ", polite.end()):
            rest = text[polite.end() :]
            if _BE_DOING.match(rest):
                # "We should be using X" does not read without its start.
                return BareText(text, is_request=True)
            is_request = True
        else:
            filler = cue("filler").match(text)
            if not filler:
                return BareText(text, is_request)
            if filler[0].lower().startswith("pl"):  # "Please" or "pls"
                is_request = True
            rest = text[filler.end() :]
        text = rest.lstrip()


def _trim_end(text: str) -> str:
    """Return the text without the punctuation, emoji and smileys at its end."""
    text = text.removesuffix(" :)").removesuffix(" :(").removesuffix(" :D")
    while text and _is_punctuation_or_emoji(text[-1]):
        text = text[:-1]
    return text


def _is_punctuation_or_emoji(character: str) -> bool:
    if character in _END_PUNCTUATION or character > _START_OF_EMOJI:
        return True
    return unicodedata.category(character) == "So"  # "Symbol, other"


def _mood(text: str) -> Mood:
    bare = _strip_openers(text)
    main_clause = _after_condition(bare.text)
    if main_clause:
        return _mood(main_clause)
    if bare.is_request and not _STATE_VERB.match(bare.text):
        return "order"
    if cue("question").match(bare.text) or text.rstrip().endswith("?"):
        return "question"
    if starts_with_verb(bare.text) or cue("decree").match(bare.text):
        return "order"
    return "statement"


def _after_condition(text: str) -> str:
    """Return what follows an opening such as "If it fails," or "From now on", or "" if there is none."""
    condition = cue("condition").match(text)
    if not condition:
        return ""
    _, _, after_comma = text.partition(", ")
    if after_comma:
        return after_comma
    if cue("lasting").match(text):
        return text[condition.end() :].strip()
    return ""


def _parse_foreign(language: Language, text: str, sentence: str) -> Clause:
    bare = language.strip_openers(text)
    core = _trim_end(bare.text)
    without_lasting = language.cue("lasting").sub("", core).lstrip(" ,:\uff0c\u3001")
    subject_matter = language.strip_openers(without_lasting).text

    mood: Mood
    if bare.is_request:
        mood = "order"
    elif text.rstrip().endswith(("?", "\uff1f")) or language.cue("question").search(core):
        mood = "question"
    elif language.cue("order").search(subject_matter) and not language.cue("no_correction").search(subject_matter):
        mood = "order"
    else:
        mood = "statement"
    return Clause(
        text=text,
        core=core,
        sentence=sentence,
        mood=mood,
        terms=language.terms(subject_matter),
        refused=language.refused(subject_matter),
    )
