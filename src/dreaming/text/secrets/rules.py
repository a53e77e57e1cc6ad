"""The rules in `data/secrets.toml`, and which of them are worth running on a text.

Most texts need none. One pass of RE2 looks for every rule's first hint, and the rules that share a first hint have
their other hints sought together. One pass for all the hints would be ten times as slow: RE2 could not keep its states.
"""

import re
from collections import defaultdict
from functools import cache, cached_property, lru_cache

from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.prefilter import Prefilter
from dreaming.text.secrets.words import with_parts


class Rule(Struct, frozen=True, dict=True):
    """A rule of secrets.toml, which says what each field is for."""

    name: str
    hints: tuple[str, ...]
    pattern: str
    check: str = ""
    certain: bool = False

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        """Its pattern, with the parts written out."""
        return re.compile(with_parts(self.pattern))


def worth_trying(text: str) -> list[Rule]:
    """Return the rules whose hints are all in the text, in the order in which they apply."""
    positions: list[int] = []
    for group in _first_hints().passing(text):
        found = _other_hints(group).passing(text) if _other_hints_of(group) else []
        positions += _rules_met(group, tuple(found))
    return [_rules()[position] for position in sorted(positions)]


@cache
def _rules() -> tuple[Rule, ...]:
    return datafiles.load("secrets.toml", dict[str, tuple[Rule, ...]])["rule"]


@cache
def _groups() -> list[list[int]]:
    """Return the positions of the rules, in a group for each first hint."""
    by_first_hint = defaultdict(list)
    for position, rule in enumerate(_rules()):
        by_first_hint[rule.hints[0]].append(position)
    return list(by_first_hint.values())


@cache
def _first_hints() -> Prefilter:
    return Prefilter(with_parts(_rules()[positions[0]].hints[0]) for positions in _groups())


@cache
def _other_hints_of(group: int) -> list[str]:
    hints: list[str] = []
    for position in _groups()[group]:
        hints += _rules()[position].hints[1:]
    return list(dict.fromkeys(hints))


@cache
def _other_hints(group: int) -> Prefilter:
    return Prefilter(map(with_parts, _other_hints_of(group)))


@lru_cache(maxsize=4096)
def _rules_met(group: int, found: tuple[int, ...]) -> list[int]:
    """Return the positions of a group's rules that need no more than these of its other hints."""
    present = {_other_hints_of(group)[index] for index in found}
    return [position for position in _groups()[group] if present.issuperset(_rules()[position].hints[1:])]
