"""How alike two texts are. A score only nominates: `compare.py` decides."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from dreaming.text import terms
from dreaming.text.literals import UNSPACED
from dreaming.text.vocabulary import vocabulary

ALIKE = 0.35  # ccgm's threshold.

_COMPOUND = re.compile(r"[-./_]\w")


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
