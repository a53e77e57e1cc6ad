"""Which memories are worth comparing, in time that grows with their number and not with its square."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from dreaming.records.memories import HOW, WHY, Memory
from dreaming.text.normalize import expand_abbreviations, normalized_tokens
from dreaming.text.sentences import markdown_sentences
from dreaming.text.similarity import Index, tokens
from dreaming.tidy.context import TidyContext, cue
from dreaming.tidy.meaning import Embeddings

NOMINATED, REPORTED = 0.45, 0.6

_RARE = 4  # The terms of a text under which it is looked up.
_WINDOW = 8  # Of the texts that have such a term, how many are tried.
_NEAREST = 3
_MEANING = 0.05  # Added to a score of meaning, which nominates a little earlier than one of words.
_AGREEMENT = 0.15  # Added to the mean of the two: together they say more than either.
_ASIDE = re.compile(
    r"(?s)```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)|\[\[[^][\n]*\]\]|(?m:^#+ [^\n]*$)"
    rf"|(?:{WHY}|{HOW}|\*\*(?:Why|How to apply|Contested)).*?(?:\n\n|\Z)"
)

Pair = tuple[float, int, int]


@lru_cache(maxsize=65536)
def claims(memory: Memory) -> tuple[str, ...]:
    """What it asserts, without the reasons, headings and code around that."""
    text = memory.text if memory.kind == "note" else memory.text.partition("\n`")[0]
    if memory.hooked:  # To say that it applies at its own level says nothing.
        hook = re.sub(rf"^When working in {re.escape(os.path.basename(memory.scope))}, ", "", memory.summary)
        text = f"{hook}\n\n{text}"
    return tuple(markdown_sentences(_ASIDE.sub("\n\n", text).replace("**", "")) or markdown_sentences(memory.summary))


def outline(text: str) -> frozenset[str]:
    """Two texts that open with the same claim, or with opposite ones, have the same."""
    opening = markdown_sentences(text)[:1]
    return frozenset(normalized_tokens("".join(opening))) - {"not"}


def _candidates(texts: Sequence[str]) -> set[tuple[int, int]]:
    sets = [tokens(text) for text in texts]
    counts = Counter(term for found in sets for term in found)
    groups: defaultdict[object, list[int]] = defaultdict(list)
    for position, found in enumerate(sets):
        groups[outline(texts[position])].append(position)
        for term in sorted((term for term in found if counts[term] > 1), key=lambda term: (counts[term], term))[:_RARE]:
            groups[term].append(position)
    return {
        (first, second)
        for group in groups.values()
        for at, second in enumerate(group)
        for first in group[max(0, at - _WINDOW) : at]
    }


def scored(texts: Sequence[str], meaning: Embeddings | None) -> list[Pair]:
    """Each text with its nearest few, the lower position first, and the most alike pairs first."""
    index = Index(texts)
    scores = {pair: index.between(*pair) for pair in _candidates(texts)}
    for first, near in enumerate(
        meaning.neighbours(list(map(expand_abbreviations, texts)), _NEAREST) if meaning and len(texts) > 1 else ()
    ):
        for score, second in near:
            pair = (min(first, second), max(first, second))
            scores[pair] = min(
                1, max(scores.get(pair, 0), score + _MEANING, (score + index.between(*pair)) / 2 + _AGREEMENT)
            )
    kept, seen = [], [0] * len(texts)
    for rank, first, second in sorted((-score, *pair) for pair, score in scores.items()):
        if seen[first] < _NEAREST or seen[second] < _NEAREST:
            seen[first] += 1
            seen[second] += 1
            kept.append((-rank, first, second))
    return kept


def together(survey: TidyContext, first: Memory, second: Memory) -> bool:
    """Whether one agent has both before it at once."""
    one, other = survey.holding[first.store], survey.holding[second.store]
    here, there = survey.folder(first), survey.folder(second)
    nested = not here or not there or here.is_relative_to(there) or there.is_relative_to(here)
    have_one_reader = one is other or bool(one.agents & other.agents)
    return have_one_reader and nested and (one.own or other.own)


def mirrored(survey: TidyContext, first: Memory, second: Memory) -> bool:
    """Whether one is in a vault, and the other in a store that is kept beside it on purpose."""
    one, other = survey.holding[first.store].contents, survey.holding[second.store].contents
    return any(
        each.store_settings.mirrors_vault and vault.index is not None for each, vault in ((one, other), (other, one))
    )


def setting(memory: Memory) -> frozenset[str]:
    """A label, or a heading such as "Frontend", may confine a rule to a part of the work."""
    named = cue("setting").findall(memory.title.lower()) if memory.kind == "rule" else []
    return frozenset(filter(None, [*named, memory.lead]))


def refers_to(memory: Memory, other: Memory) -> bool:
    return other.kind == "note" and any(map(other.answers_to, memory.links))
