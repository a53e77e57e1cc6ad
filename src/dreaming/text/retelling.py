"""Whether two notes teach one thing in different words.

This is looser than `likeness.same`, so it is only for merges that keep every sentence of both, and that a person
confirms. It still parts them at a negation, a number, a name or an order.
"""

import re

from msgspec import Struct

from dreaming.records.memories import split_trigger
from dreaming.text.clauses import parse
from dreaming.text.likeness import conflicts, in_common_words, lists
from dreaming.text.literals import exact_parts, is_in
from dreaming.text.similarity import content_terms, reverses, tokens
from dreaming.text.stance import conflict
from dreaming.text.terms import refused, specific, words
from dreaming.text.vocabulary import vocabulary

_MOSTLY = 0.55  # Of what each says first, the share that the other has anywhere.
_CONSEQUENCE = re.compile(
    r"(?i)(?:\bor|\botherwise|\bor else|;)(?: \S+){0,5} (?:\w+n't|not|cannot|never)\b.*"
    r"|\b(?:\w+n't|not|cannot|never|fails?|breaks?)\b.*\b(?:without|unless|until)\b|\bwithout\b(?=.*(?:fail|break|not|n't))"
)
_NEGATIVE = re.compile(
    r"(?i)\b(?:not|never|no|avoid|without|skip|off|disable\w*|uninstall\w*|instead of|rather than)\b|n't\b"
)
_PARTICLES = frozenset({"back", "up", "down", "out"})
_HOLLOW = frozenset({"need", "fail", "build", "packag", "check"})  # They say how much it matters, not what to do.
_AT_HAND = re.compile(r"\b(?:on|in) (?:the |your )?\$?PATH\b|\bavailable\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+|\b\w+(?:_\w+)+|\b[a-z]+\d\w*")


class Note(Struct, frozen=True):
    point: str  # The sentence that states it.
    rest: str  # Its title and its details.

    @property
    def whole(self) -> str:
        return f"{self.point}\n{self.rest}"


def _terms(text: str) -> frozenset[str]:
    return in_common_words(content_terms(text))


def _naming(terms: frozenset[str]) -> frozenset[str]:
    plain = lists().plain | frozenset(lists().alike.values())
    return frozenset(each for each in specific(terms) - plain if "-" not in each)


def _subjects(note: Note) -> frozenset[str]:
    """What its point names and its details come back to."""
    return _naming(_terms(note.point) & _terms(note.rest or note.point))


def _own(one: Note, other: Note) -> frozenset[str]:
    """What its point asks for that the other never mentions."""
    asked = _CONSEQUENCE.sub(" ", split_trigger(one.point)[1])
    found = frozenset(each for each in _terms(asked) if "-" not in each) | _PARTICLES.intersection(words(asked))
    return found - _terms(other.whole) - set(words(other.whole)) - lists().plain - in_common_words(_HOLLOW)


def _names_agree(one: Note, other: Note) -> bool:
    names = {name.lower() for name in _NAME.findall(one.point) if content_terms(name)}
    known = other.whole.lower()
    return all(is_in(part, [other.whole]) for part in exact_parts(one.point)) and all(each in known for each in names)


def _same_way(first: str, second: str) -> bool:
    """The signs and the order of two points."""
    one, other = (_CONSEQUENCE.sub(" ", split_trigger(each)[1]) for each in (first, second))
    said = [set(words(each)) for each in (first, second)]
    turned = any(
        "after" in mine and "after" not in theirs and {"before", "first"} & theirs
        for mine, theirs in (said, said[::-1])
    )
    own = (tokens(first) - tokens(second), tokens(second) - tokens(first))
    return not (
        turned
        or bool(_NEGATIVE.search(one)) != bool(_NEGATIVE.search(other))
        or bool(vocabulary().negations & said[0]) != bool(vocabulary().negations & said[1])
        or specific(content_terms(one) & content_terms(other)) & (refused(one) ^ refused(other))
        or any(frozenset((left, right)) in lists().opposites for left in own[0] for right in own[1])
        or conflicts(first, second)
        or conflict(parse(one), parse(other))
        or reverses(first, second)
    )


def _same_occasion(one: Note, other: Note) -> bool:
    when, then = (_terms(split_trigger(each.point)[0]) - lists().plain for each in (one, other))
    return not when or not then or bool(when & then) or (when <= _terms(other.rest) or then <= _terms(one.rest))


def paraphrases(one: Note, other: Note) -> bool:
    one, other = (Note(_AT_HAND.sub("installed", each.point), each.rest) for each in (one, other))
    mine, theirs = _terms(one.whole), _terms(other.whole)
    subjects, points = (_subjects(one), _subjects(other)), (_terms(one.point), _terms(other.point))
    named = bool(exact_parts(one.point)) or bool(_naming(points[0] & points[1]))
    shared = len(points[0] & theirs) + len(points[1] & mine)
    return (
        named
        and not (subjects[0] - theirs and subjects[1] - mine)  # One thing stands in the place of another.
        and not (_own(one, other) and _own(other, one))
        and shared >= _MOSTLY * (len(points[0]) + len(points[1]))
        and _names_agree(one, other)
        and _names_agree(other, one)
        and _same_occasion(one, other)
        and _same_way(one.point, other.point)
    )
