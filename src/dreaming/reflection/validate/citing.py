"""From the signals that a model cites to the quotes that a lesson rests on."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.records.signals import Evidence, Signal, together
from dreaming.text.clauses import clauses
from dreaming.text.sentences import sentences
from dreaming.text.similarity import content_terms
from dreaming.text.terms import specific

_MAX_COMPARED = 1000  # Characters of a lesson's text.
_TURNS_PER_EPISODE = 3
_LONG_PART = 200  # Characters. A part of a message that is this long needs twice the words in common.


def evidence_for(text: str, signals: Sequence[Signal]) -> tuple[Evidence, ...]:
    """Return the quotes of the cited signals that bear on a lesson's text, oldest first."""
    text = text[:_MAX_COMPARED]
    lesson_terms = content_terms(text)
    quotes = []
    for signal in signals:
        relevant = signal.evidence
        if signal.kind == "episode":
            relevant = _relevant_turns(signal, lesson_terms)
        for item in relevant:
            quotes.append(narrowed(item, text))
    return together(quotes)


def narrowed(item: Evidence, text: str) -> Evidence:
    """Return a typed message with the clause that is nearest to a lesson's text. One message can hold several."""
    if not item.typed or item.clause:
        return item
    lesson_terms = content_terms(text)
    rare_terms = specific(lesson_terms)

    def nearness(part: str) -> float:
        in_common = count_shared(part, lesson_terms) + 2 * count_shared(part, rare_terms)
        return in_common / (1 + len(part) / _LONG_PART)

    parts = [clause.text for clause in clauses(item.quote)]
    parts += sentences(item.quote)  # These come second, for words of the person's that look pasted.
    nearest = max(parts, key=nearness, default="")
    if count_shared(nearest, lesson_terms) == 0:
        return item
    return replace(item, clause=nearest)


def count_shared(text: str, terms: frozenset[str]) -> int:
    """Return how many of these terms a text has."""
    return len(content_terms(text) & terms)


def _relevant_turns(episode: Signal, lesson_terms: frozenset[str]) -> tuple[Evidence, ...]:
    """Return the few turns that are nearest to a lesson. An episode holds much that is about something else."""

    def relevance(turn: Evidence) -> int:
        return count_shared(f"{turn.quote} {turn.context}", lesson_terms)

    best, *others = sorted(episode.evidence, key=relevance, reverse=True)
    least_relevance = max(1, relevance(best)) / 2
    turns = [best]
    for turn in others:
        if len(turns) < _TURNS_PER_EPISODE and relevance(turn) >= least_relevance:
            turns.append(turn)

    # If the person said anything about it, the nearest that they said goes along too.
    for turn in (best, *others):
        if turn.typed and count_shared(turn.quote, lesson_terms) > 0:
            turns.append(turn)
            break
    return tuple(turns)
