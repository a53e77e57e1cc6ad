"""`redirection` and `turn`: everything that people typed, the likeliest lessons first."""

import math
from collections import defaultdict
from itertools import pairwise

from dreaming.language import practices
from dreaming.language.clauses import Clause
from dreaming.language.terms import specific
from dreaming.language.vocabulary import has
from dreaming.mining.evidence import History, Said, signal
from dreaming.records.signals import Signal

_BRIEF = 160  # Characters. A longer message has to promise more to earn its tokens.


def _pairs(clause: Clause) -> set[tuple[str, str]]:
    return {pair for pair in pairwise(clause.terms) if specific(pair)}


def _promise(clause: Clause, echoed: bool) -> float:
    signs = (
        (3.0, has("lasting", clause.text) or has("general", clause.text)),
        (2.0, practices.practice_in(clause)),
        (1.5, echoed),
        (1.0, has("manner", clause.text)),
        (1.0, practices.situation_in(clause.core)),
        (1.0, clause.mood == "order"),
        (1.0, specific(clause.terms)),
    )
    return sum(weight for weight, present in signs if present)


def as_signal(said: Said) -> Signal:
    return signal("redirection" if said.evidence.correction else "turn", [said.evidence])


def typed_turns(history: History) -> list[Signal]:
    sessions = defaultdict(set)
    for said in history.said:
        for pair in (pair for clause in said.clauses for pair in _pairs(clause)):
            sessions[pair].add(said.evidence.fork_of or said.evidence.session)

    def worth(said: Said) -> float:
        promises = (_promise(each, any(len(sessions[pair]) > 1 for pair in _pairs(each))) for each in said.clauses)
        return max(promises, default=0.0) / math.sqrt(max(1, len(said.evidence.quote) / _BRIEF))

    ranked = sorted(history.said, key=worth, reverse=True)
    return list(map(as_signal, ranked))
