"""What a person keeps saying, as quotes with a count. None of it is a change."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from dreaming.records.signals import Evidence, Recurring, Signal, mostly_shared, support
from dreaming.text.clauses import parse
from dreaming.text.terms import specific

MOST = 20
_ROUTINE_SESSIONS = 3  # That a request made only of everyday words, such as "add a test", needs.


def _recurring(repeat: Signal) -> Recurring:
    wordings = Counter(item.clause for item in repeat.evidence)
    commonest = max(wordings, key=lambda wording: (wordings[wording], -len(wording)))
    quotes = sorted(repeat.evidence, key=lambda item: item.clause != commonest)
    text = re.sub(r"^[-*] |\\$", "", commonest)  # A list's mark, or the backslash that made a new line.
    return Recurring(text, support(quotes), tuple(quotes))


def recurring_in(repeats: Iterable[Signal]) -> list[Recurring]:
    """The most frequent first. Those made only of everyday words come after the rest."""
    telling = []
    routine = []
    for repeat in repeats:
        found = _recurring(repeat)
        if specific(parse(found.text).terms):
            telling.append(found)
        elif found.sessions >= _ROUTINE_SESSIONS:
            routine.append(found)
    return (telling + routine)[: 3 * MOST]  # Some will turn out to be lessons.


def not_yet_lessons(found: Iterable[Recurring], lessons: Sequence[Sequence[Evidence]]) -> list[Recurring]:
    """`lessons` is the evidence of each lesson and each earlier change."""
    cited = {item.mark for evidence in lessons for item in evidence}
    left = []
    for recurring in found:
        is_cited = any(item.mark in cited for item in recurring.evidence)
        if not (is_cited and any(mostly_shared(recurring.evidence, evidence) for evidence in lessons)):
            left.append(recurring)
    return left[:MOST]
