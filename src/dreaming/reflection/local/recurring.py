"""What a person keeps saying, as quotes with a count. None of it is a change."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dreaming.records.signals import Evidence, Recurring, Signal, mostly_shared, support
from dreaming.text.clauses import parse
from dreaming.text.patterns import lazy_pattern
from dreaming.text.terms import specific

_MAX_SHOWN = 20
_MAX_CANDIDATES = 3 * _MAX_SHOWN  # Some will turn out to be lessons.
_MIN_ROUTINE_SESSIONS = 3  # For a request that is made only of everyday words, such as "add a test".

# The "- " of a list item, or the backslash with which the person started a new line.
_LAYOUT = lazy_pattern(r"^[-*] |\\$")


def recurring_in(repeats: Iterable[Signal]) -> list[Recurring]:
    """Return what was repeated, in the order given. What is made only of everyday words comes after the rest."""
    specific_requests = []
    routine_requests = []
    for repeat in repeats:
        recurring = _in_commonest_wording(repeat)
        if specific(parse(recurring.text).terms):
            specific_requests.append(recurring)
        elif recurring.sessions >= _MIN_ROUTINE_SESSIONS:
            routine_requests.append(recurring)
    return (specific_requests + routine_requests)[:_MAX_CANDIDATES]


def not_yet_lessons(candidates: Iterable[Recurring], lessons: Sequence[Sequence[Evidence]]) -> list[Recurring]:
    """Return the candidates that no lesson covers. `lessons` is the evidence of each lesson and earlier change."""
    cited_marks: set[str] = set()
    for evidence in lessons:
        cited_marks.update(item.mark for item in evidence)

    uncovered = []
    for recurring in candidates:
        is_cited = any(item.mark in cited_marks for item in recurring.evidence)
        if is_cited and any(mostly_shared(recurring.evidence, evidence) for evidence in lessons):
            continue
        uncovered.append(recurring)
        if len(uncovered) == _MAX_SHOWN:
            break
    return uncovered


def _in_commonest_wording(repeat: Signal) -> Recurring:
    """Return a repeat in its commonest wording, the shortest of equals, with the quotes that have it first."""
    times_said = Counter(item.clause for item in repeat.evidence)
    commonest = max(times_said, key=lambda wording: (times_said[wording], -len(wording)))
    quotes = sorted(repeat.evidence, key=lambda item: item.clause != commonest)
    return Recurring(text=_LAYOUT.sub("", commonest), sessions=support(quotes), evidence=tuple(quotes))
