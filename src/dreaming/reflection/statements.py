"""Rules that need no repetition: a person says that it is a rule, or takes back an earlier one."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from dreaming.language import practices
from dreaming.language.clauses import Clause, clauses, parse
from dreaming.language.stance import Rivals, choices
from dreaming.language.terms import specific
from dreaming.language.vocabulary import cue, has
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal
from dreaming.reflection import wording
from dreaming.reflection.wording import Mention

_BRIEF = 400  # Characters. In a longer message, "always" and "never" usually belong to the task that it describes.


def orders(signals: Iterable[Signal]) -> list[Mention]:
    """Every order that could outlive its day, oldest first."""
    found = [
        Mention(replace(item, clause=clause.text), clause)
        for signal in signals
        if signal.kind in ("redirection", "turn")
        for item in signal.evidence
        for clause in clauses(item.quote)
        if clause.mood == "order" and len(clause.terms) > 1
        if not wording.is_passing(clause) and not has("particular", clause.core)
    ]
    return sorted(found, key=lambda mention: mention.evidence.at)


def _is_rule(mention: Mention) -> bool:
    clause = mention.clause
    if has("lasting", clause.text):
        return bool(specific(clause.terms) or clause.refused or has("manner", clause.core)) and not cue("task").match(
            clause.core
        )
    # "Always" is as often about the program being written. It must also be about how the work is done.
    about_work = choices(clause) or practices.practice_in(clause) or cue("conduct").match(clause.core)
    return bool(has("general", clause.core) and about_work) and len(mention.evidence.quote) <= _BRIEF


def _lesson(mention: Mention, weight: float) -> Lesson:
    clause = mention.clause
    name = practices.practice_in(clause)
    if name and practices.wish_for(name, clause):
        key, when = f"practice:{name}", practices.catalogue().practice[name].when
    else:
        key, when = "wording:" + " ".join(sorted(clause.stance)), wording.situation([mention], clause.core)
    return wording.lesson(key, when, clause.core, [mention], weight)


def stated(found: Sequence[Mention]) -> Iterator[Lesson]:
    return (_lesson(mention, 1.0) for mention in found if _is_rule(mention))


def _is_firm(clause: Clause) -> bool:
    """Not an exception, such as "don't add tests for this", which leaves the rule standing."""
    general = choices(clause) or (specific(clause.terms) and not has("pointing", clause.core))
    return wording.is_standing(clause) or bool(general and has("manner", clause.core))


def firm(found: Sequence[Mention]) -> list[Mention]:
    return [each for each in found if _is_firm(each.clause)]


def _is_after(at: str, mention: Mention) -> bool:
    return mention.evidence.at > at


def reversals(lessons: Iterable[Lesson], found: Sequence[Mention]) -> Iterator[Lesson]:
    """For each lesson, the last thing said against it since it was last asked for."""
    said = Rivals((each.clause, each) for each in firm(found))
    for lesson in lessons:
        if later := said.last(parse(lesson.do), partial(_is_after, lesson.evidence[-1].at)):
            yield _lesson(later, 1.2)
