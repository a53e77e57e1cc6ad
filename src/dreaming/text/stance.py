"""What a clause is for and against, and whether two clauses can both be followed.

This works on a clause's terms (see `terms.py`), each taken as wanted or refused. To ask the same of whole statements,
use `conflicts` in `compare.py`, which adds the tests that need the words in their order.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import Generic, TypeVar

from dreaming.text.clauses import Clause
from dreaming.text.patterns import lazy_pattern
from dreaming.text.terms import specific, terms
from dreaming.text.vocabulary import cue, has, vocabulary

T = TypeVar("T")

_MAX_BARE_CHOICE_TERMS = 2  # A clause as short as "pnpm, please" picks what it mentions.
_MIN_TERMS_AROUND_VALUE = 3

# A tool, a name or a number: the "black" of "use black", or a later word such as "Redis" or "8080"
_VALUE = lazy_pattern(r"\b[Uu]s(?:e|ing) (?:the )?(\S+)|(?<=\s)([A-Z0-9]\S*)")


# What one clause picks and rules out


@lru_cache(maxsize=65536)
def singled_out(clause: Clause) -> frozenset[str]:
    """Return the terms that the clause says to use and, marked with "!", those that it rules out."""
    singled = set()
    for phrase in _phrases("means", clause):
        named = _named_in(phrase, clause.wanted)
        if named:
            singled.add(named[0])
    for phrase in _phrases("ban", clause):
        # "Never import X" is about X. "Never amend a commit" is about amending, because "commit" is an everyday word.
        named = _named_in(phrase, clause.refused)
        if len(named) > 1:
            singled.add(f"!{named[1]}")
        elif named:
            singled.add(f"!{named[0]}")
    return frozenset(singled)


def _phrases(cue_name: str, clause: Clause) -> list[str]:
    if not has(cue_name, clause.core):
        return []
    return cue(cue_name).findall(clause.core)


def _named_in(phrase: str, candidates: frozenset[str]) -> list[str]:
    """Return those of the candidate terms that the phrase has, in its order, less everyday ones."""
    specific_candidates = specific(candidates)
    return [term for term in terms(phrase) if term in specific_candidates]


@lru_cache(maxsize=65536)
def choices(clause: Clause) -> frozenset[str]:
    """Return the terms by which the clause picks one of a known set of alternatives, such as the package managers.

    Mentioning one is not picking it.
    """
    is_bare = len(clause.terms) <= _MAX_BARE_CHOICE_TERMS
    picked = set()
    for alternatives in vocabulary().choices:
        for term in alternatives & clause.wanted:
            refuses_another = not alternatives.isdisjoint(clause.refused)
            if is_bare or refuses_another or term in singled_out(clause):
                picked.add(term)
    return frozenset(picked)


def rivals(clause: Clause) -> frozenset[str]:
    """Return the known alternatives to what the clause wants: npm, yarn and bun for "Use pnpm"."""
    ruled_out: set[str] = set()
    for alternatives in vocabulary().choices:
        if alternatives & clause.wanted:
            ruled_out |= alternatives - clause.wanted
    return frozenset(ruled_out)


# Whether two clauses conflict


def conflict(first: Clause, second: Clause) -> bool:
    """Return whether the two clauses cannot both be followed."""
    return (
        _pick_different_alternatives(first, second)
        or _refuses_what_is_wanted(first, second)
        or _refuses_what_is_wanted(second, first)
        or _give_different_values(first, second)
    )


def _pick_different_alternatives(first: Clause, second: Clause) -> bool:
    """Return whether they are like "Use pnpm" and "Use yarn"."""
    first_choices = choices(first)
    second_choices = choices(second)
    if not first_choices or not second_choices:
        return False
    for alternatives in vocabulary().choices:
        first_picks = alternatives & first_choices
        second_picks = alternatives & second_choices
        pick_differently = first_picks and second_picks and first_picks.isdisjoint(second_picks)
        if pick_differently and _are_about_one_matter(first, second, disputed=alternatives):
            return True
    return False


def _refuses_what_is_wanted(refusal: Clause, wish: Clause) -> bool:
    """Return whether they are like "Never squash migrations" and "Squash migrations"."""
    if not refusal.refused:
        return False
    specific_refusals = specific(refusal.refused)
    if specific_refusals:
        is_wanted = specific_refusals <= wish.wanted
    else:
        # "Don't commit" does not contradict every wish that mentions committing.
        is_wanted = refusal.refused == wish.wanted
    return is_wanted and _are_about_one_matter(refusal, wish, disputed=refusal.refused)


def _give_different_values(first: Clause, second: Clause) -> bool:
    """Return whether they have the same words around a different tool, name or number."""
    if first.refused or len(first.terms) < _MIN_TERMS_AROUND_VALUE:
        return False
    only_first = first.stance - second.stance
    only_second = second.stance - first.stance
    if len(only_first) != 1 or len(only_second) != 1:
        return False
    return only_first <= _value_terms(first) and only_second <= _value_terms(second)


def _value_terms(clause: Clause) -> set[str]:
    value_terms: set[str] = set()
    for tool, name in _VALUE.findall(clause.core):
        value_terms.update(terms(tool or name))
    return value_terms


def _are_about_one_matter(first: Clause, second: Clause, disputed: frozenset[str]) -> bool:
    """Return whether, but for the disputed terms, one clause names nothing that the other does not.

    Tabs in makefiles and spaces in scripts is no conflict: each names a place of its own.
    """
    first_matter = specific(first.terms) - disputed
    second_matter = specific(second.terms) - disputed
    return first_matter <= second_matter or second_matter <= first_matter


# Finding conflicts among many clauses


class Rivals(Generic[T]):
    """Items with a clause each, indexed so that those that conflict with a clause are found without trying all."""

    def __init__(self, items: Iterable[tuple[Clause, T]] = ()) -> None:
        self._items = list(items)
        self._positions_by_key: defaultdict[Hashable, list[int]] = defaultdict(list)
        for position, (clause, _) in enumerate(self._items):
            for key in _index_keys(clause, wanted_sign="", refused_sign="!"):
                self._positions_by_key[key].append(position)

    def last(self, clause: Clause, holds: Callable[[T], bool]) -> T | None:
        """Return the last item that conflicts with the clause and for which `holds` is true, or None."""
        positions: set[int] = set()
        # With the signs turned round, what this clause wants finds those that refuse it.
        for key in _index_keys(clause, wanted_sign="!", refused_sign=""):
            positions.update(self._positions_by_key.get(key, ()))
        for position in sorted(positions, reverse=True):
            item_clause, item = self._items[position]
            if holds(item) and conflict(clause, item_clause):
                return item
        return None


def _index_keys(clause: Clause, *, wanted_sign: str, refused_sign: str) -> set[Hashable]:
    """Return keys such that two clauses that conflict share one, if one clause's signs are turned round."""
    keys: set[Hashable] = set()
    # For `_refuses_what_is_wanted`.
    for sign, signed_terms in ((wanted_sign, clause.wanted), (refused_sign, clause.refused)):
        for term in specific(signed_terms):
            keys.add(sign + term)
        if signed_terms:
            keys.add((sign, signed_terms))
    # For `_pick_different_alternatives`.
    picked = choices(clause)
    for alternatives in vocabulary().choices:
        if alternatives & picked:
            keys.add(alternatives)
    # For `_give_different_values`.
    for term in clause.stance:
        keys.add(clause.stance - {term})
    return keys
