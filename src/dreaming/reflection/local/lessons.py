"""Reflection with no model. It says only what is certain: rules that a person stated as rules, and wrong guesses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from dreaming.records.lessons import Lesson
from dreaming.records.packages import overrules, standing
from dreaming.records.signals import Evidence, Signal, support, together
from dreaming.reflection.local.guesses import lesson_from_guess
from dreaming.reflection.local.statements import Statement, statements_in
from dreaming.reflection.local.wishes import Wishes, messages_of, sense_of
from dreaming.reflection.support import describe_support, strength
from dreaming.text.sentences import title_of
from dreaming.text.terms import specific

_SESSIONS_TO_CONFIRM = 2  # That a statement needs if it does not count by itself.


def certain_lessons(signals: Sequence[Signal]) -> list[Lesson]:
    """Return the lessons in one project's signals, best first. One that was taken back is marked `withdrawn`."""
    lessons = list(_stated_rules(messages_of(signals)))
    for signal in signals:
        if signal.kind == "wrong-guess":
            lesson = lesson_from_guess(signal)
            if lesson:
                lessons.append(lesson)
    return sorted(lessons, key=lambda lesson: (-lesson.score, lesson.key))


def lesson_from(statement: Statement, evidence: tuple[Evidence, ...], withdrawn: str = "") -> Lesson:
    """Return a stated rule as a lesson, in the person's own words."""
    clause = statement.clause
    key_terms = specific(clause.wanted) or clause.stance
    return Lesson(
        key="wording:" + " ".join(sorted(clause.stance)),
        title=title_of(statement.text),
        when="",
        do=statement.text,
        because=describe_support("Said", evidence),
        evidence=evidence,
        score=strength(evidence, 1),
        terms=tuple(sorted(key_terms)),
        clearest=statement.evidence.mark,
        withdrawn=withdrawn,
    )


def describe_withdrawal(message: Evidence) -> str:
    """Return why a lesson no longer holds, given the later message that goes against it."""
    return f'a later wish goes against it: "{message.clause or message.quote}"'


def _stated_rules(messages: list[Evidence]) -> Iterator[Lesson]:
    """Yield a lesson for each rule that the messages state, once for all its wordings."""
    by_sense: defaultdict[frozenset[str], list[Statement]] = defaultdict(list)
    for message in messages:
        for statement in statements_in(message):
            by_sense[sense_of(statement.clause)].append(statement)
    latest_statements = [statements[-1] for statements in by_sense.values()]

    wishes = Wishes(messages)
    for statements in by_sense.values():
        if _is_certain(statements) and not _is_refined(statements[-1], latest_statements):
            yield _lesson_from_wordings(statements, wishes)


def _is_certain(statements: Sequence[Statement]) -> bool:
    if any(statement.stands_alone for statement in statements):
        return True
    return support(statement.evidence for statement in statements) >= _SESSIONS_TO_CONFIRM


def _is_refined(statement: Statement, others: Sequence[Statement]) -> bool:
    """Return whether a later statement says all that this one does, and more: usually an exception."""
    for candidate in others:
        if overrules(candidate.evidence, statement.evidence) and statement.clause.stance < candidate.clause.stance:
            return True
    return False


def _lesson_from_wordings(statements: Sequence[Statement], wishes: Wishes) -> Lesson:
    """Return the lesson for the statements of one rule, with every other message that asks for the same."""
    # The one with the most sentences has the exception. Of equals, take the latest.
    fullest = max(reversed(statements), key=lambda statement: statement.text.count(". "))
    stated = [statement.evidence for statement in statements]
    evidence = together(wishes.repeating(fullest.clause), stated)
    evidence, objection = standing(evidence, partial(wishes.against, fullest.clause))
    if objection:
        return lesson_from(fullest, evidence, describe_withdrawal(objection))
    return lesson_from(fullest, evidence)
