"""Reflection with no model. It says only what is certain: rules that a person stated as rules, and wrong guesses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dreaming.records.lessons import Lesson
from dreaming.records.signals import Evidence, Signal, support, together
from dreaming.reflection.local import guesses
from dreaming.reflection.local.statements import Statement, statements_in
from dreaming.reflection.local.wishes import Wishes, messages_of, sense
from dreaming.reflection.support import strength, tally
from dreaming.text.sentences import title_of
from dreaming.text.terms import specific


def withdrawal(message: Evidence | None) -> str:
    """Why a lesson no longer holds, if this later message goes against it."""
    return f'a later wish goes against it: "{message.clause or message.quote}"' if message else ""


def lesson_from(statement: Statement, evidence: tuple[Evidence, ...], withdrawn: str = "") -> Lesson:
    clause = statement.clause
    return Lesson(
        key="wording:" + " ".join(sorted(clause.stance)),
        title=title_of(statement.text),
        when="",
        do=statement.text,
        because=tally("Said", evidence),
        evidence=evidence,
        score=strength(evidence, 1),
        terms=tuple(sorted(specific(clause.wanted) or clause.stance)),
        clearest=statement.evidence.mark,
        withdrawn=withdrawn,
    )


def _is_refined(statement: Statement, others: Sequence[Statement]) -> bool:
    """Whether a later statement says all that this one does, and more: usually an exception."""
    for other in others:
        if other.evidence.at > statement.evidence.at and statement.clause.stance < other.clause.stance:
            return True
    return False


def _stated_rules(messages: list[Evidence]) -> Iterator[Lesson]:
    groups: defaultdict[frozenset[str], list[Statement]] = defaultdict(list)
    for message in messages:
        for statement in statements_in(message):
            groups[sense(statement.clause)].append(statement)
    wishes = Wishes(messages)
    latest = [group[-1] for group in groups.values()]
    for group in groups.values():
        own = [statement.evidence for statement in group]
        is_certain = any(statement.stands_alone for statement in group) or support(own) >= 2
        if not is_certain or _is_refined(group[-1], latest):
            continue
        # The one with the most sentences has the exception. Of equals, the latest.
        fullest = max(reversed(group), key=lambda statement: statement.text.count(". "))
        evidence = together(wishes.repeating(fullest.clause), own)
        yield lesson_from(fullest, evidence, withdrawal(wishes.against(fullest.clause, evidence[-1])))


def reflect(signals: Sequence[Signal]) -> list[Lesson]:
    """The lessons in one project's signals, best first. One that the person took back is marked `withdrawn`."""
    lessons = list(_stated_rules(messages_of(signals)))
    for signal in signals:
        fact = guesses.fact(signal) if signal.kind == "wrong-guess" else None
        if fact:
            lessons.append(fact)
    return sorted(lessons, key=lambda lesson: (-lesson.score, lesson.key))
