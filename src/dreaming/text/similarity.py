"""How alike two texts are. A score only nominates: `restates` decides."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from dreaming.text import terms
from dreaming.text.clauses import parse
from dreaming.text.literals import UNSPACED, exact_parts, is_in
from dreaming.text.stance import conflict
from dreaming.text.vocabulary import has, vocabulary

ALIKE = 0.35  # ccgm's threshold.

_COMPOUND = re.compile(r"[-./_]\w")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w-]*")
_CONDITION = re.compile(r"(?i)\b(?:when|whenever|before|after|if|unless|while)\b")
_ORDER = re.compile(r"\b(?:(before|then|over|than|to|into)|after)\b")


@lru_cache(maxsize=65536)
def tokens(text: str) -> frozenset[str]:
    """Its terms, with the parts of compounds. A script that has no spaces gives pairs of characters."""
    pairs = {run[at : at + 2] for run in UNSPACED.findall(text) for at in range(max(1, len(run) - 1))}
    spaced = UNSPACED.sub(" ", text)
    compounds = " ".join(word for word in spaced.split() if _COMPOUND.search(word))
    return frozenset(
        {*terms.terms(spaced), *(terms.terms(re.sub(r"[-./_]", " ", compounds)) if compounds else ()), *pairs}
    )


def content_terms(text: str) -> frozenset[str]:
    """Its terms, less those that another wording could do without."""
    return tokens(text) - vocabulary().light


class Index:
    """Texts, compared by the cosine of their terms, each weighted by how rare it is among them."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._sets = [tokens(text) for text in texts]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for position, found in enumerate(self._sets):
            for term in found:
                self._holders[term].append(position)
        self._weights = {term: self._weight(term) for term in self._holders}
        self._lengths = [self._length(found) for found in self._sets]

    def _weight(self, term: str) -> float:
        return (1 + math.log((1 + len(self._sets)) / (1 + len(self._holders.get(term, ()))))) ** 2

    def _length(self, found: frozenset[str]) -> float:
        return math.sqrt(math.fsum(map(self._weight, found)))

    def between(self, first: int, second: int) -> float:
        shared = math.fsum(map(self._weights.__getitem__, self._sets[first] & self._sets[second]))
        return shared and shared / self._lengths[first] / self._lengths[second]

    def near(self, text: str, least: float) -> list[tuple[float, int]]:
        """The score and position of each text that reaches `least`, the nearest first."""
        found = tokens(text)
        shared: defaultdict[int, float] = defaultdict(float)
        for term in sorted(found):
            weight = self._weight(term)
            for position in self._holders.get(term, ()):
                shared[position] += weight
        length = self._length(found)
        scores = ((total / length / self._lengths[position], position) for position, total in shared.items())
        return sorted((each for each in scores if each[0] >= least), key=lambda each: (-each[0], each[1]))


def _sequence(text: str) -> set[tuple[str, str]]:
    """Pairs of terms that the text puts in an order."""
    found = set()
    for match in _ORDER.finditer(text.lower()):
        left, right = terms.terms(text[: match.start()]), terms.terms(text[match.end() :])
        found |= {(one, other) if match[1] else (other, one) for one in left for other in right if one != other}
    return found


def reverses(new: str, old: str) -> bool:
    first, second = _sequence(new), _sequence(old)
    return bool({(right, left) for left, right in first - second} & (second - first))


def differs(new: str, old: str) -> bool:
    """Whether they part in a negation, a number, a name or an order, however alike they look."""
    one, other = parse(new), parse(old)
    shared = (set(one.terms) & set(other.terms)) - vocabulary().light
    foreign = [bool(vocabulary().negations.intersection(terms.words(text))) for text in (new, old)]
    lone_negation = has("refusal", new) != has("refusal", old) and not (one.refused or other.refused)
    return bool(
        conflict(one, other)
        or shared & (one.refused ^ other.refused)
        or foreign[0] != foreign[1]
        or lone_negation
        or reverses(new, old)
        or any(not is_in(part, [old]) for part in exact_parts(new))
        or not tokens(" ".join(_NAME.findall(new))) <= tokens(old)
    )


def restates(new: str, old: str) -> bool:
    """Whether `new` asks nothing that `old` does not."""
    one, other = content_terms(new), content_terms(old)
    own = len(one - other)
    # A word or two more may be an explanation. A word in the place of another is another wish.
    little = own == 0 or 4 * own < len(one) or (other <= one and 2 * own <= len(one))
    return bool(one) and little and not differs(new, old)


def says(old: str, when: str, do: str) -> bool:
    """Whether `old` asks this already, for this situation or for all."""
    same_occasion = not when or not _CONDITION.search(old) or bool(content_terms(when) & tokens(old))
    opposite = {"before", "after"} <= {*terms.words(when)} ^ {*terms.words(old)}
    return same_occasion and not opposite and restates(do, old)
