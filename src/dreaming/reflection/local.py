"""Reflection by rules, with no language model."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from dreaming.language.clauses import parse
from dreaming.language.stance import Rivals, choices, conflict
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


def _signs(lesson: Lesson) -> set[object]:
    """Two lessons that are the same share one of these."""
    wish = parse(lesson.do)
    telling = {term for term in wish.stance if specific([term.lstrip("!")])}
    return {(lesson.key,), *telling, *filter(None, [choices(wish)]), *(item.mark for item in lesson.evidence)}


def _one_each(lessons: Sequence[Lesson]) -> list[Lesson]:
    """One lesson for many wordings."""
    kept: list[Lesson] = []
    holders: defaultdict[object, set[int]] = defaultdict(set)
    for lesson in sorted(lessons, key=lambda each: (-each.score, each.key)):
        near = sorted({at for sign in _signs(lesson) for at in holders.get(sign, ())})
        index = next((at for at in near if _same(kept[at], lesson)), len(kept))
        kept[index : index + 1] = [_joined(kept[index], lesson) if index < len(kept) else lesson]
        for sign in _signs(kept[index]):
            holders[sign].add(index)
    return kept


def latest(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Of two wishes that conflict, the one said last."""
    times = Rivals((parse(each.do), each.evidence[-1].at) for each in lessons)
    return [each for each in lessons if not times.last(parse(each.do), each.evidence[-1].at.__lt__)]


def _with_earlier(
    wishes: list[Lesson], earlier: Sequence[Lesson], new: Collection[str]
) -> tuple[list[Lesson], list[Lesson]]:
    """The wishes that the new sessions have a say in, with the old ones that they may join; and the other old ones."""
    fresh = [each for each in wishes if any(item.session in new for item in each.evidence)]
    signs, old = {sign for each in fresh for sign in _signs(each)}, [each for each in earlier if each.type != "project"]
    near = {id(each) for each in old if signs and not signs.isdisjoint(_signs(each))}
    return fresh + [each for each in old if id(each) in near], [each for each in old if id(each) not in near]


def reflect(
    signals: Sequence[Signal], earlier: Sequence[Lesson] = (), new: Collection[str] | None = None
) -> list[Lesson]:
    """The lessons in one project's signals, best first.

    With `new` sessions, the signals are whole only where those have a say, and the `earlier` lessons give the rest.
    """
    orders = statements.orders(signals)
    wishes = [lesson for signal in signals if signal.kind == "repeat" and (lesson := preferences.preference(signal))]
    wishes, untouched = [*wishes, *statements.stated(orders)], list[Lesson]()
    if new is not None:
        wishes, untouched = _with_earlier(wishes, earlier, new)
        orders = [each for each in orders if each.evidence.session in new]
    wishes = _one_each(wishes)
    wishes = latest([*_one_each([*wishes, *statements.reversals([*wishes, *untouched], orders)]), *untouched])
    facts = [lesson for signal in signals if signal.kind == "wrong-guess" and (lesson := guesses.fact(signal))]
    return sorted(wishes + facts, key=lambda lesson: (-lesson.score, lesson.key))
