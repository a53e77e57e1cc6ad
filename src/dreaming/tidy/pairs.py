"""What memories claim, and which texts are alike enough to be worth comparing.

The time that this takes grows with the number of texts, and not with its square.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from dreaming.records.memories import Memory
from dreaming.records.note_text import HOW, WHY
from dreaming.text.clauses import parse
from dreaming.text.compare import MOST_UNSHARED
from dreaming.text.normalize import expand_abbreviations, normalized_tokens
from dreaming.text.patterns import lazy_pattern
from dreaming.text.sentences import markdown_sentences
from dreaming.text.similarity import Index, tokens
from dreaming.tidy.embeddings import Embeddings

_RARE_TERMS = 4  # A text is looked up under this many of its terms.
_WINDOW = 8  # Of the earlier texts that are under one key with it, how many are tried.
_NEAREST = 3  # How many of its pairs each text keeps.
_MEANING_BONUS = 0.05  # A score of meaning nominates a pair a little earlier than one of words.
_AGREEMENT_BONUS = 0.15  # Added to the mean of the two scores: together they say more than either.

_NO_CLAIM = lazy_pattern(
    # A code block, "<!-- a comment -->", "[[a link]]" or "# A heading"
    r"(?s)```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)|\[\[[^][\n]*\]\]|(?m:^#+ [^\n]*$)"
    # A paragraph that starts with "**Why:**", "**How to apply:**" or "**Contested"
    rf"|(?:{WHY}|{HOW}|\*\*(?:Why|How to apply|Contested)).*?(?:\n\n|\Z)"
)


class Pair(NamedTuple):
    """Two texts, by their positions in a sequence, and how alike they are."""

    score: float  # At most 1.
    first: int  # The lower position.
    second: int


@lru_cache(maxsize=65536)
def claims(memory: Memory) -> tuple[str, ...]:
    """Return the sentences that a memory asserts, without the reasons, headings and code around them."""
    text = memory.text
    if memory.kind != "note":
        text, _, _ = text.partition("\n`")  # The code that follows a rule.
    if memory.is_tree_fact:
        # To say that it applies at its own level says nothing.
        own_level = re.escape(os.path.basename(memory.scope))
        summary = re.sub(rf"^When working in {own_level}, ", "", memory.summary)
        text = f"{summary}\n\n{text}"
    prose = _NO_CLAIM.sub("\n\n", text).replace("**", "")
    return tuple(markdown_sentences(prose) or markdown_sentences(memory.summary))


def first_claim(memory: Memory) -> str:
    """Return the sentence that a memory asserts first, or "" if it asserts nothing."""
    all_claims = claims(memory)
    if not all_claims:
        return ""
    return all_claims[0]


def opens_with_an_order(memory: Memory) -> bool:
    """Return whether a memory's first claim tells the agent to do something, and is no description or question."""
    return parse(first_claim(memory)).mood == "order"


@lru_cache(maxsize=65536)
def opening_key(text: str) -> frozenset[str]:
    """Return a key that two texts share if they open with the same claim, or with opposite ones."""
    sentences = markdown_sentences(text)
    if not sentences:
        return frozenset()
    return frozenset(normalized_tokens(sentences[0])) - {"not"}


def nearest_pairs(texts: Sequence[str], embeddings: Embeddings | None = None) -> list[Pair]:
    """Return each text paired with its nearest few, the most alike pairs first.

    They are scored by their words and, with `embeddings`, by their meaning too.
    """
    index = Index(texts)
    candidates = _candidates([tokens(text) for text in texts], [opening_key(text) for text in texts])
    scores = {positions: index.between(*positions) for positions in candidates}
    if embeddings and len(texts) > 1:
        for score, first, second in _pairs_by_meaning(texts, embeddings):
            mean_score = (score + index.between(first, second)) / 2
            best_score = max(scores.get((first, second), 0), score + _MEANING_BONUS, mean_score + _AGREEMENT_BONUS)
            scores[first, second] = min(1, best_score)

    return _nearest_few([Pair(score, first, second) for (first, second), score in scores.items()])


def pairs_of_near_wordings(sentences: Sequence[str]) -> list[Pair]:
    """Return each sentence paired with the few that it differs from in the fewest words, if those are not many."""
    token_sets = [frozenset(normalized_tokens(sentence)) for sentence in sentences]
    pairs = []
    for first, second in _candidates(token_sets, [token_set - {"not"} for token_set in token_sets]):
        shared = len(token_sets[first] & token_sets[second])
        unshared = len(token_sets[first]) + len(token_sets[second]) - 2 * shared
        if shared and unshared <= MOST_UNSHARED:
            pairs.append(Pair(shared / (shared + unshared), first, second))
    return _nearest_few(pairs)


def pairs_with_the_same_words(sentences: Sequence[str]) -> list[Pair]:
    """Return the pairs of sentences that have the same words. It takes far less than `nearest_pairs`."""
    positions_by_tokens = defaultdict(list)
    for position, sentence in enumerate(sentences):
        positions_by_tokens[frozenset(normalized_tokens(sentence))].append(position)
    pairs = []
    for positions in positions_by_tokens.values():
        pairs += [Pair(1, first, second) for first, second in _close_pairs(positions)]
    return pairs


def _nearest_few(pairs: Sequence[Pair]) -> list[Pair]:
    kept = []
    pairs_kept: Counter[int] = Counter()  # By position.
    for pair in sorted(pairs, key=_most_alike_first):
        if pairs_kept[pair.first] < _NEAREST or pairs_kept[pair.second] < _NEAREST:
            pairs_kept[pair.first] += 1
            pairs_kept[pair.second] += 1
            kept.append(pair)
    return kept


def _close_pairs(positions: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield each position with the few that come before it."""
    for end, second in enumerate(positions):
        for first in positions[max(0, end - _WINDOW) : end]:
            yield first, second


def _most_alike_first(pair: Pair) -> tuple[float, int, int]:
    return -pair.score, pair.first, pair.second


def _candidates(term_sets: Sequence[frozenset[str]], keys: Sequence[Hashable]) -> set[tuple[int, int]]:
    """Return the positions of texts that have the same key, or that share one of their rarest terms."""
    texts_with_term: Counter[str] = Counter()
    for term_set in term_sets:
        texts_with_term.update(term_set)

    positions_by_key: defaultdict[Hashable, list[int]] = defaultdict(list)
    for position, term_set in enumerate(term_sets):
        positions_by_key[keys[position]].append(position)
        shared_terms = [term for term in term_set if texts_with_term[term] > 1]
        shared_terms.sort(key=lambda term: (texts_with_term[term], term))
        for term in shared_terms[:_RARE_TERMS]:
            positions_by_key[term].append(position)

    candidates: set[tuple[int, int]] = set()
    for positions in positions_by_key.values():
        candidates.update(_close_pairs(positions))
    return candidates


def _pairs_by_meaning(texts: Sequence[str], embeddings: Embeddings) -> list[Pair]:
    spelled_out = [expand_abbreviations(text) for text in texts]
    pairs = []
    for position, neighbours in enumerate(embeddings.neighbours(spelled_out, _NEAREST)):
        for neighbour in neighbours:
            first, second = sorted((position, neighbour.position))
            pairs.append(Pair(neighbour.score, first, second))
    return pairs
