"""Whether two wishes can both be followed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Generic, TypeVar

from dreaming.text.clauses import Clause
from dreaming.text.terms import specific, terms
from dreaming.text.vocabulary import cue, has, vocabulary

T = TypeVar("T")

_SLOT = re.compile(r"\b[Uu]s(?:e|ing) (?:the )?(\S+)|(?<=\s)([A-Z0-9]\S*)")


@lru_cache(maxsize=65536)
def singled_out(clause: Clause) -> frozenset[str]:
    """The terms that the clause says to use and, marked with "!", those that it rules out."""
    found = set()
    if has("means", clause.core):
        for phrase in cue("means").findall(clause.core):
            named = [term for term in terms(phrase) if term in specific(clause.wanted)]
            found.update(named[:1])
    if has("ban", clause.core):
        for phrase in cue("ban").findall(clause.core):
            # "Never import X" is about X. "Never amend a commit" is about amending.
            named = [term for term in terms(phrase) if term in specific(clause.refused)]
            found.update(f"!{term}" for term in named[:2][-1:])
    return frozenset(found)


@lru_cache(maxsize=65536)
def choices(clause: Clause) -> frozenset[str]:
    """The terms by which the clause picks one of a known set of alternatives. Mentioning one is not picking it."""
    return frozenset(
        term
        for group in vocabulary().choices
        for term in group & clause.wanted
        if term in singled_out(clause) or group & clause.refused or len(clause.terms) <= 2
    )


def rivals(clause: Clause) -> frozenset[str]:
    """The alternatives that its choices rule out."""
    return frozenset(term for group in vocabulary().choices if group & clause.wanted for term in group - clause.wanted)


def _same_matter(first: Clause, second: Clause, disputed: frozenset[str]) -> bool:
    """Tabs in makefiles and spaces in scripts is no conflict: each names a place that the other does not."""
    one, other = (specific(clause.terms) - disputed for clause in (first, second))
    return one <= other or other <= one


def _other_choice(first: Clause, second: Clause) -> bool:
    one, other = choices(first), choices(second)
    return bool(one and other) and any(
        group & one and group & other and not group & one & other and _same_matter(first, second, group)
        for group in vocabulary().choices
    )


def _refuses(first: Clause, second: Clause) -> bool:
    # "Don't commit" does not contradict every wish that mentions committing.
    pointed = specific(first.refused) or first.refused >= second.wanted
    refused = specific(first.refused) or first.refused
    return bool(refused and pointed and refused <= second.wanted) and _same_matter(first, second, first.refused)


def _other_value(first: Clause, second: Clause) -> bool:
    """The same words around a different tool, name or number."""
    own, other = first.stance - second.stance, second.stance - first.stance
    if len(own) != 1 or len(other) != 1 or len(first.terms) < 3 or first.refused:
        return False
    slots = (
        {term for groups in _SLOT.findall(each.core) for term in terms(" ".join(groups))} for each in (first, second)
    )
    return own <= next(slots) and other <= next(slots)


def conflict(first: Clause, second: Clause) -> bool:
    return (
        _other_choice(first, second)
        or _refuses(first, second)
        or _refuses(second, first)
        or _other_value(first, second)
    )


def signs(clause: Clause, *, sought: bool = False) -> set[object]:
    """For an index. If two clauses conflict, the signs of one meet those that are `sought` for the other."""
    wanted, refused = ("!", "") if sought else ("", "!")
    found: set[object] = {wanted + term for term in specific(clause.wanted)} | {
        refused + term for term in specific(clause.refused)
    }
    found |= {(sign, each) for sign, each in ((wanted, clause.wanted), (refused, clause.refused)) if each}
    found |= {group for group in vocabulary().choices if group & choices(clause)}
    return found | {clause.stance - {term} for term in clause.stance}


class Rivals(Generic[T]):
    """Things with a clause each, and which of them a clause conflicts with, without trying all."""

    def __init__(self, items: Iterable[tuple[Clause, T]] = ()) -> None:
        self._items: list[tuple[Clause, T]] = []
        self._index: defaultdict[object, list[int]] = defaultdict(list)
        for clause, item in items:
            for sign in signs(clause):
                self._index[sign].append(len(self._items))
            self._items.append((clause, item))

    def last(self, clause: Clause, holds: Callable[[T], bool]) -> T | None:
        near = sorted({at for sign in signs(clause, sought=True) for at in self._index.get(sign, ())}, reverse=True)
        found = (self._items[at] for at in near)
        return next((item for other, item in found if holds(item) and conflict(clause, other)), None)
