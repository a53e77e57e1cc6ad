"""Reflection by rules, with no language model."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.language.clauses import parse
from dreaming.language.stance import choices, conflict
from dreaming.language.terms import specific
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal, mostly_shared, together
from dreaming.reflection import guesses, preferences, statements, wording


def _same(first: Lesson, second: Lesson) -> bool:
    if first.key == second.key:
        return True
    one, other = parse(first.do), parse(second.do)
    if conflict(one, other):
        return False
    if choices(one) and choices(one) == choices(other):
        return True
    if mostly_shared(first.evidence, second.evidence):
        return True
    smaller, larger = sorted((one.stance, other.stance), key=len)
    return smaller <= larger and bool(specific(term.lstrip("!") for term in smaller))


def _joined(kept: Lesson, other: Lesson) -> Lesson:
    evidence = together(other.evidence, kept.evidence)
    score = kept.score / wording.strength(kept.evidence, 1) * wording.strength(evidence, 1)
    words = kept if kept.do else other
    # A practice's key is the one under which other wordings of it, in memory too, are recognised.
    key = other.key if other.key.startswith("practice:") and not kept.key.startswith("practice:") else kept.key
    return replace(words, key=key, evidence=evidence, because=wording.tally("Said", evidence), score=round(score, 3))


def _one_each(lessons: Sequence[Lesson]) -> list[Lesson]:
    """One lesson for many wordings."""
    kept: list[Lesson] = []
    for lesson in sorted(lessons, key=lambda each: (-each.score, each.key)):
        index = next((index for index, other in enumerate(kept) if _same(other, lesson)), None)
        if index is None:
            kept.append(lesson)
        else:
            kept[index] = _joined(kept[index], lesson)
    return kept


def latest(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Of two wishes that conflict, the one said last."""
    wishes = [(lesson, parse(lesson.do)) for lesson in lessons]
    return [
        lesson
        for lesson, wish in wishes
        if not any(other.evidence[-1].at > lesson.evidence[-1].at and conflict(wish, rival) for other, rival in wishes)
    ]


def reflect(signals: Sequence[Signal]) -> list[Lesson]:
    """The lessons in one project's signals, best first."""
    orders = statements.orders(signals)
    wishes = [lesson for signal in signals if signal.kind == "repeat" and (lesson := preferences.preference(signal))]
    wishes = _one_each([*wishes, *statements.stated(orders)])
    wishes = latest(_one_each([*wishes, *statements.reversals(wishes, orders)]))
    facts = [lesson for signal in signals if signal.kind == "wrong-guess" and (lesson := guesses.fact(signal))]
    return sorted(wishes + facts, key=lambda lesson: (-lesson.score, lesson.key))
