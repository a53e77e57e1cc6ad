"""Ranking typed messages by how likely they are to hold a lesson, for when not all of them fit."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from dreaming.records.signals import Signal
from dreaming.text.clauses import Clause, clauses, is_standing
from dreaming.text.terms import specific
from dreaming.text.vocabulary import has

_WordPair = tuple[str, str]

_SHORT_MESSAGE = 160  # Characters. A longer message has to score more to earn its tokens.
_STANDING_SCORE = 3  # For a clause that says that it is meant to last. Any other sign scores 1.


def best_first(messages: Sequence[Signal]) -> list[Signal]:
    """Return the messages with the most promising first.

    Those are short, and read like a rule or have words that come back in other sessions.
    """
    recurring = _recurring_word_pairs(messages)
    return sorted(messages, key=lambda message: _score_message(message, recurring), reverse=True)


def _word_pairs(clause: Clause) -> set[_WordPair]:
    """Return the pairs of neighbouring terms in a clause, less those that any day's work has."""
    return {pair for pair in pairwise(clause.terms) if specific(pair)}


def _recurring_word_pairs(messages: Sequence[Signal]) -> set[_WordPair]:
    """Return the pairs of terms that were typed in more than one independent session."""
    sessions_by_pair: defaultdict[_WordPair, set[str]] = defaultdict(set)
    for message in messages:
        sessions = {item.fork_of or item.session for item in message.evidence}
        for clause in clauses(message.evidence[0].quote):
            for pair in _word_pairs(clause):
                sessions_by_pair[pair].update(sessions)
    return {pair for pair, sessions in sessions_by_pair.items() if len(sessions) > 1}


def _score_message(message: Signal, recurring: set[_WordPair]) -> float:
    """Return the score of a message's best clause, scaled down if the message is long."""
    text = message.evidence[0].quote
    best_score = max((_score_clause(clause, recurring) for clause in clauses(text)), default=0)
    return best_score / math.sqrt(max(1, len(text) / _SHORT_MESSAGE))


def _score_clause(clause: Clause, recurring: set[_WordPair]) -> int:
    score = 0
    if is_standing(clause):
        score += _STANDING_SCORE
    if has("manner", clause.text):  # It says how to work: "use", "avoid", "instead of".
        score += 1
    if clause.mood != "statement":
        score += 1
    if specific(clause.terms):
        score += 1
    if _word_pairs(clause) & recurring:
        score += 1
    return score
