"""The `repeat` signal: a request, or a clause of one, in nearly the same words in several sessions.

This only counts. Whether a group is a preference, a routine or a topic is for a model or a person
to say.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dreaming.mining.evidence import CitableTurn, History, make_signal
from dreaming.records.signals import Evidence, Signal, support
from dreaming.text.terms import overlap, specific

# The terms of a clause. One that the clause refuses starts with "!", as in {"pnpm", "!npm"}.
_Wording = frozenset[str]

_MIN_SESSIONS = 2
_MIN_OVERLAP = 0.6  # The share of terms that two wordings of one request have in common.


def repeats(history: History) -> list[Signal]:
    """Return a signal for each thing said in independent sessions, the most widespread first."""
    groups = _group_similar(_quotes_by_wording(history.said))
    signals = []
    for leader, quotes in groups.items():
        if support(quotes) < _MIN_SESSIONS:
            continue
        one_per_message = {item.mark: item for item in quotes}
        subject = "wording:" + " ".join(sorted(leader))
        signals.append(make_signal("repeat", one_per_message.values(), subject=subject))
    return sorted(signals, key=lambda signal: -signal.sessions)


def _quotes_by_wording(turns: Sequence[CitableTurn]) -> dict[_Wording, list[Evidence]]:
    """Return a quote for each clause that has more than one term, by the clause's wording."""
    quotes = defaultdict(list)
    for turn in turns:
        for clause in turn.clauses:
            if len(clause.terms) > 1:
                quotes[clause.stance].append(replace(turn.evidence, clause=clause.text))
    return quotes


def _group_similar(quotes: dict[_Wording, list[Evidence]]) -> dict[_Wording, list[Evidence]]:
    """Return the quotes of similar wordings together, under the commonest, which leads the group.

    Similar wordings share one of their rarest terms, so only the leaders that do are compared.
    """
    frequency: Counter[str] = Counter()
    for wording in quotes:
        frequency.update(wording)

    def commonest_first(wording: _Wording) -> tuple[int, int, list[str]]:
        return -len(quotes[wording]), len(wording), sorted(wording)

    groups: dict[_Wording, list[Evidence]] = {}
    leaders_by_term: defaultdict[str, list[_Wording]] = defaultdict(list)
    for wording in sorted(quotes, key=commonest_first):
        rarest_terms = _rarest_terms(wording, frequency)
        leader = _find_leader(wording, rarest_terms, leaders_by_term)
        if leader is not None:
            groups[leader].extend(quotes[wording])
            continue
        groups[wording] = list(quotes[wording])
        for term in rarest_terms:
            leaders_by_term[term].append(wording)
    return groups


def _rarest_terms(wording: _Wording, frequency: Counter[str]) -> list[str]:
    """Return a wording's rarest terms: one more of them than a similar wording can lack."""
    rarest_first = sorted(wording, key=lambda term: (frequency[term], term))
    most_lacking = int(len(wording) * (1 - _MIN_OVERLAP))
    return rarest_first[: most_lacking + 1]


def _find_leader(
    wording: _Wording,
    rarest_terms: Sequence[str],
    leaders_by_term: Mapping[str, list[_Wording]],
) -> _Wording | None:
    for term in rarest_terms:
        for leader in leaders_by_term.get(term, ()):
            if _is_same_request(wording, leader):
                return leader
    return None


def _is_same_request(first: _Wording, second: _Wording) -> bool:
    """Return whether two wordings ask for one thing. One of them may say more than the other."""
    if overlap(first, second) < _MIN_OVERLAP:
        return False

    only_in_first = _specific_terms(first - second)
    only_in_second = _specific_terms(second - first)
    if only_in_first and only_in_second:
        return False  # Each names something that the other does not.

    differing = first ^ second
    if any(f"!{term}" in differing for term in differing):
        return False  # One refuses what the other wants.

    if only_in_first or only_in_second:
        # A plain request is not the same as a qualified one.
        return bool(_specific_terms(first & second))
    return True


def _specific_terms(wording: _Wording) -> frozenset[str]:
    """Return the terms, wanted or refused, that are not part of any day's work."""
    return specific(term.lstrip("!") for term in wording)
