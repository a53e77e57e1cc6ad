"""`repeat`: nearly the same words, as a request or a clause inside one, in independent sessions.

This only counts. Whether a group is a preference, a routine or a topic is for a model or a person to say.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.mining.evidence import CitableTurn, History, signal
from dreaming.records.signals import Evidence, Signal, support
from dreaming.text.terms import overlap, specific

Terms = frozenset[str]  # Of a clause. One that is refused starts with "!".

_ALIKE = 0.6  # The share of terms that two wordings of one request have in common.


def _specific(terms: Terms) -> Terms:
    return specific(term.lstrip("!") for term in terms)


def _same_request(first: Terms, second: Terms) -> bool:
    """One may say more than the other. If each names something that the other does not, they differ."""
    if overlap(first, second) < _ALIKE:
        return False
    only_first = _specific(first - second)
    only_second = _specific(second - first)
    if only_first and only_second:
        return False
    differing = first ^ second
    if any(f"!{term}" in differing for term in differing):
        return False
    # Nor is a plain request the same as a qualified one.
    return bool(_specific(first & second)) or not (only_first or only_second)


def _by_terms(messages: Sequence[CitableTurn]) -> dict[Terms, list[Evidence]]:
    found = defaultdict(list)
    for message in messages:
        for clause in message.clauses:
            if len(clause.terms) > 1:
                found[clause.stance].append(replace(message.evidence, clause=clause.text))
    return found


def _grouped(wordings: dict[Terms, list[Evidence]]) -> dict[Terms, list[Evidence]]:
    """Each group under its commonest wording. Wordings that are alike share one of their rarest terms."""
    frequency = Counter(term for terms in wordings for term in terms)
    groups: dict[Terms, list[Evidence]] = {}
    leaders: defaultdict[str, list[Terms]] = defaultdict(list)
    for terms in sorted(wordings, key=lambda terms: (-len(wordings[terms]), len(terms), sorted(terms))):
        by_rarity = sorted(terms, key=lambda term: (frequency[term], term))
        rarest = by_rarity[: int(len(terms) * (1 - _ALIKE)) + 1]
        near = [leader for term in rarest for leader in leaders[term]]
        leader = next((leader for leader in near if _same_request(terms, leader)), terms)
        if leader == terms:
            for term in rarest:
                leaders[term].append(terms)
        groups.setdefault(leader, []).extend(wordings[terms])
    return groups


def repeats(history: History) -> list[Signal]:
    found = []
    for leader, quotes in _grouped(_by_terms(history.said)).items():
        if support(quotes) >= 2:
            one_per_message = {item.mark: item for item in quotes}
            found.append(signal("repeat", one_per_message.values(), "wording:" + " ".join(sorted(leader))))
    return sorted(found, key=lambda repeat: -repeat.sessions)
