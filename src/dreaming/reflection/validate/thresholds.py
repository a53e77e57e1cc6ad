"""Which of a model's lessons are proposed now, in which order, and which wait for more support."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.actions import Known, Verify
from dreaming.records.lessons import Lesson, Skipped, composite, set_aside
from dreaming.records.signals import Evidence, Signal, support
from dreaming.reflection.local.lessons import withdrawal
from dreaming.reflection.local.statements import statements_in
from dreaming.reflection.local.wishes import messages_of
from dreaming.reflection.support import tally
from dreaming.text.clauses import clauses, is_passing, is_standing, parse
from dreaming.text.display import count, full_stop
from dreaming.text.literals import ExactPart, exact_parts
from dreaming.text.sentences import capitalized
from dreaming.text.stance import Rivals
from dreaming.text.vocabulary import cue

PASS = 0.78  # The score that a lesson needs when no person's words are behind it.
_LEAST_CONFIDENCE = 6
_NEEDED = {1: 8, 2: 7}  # The confidence that a person's wish needs, by the sessions that they said it in.
_NEEDED_WHEN_OFTEN = 5
_SCALE = 5  # Onto the range of local scores, since both kinds of change stand in one list.
_PER_DOUBLING = 0.2  # Of the sessions. The composite score cannot tell three from thirty.
_EDIT = 0.5  # The score of an edit that stands on no lesson.
_PHRASE = re.compile(r"[;,:.] |\n| \(| but ")


class RepositoryLookup(Struct, frozen=True):
    """Whether the repository has something, or None if it cannot tell."""

    has_path: Callable[[str], bool | None]
    has_command: Callable[[str], bool | None]


def _relied_on(text: str) -> Iterator[ExactPart]:
    """The paths and commands that must exist: not those that the lesson warns against, or says are gone."""
    for phrase in _PHRASE.split(text):
        turn = cue("refusal").search(phrase) or cue("absent").search(phrase)
        if not turn or parse(phrase).mood == "order":
            yield from exact_parts(phrase[: turn.start()] if turn else phrase)


def _grounding(lesson: Lesson, checkout: RepositoryLookup) -> tuple[float, list[str]]:
    """From -1 to 1, with whatever speaks against the lesson."""
    look = {"path": checkout.has_path, "command": checkout.has_command}
    found = {
        f"`{part.text}` is not in the repository": look[part.sort](part.text)
        for part in _relied_on(lesson.text)
        if part.sort in look
    }
    votes = {problem: 1 if there else -1 for problem, there in found.items() if there is not None}
    stances = {"supports": 1, "contradicts": -1, "neutral": 0}
    votes |= {f"{each.url} contradicts it": stances[each.stance] for each in lesson.sources if each.stance in stances}
    if not any(votes.values()):  # Nothing to look up. A person is the authority on a wish, and code saw a wrong guess.
        return (1.0 if lesson.confirmed or any(item.typed for item in lesson.evidence) else 0.5), []
    return sum(votes.values()) / len(votes), [problem for problem, vote in votes.items() if vote < 0]


def _needed_confidence(typed: Sequence[Evidence]) -> float:
    """The model says whether one statement is clear. Only the person's own "always" or "for now" overrules it."""
    if support(typed) == 1:
        cited = [clause for item in typed for clause in clauses(item.quote) if item.clause in ("", clause.text)]
        if any(map(is_standing, cited)):
            return _LEAST_CONFIDENCE
        if cited and all(map(is_passing, cited)):
            return math.inf
    return _NEEDED.get(support(typed), _NEEDED_WHEN_OFTEN)


def _reason_to_wait(lesson: Lesson, score: float, grounding: float, against: Sequence[str]) -> str:
    sessions = count(support(lesson.evidence), "session")
    typed = [item for item in lesson.evidence if item.typed]
    if lesson.withdrawn or (isinstance(lesson.action, (Known, Verify)) and lesson.confidence >= 5):
        return ""  # It adds nothing to memory.
    if against and grounding <= 0:
        return "; ".join(against)
    if typed:
        is_enough = lesson.confidence >= _needed_confidence(typed)
        return "" if is_enough else f"it was said in {sessions}, and may not be meant to last"
    if lesson.confidence < _LEAST_CONFIDENCE:
        return f"its confidence is {lesson.confidence:g}, and {_LEAST_CONFIDENCE} is the least"
    return "" if round(score, 6) >= PASS else f"it scores {score:.2f} of {PASS} on {sessions}"


def _weighed(lesson: Lesson, checkout: RepositoryLookup) -> tuple[Lesson, str]:
    """With its score and its count, and why it has to wait, if it does."""
    if not lesson.do:
        return replace(lesson, score=_SCALE * _EDIT), ""
    sessions = support(lesson.evidence)
    grounding, against = _grounding(lesson, checkout)
    score = composite(lesson.confidence / 10, len(lesson.evidence) + lesson.confirmed, grounding, min(1, sessions / 3))
    verb = "Said" if all(item.typed for item in lesson.evidence) else "Seen"
    reasons = [capitalized(full_stop(lesson.because)), tally(verb, lesson.evidence), *map(full_stop, against)]
    rank = _SCALE * score + _PER_DOUBLING * math.log2(max(1, sessions))
    lesson = replace(lesson, because=" ".join(filter(None, reasons)), score=round(rank, 3))
    return lesson, _reason_to_wait(lesson, score, grounding, against)


def _with_withdrawals(lessons: Sequence[Lesson], signals: Sequence[Signal]) -> Iterator[Lesson]:
    """Marks each wish that a later one plainly goes against: another lesson, or a rule that was stated since."""
    wishes = [
        lesson for lesson in lessons if lesson.do and lesson.type in ("feedback", "user") and not lesson.withdrawn
    ]
    later = [(parse(lesson.do), lesson.evidence[-1]) for lesson in wishes]
    for message in messages_of(signals) if wishes else ():
        later += [(rule.clause, rule.evidence) for rule in statements_in(message) if rule.stands_alone]
    rivals = Rivals(sorted(later, key=lambda wish: wish[1].at))
    for lesson in lessons:
        rival = rivals.last(parse(lesson.do), partial(_is_after, lesson.evidence[-1])) if lesson in wishes else None
        yield replace(lesson, withdrawn=withdrawal(rival)) if rival else lesson


def _is_after(earlier: Evidence, later: Evidence) -> bool:
    return later.at > earlier.at


def weigh(
    lessons: Sequence[Lesson], signals: Sequence[Signal], checkout: RepositoryLookup
) -> tuple[list[Lesson], dict[str, Skipped]]:
    """Those that go on to planning, best first, and by key why each other one waits."""
    passing = []
    waiting = {}
    for given in lessons:
        lesson, why = _weighed(given, checkout)
        if why:
            waiting[lesson.key] = set_aside(lesson, "waiting", why)
        else:
            passing.append(lesson)
    return sorted(_with_withdrawals(passing, signals), key=lambda lesson: (-lesson.score, lesson.key)), waiting
