"""Scoring how alike texts are, by the terms (see `terms.py`) that they share.

A score is blind to order and negation: "Use pnpm, not npm" and its opposite score 1. So it only finds the texts that
are worth comparing, and `compare.py` decides.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from dreaming.text.languages import character_pairs
from dreaming.text.literals import UNSPACED_RUN
from dreaming.text.patterns import lazy_pattern
from dreaming.text.terms import terms
from dreaming.text.vocabulary import vocabulary

# The score from which two texts may be about one thing. It is the threshold of ccgm, another memory tool.
ALIKE = 0.35

# The "-l" of "pnpm-lock", the ".p" of "app.py"
_INSIDE_COMPOUND = lazy_pattern(r"[-./_]\w")
_COMPOUND_SEPARATOR = lazy_pattern(r"[-./_]")


@lru_cache(maxsize=65536)
def tokens(text: str) -> frozenset[str]:
    """Return the terms by which a text is scored: its own, and those of the parts of compounds such as "pnpm-lock".

    A script that has no spaces gives pairs of characters.
    """
    spaced_text = UNSPACED_RUN.sub(" ", text)
    all_terms = set(terms(spaced_text))
    compounds = [word for word in spaced_text.split() if _INSIDE_COMPOUND.search(word)]
    if compounds:
        all_terms.update(terms(_COMPOUND_SEPARATOR.sub(" ", " ".join(compounds))))
    all_terms.update(character_pairs(UNSPACED_RUN.findall(text)))
    return frozenset(all_terms)


def content_terms(text: str) -> frozenset[str]:
    """Return a text's `tokens`, less those that another wording could do without, such as "use" and "keep"."""
    return tokens(text) - vocabulary().light


class Index:
    """Texts that are scored from 0 to 1 by the cosine of their terms, each weighted by how rare it is among them.

    A text is known by its position in the sequence that the index was made from.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._term_sets = [tokens(text) for text in texts]
        self._positions_by_term: defaultdict[str, list[int]] = defaultdict(list)
        for position, term_set in enumerate(self._term_sets):
            for term in term_set:
                self._positions_by_term[term].append(position)
        self._weights = {term: self._weight(term) for term in self._positions_by_term}
        self._lengths = [self._length(term_set) for term_set in self._term_sets]

    def between(self, first: int, second: int) -> float:
        """Return the score of the two texts at these positions."""
        shared_terms = self._term_sets[first] & self._term_sets[second]
        if not shared_terms:
            return 0.0
        shared_weight = math.fsum([self._weights[term] for term in shared_terms])
        return shared_weight / self._lengths[first] / self._lengths[second]

    def near(self, text: str, least: float) -> list[tuple[float, int]]:
        """Return the score and position of each text that shares a term with this one and reaches `least`.

        The nearest comes first.
        """
        term_set = tokens(text)
        shared_weights: defaultdict[int, float] = defaultdict(float)
        for term in sorted(term_set):  # In a fixed order, so that the sums are the same in every run.
            weight = self._weight(term)
            for position in self._positions_by_term.get(term, ()):
                shared_weights[position] += weight

        length = self._length(term_set)
        matches = []
        for position, shared_weight in shared_weights.items():
            score = shared_weight / length / self._lengths[position]
            if score >= least:
                matches.append((score, position))
        return sorted(matches, key=nearest_first)

    def _weight(self, term: str) -> float:
        """Return the square of the term's smoothed inverse document frequency."""
        texts_with_term = len(self._positions_by_term.get(term, ()))
        rarity = 1 + math.log((1 + len(self._term_sets)) / (1 + texts_with_term))
        return rarity**2

    def _length(self, term_set: frozenset[str]) -> float:
        """Return the length of the vector of these terms."""
        return math.sqrt(math.fsum(map(self._weight, term_set)))


def nearest_first(match: tuple[float, int]) -> tuple[float, int]:
    """Return the key that sorts what `Index.near` returns: by falling score, and then by position."""
    score, position = match
    return -score, position
