"""Which of a model's lessons are proposed now, in which order, and which wait for more support."""

import math
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.actions import Known, Verify
from dreaming.records.lessons import Lesson, Skipped, composite, set_aside
from dreaming.records.packages import overrules, standing
from dreaming.records.signals import Evidence, Signal, support
from dreaming.reflection.local.lessons import describe_withdrawal
from dreaming.reflection.local.statements import statements_in
from dreaming.reflection.local.wishes import messages_of
from dreaming.reflection.support import describe_support
from dreaming.text.clauses import clauses, is_passing, is_standing, parse
from dreaming.text.display import count, full_stop
from dreaming.text.literals import ExactPart, exact_parts
from dreaming.text.patterns import lazy_pattern
from dreaming.text.sentences import capitalized
from dreaming.text.stance import Rivals
from dreaming.text.vocabulary import cue

# What a lesson needs when no person's words are behind it. Confidence is the model's own, out of 10.
_MIN_SCORE = 0.78
_MIN_CONFIDENCE = 6
# The confidence that a person's wish needs, by the number of sessions that they said it in.
_CONFIDENCE_BY_SESSIONS = {1: 8, 2: 7}
_CONFIDENCE_IF_SAID_OFTEN = 5
_CONFIDENCE_IF_KNOWN = 5  # For a lesson that adds nothing to memory.

_SESSIONS_FOR_FULL_DIVERSITY = 3
_SCORE_OF_AN_EDIT = 0.5  # That stands on no lesson.
# A score is scaled to the range of the local rules' scores, since both kinds of change stand in one list.
_SCALE = 5
_BONUS_PER_DOUBLING = 0.2  # Of the sessions. The composite score cannot tell three from thirty.

_VOTE_BY_STANCE = {"supports": 1, "contradicts": -1, "neutral": 0}

_PHRASE_END = lazy_pattern(r"[;,:.] |\n| \(| but ")  # The ", " in "Use `new.sh`, not `old.sh`".


class RepositoryLookup(Struct, frozen=True):
    """Functions that say whether the repository has something, or return None if they cannot tell."""

    has_path: Callable[[str], bool | None]
    has_command: Callable[[str], bool | None]


class _Grounding(Struct, frozen=True):
    """How far the repository and the web bear a lesson out."""

    score: float  # From -1 to 1.
    objections: Sequence[str] = ()


def weigh(
    lessons: Sequence[Lesson], signals: Sequence[Signal], repository: RepositoryLookup
) -> tuple[list[Lesson], dict[str, Skipped]]:
    """Return the lessons that go on to planning, best first, and by key why each of the others waits."""
    passing = []
    waiting = {}
    for lesson in lessons:
        if not lesson.do:
            passing.append(replace(lesson, score=_SCALE * _SCORE_OF_AN_EDIT))
            continue
        grounding = _grounding_of(lesson, repository)
        score = _composite_score(lesson, grounding)
        weighed = replace(lesson, because=_full_reason(lesson, grounding), score=_rank(lesson, score))
        reason_to_wait = _reason_to_wait(lesson, score, grounding)
        if reason_to_wait:
            waiting[lesson.key] = set_aside(weighed, "waiting", reason_to_wait)
        else:
            passing.append(weighed)

    passing = _mark_withdrawn(passing, signals)
    return sorted(passing, key=lambda lesson: (-lesson.score, lesson.key)), waiting


# Scoring


def _grounding_of(lesson: Lesson, repository: RepositoryLookup) -> _Grounding:
    """Return the mean of a vote for each path, command and web page that can be held against a lesson."""
    votes = {}  # From -1 to 1, each under the objection that it would be if it were negative.
    for part in _parts_relied_on(lesson.text):
        exists = _look_up(part, repository)
        if exists is not None:
            votes[f"`{part.text}` is not in the repository"] = 1 if exists else -1
    for source in lesson.sources:
        if source.stance in _VOTE_BY_STANCE:
            votes[f"{source.url} contradicts it"] = _VOTE_BY_STANCE[source.stance]

    if any(votes.values()):
        objections = [objection for objection, vote in votes.items() if vote < 0]
        return _Grounding(sum(votes.values()) / len(votes), objections)
    # There was nothing to look up. But a person is the authority on a wish, and code saw a wrong guess.
    if lesson.confirmed or any(item.typed for item in lesson.evidence):
        return _Grounding(1.0)
    return _Grounding(0.5)


def _parts_relied_on(text: str) -> Iterator[ExactPart]:
    """Yield what a lesson names and needs to exist: not what it warns against, or says is gone."""
    for phrase in _PHRASE_END.split(text):
        negation = cue("refusal").search(phrase) or cue("absent").search(phrase)
        if negation is None:
            yield from exact_parts(phrase)
        elif parse(phrase).mood == "order":  # "Use X instead of Y" relies on X.
            yield from exact_parts(phrase[: negation.start()])


def _look_up(part: ExactPart, repository: RepositoryLookup) -> bool | None:
    if part.sort == "path":
        return repository.has_path(part.text)
    if part.sort == "command":
        return repository.has_command(part.text)
    return None


def _composite_score(lesson: Lesson, grounding: _Grounding) -> float:
    backing = len(lesson.evidence)
    if lesson.confirmed:
        backing += 1
    return composite(
        confidence=lesson.confidence / 10,
        backing=backing,
        grounding=grounding.score,
        diversity=min(1, support(lesson.evidence) / _SESSIONS_FOR_FULL_DIVERSITY),
    )


def _rank(lesson: Lesson, score: float) -> float:
    """Return the score by which a lesson is sorted among all changes."""
    doublings = math.log2(max(1, support(lesson.evidence)))
    return round(_SCALE * score + _BONUS_PER_DOUBLING * doublings, 3)


def _full_reason(lesson: Lesson, grounding: _Grounding) -> str:
    """Return the model's reason, how often the lesson came up, and whatever speaks against it."""
    reasons = []
    because = capitalized(full_stop(lesson.because))
    if because:
        reasons.append(because)
    verb = "Said" if all(item.typed for item in lesson.evidence) else "Seen"
    reasons.append(describe_support(verb, lesson.evidence))
    for objection in grounding.objections:
        reasons.append(full_stop(objection))
    return " ".join(reasons)


# Waiting


def _reason_to_wait(lesson: Lesson, score: float, grounding: _Grounding) -> str | None:
    """Return why a lesson is not to be proposed yet, or None."""
    is_known = isinstance(lesson.action, (Known, Verify)) and lesson.confidence >= _CONFIDENCE_IF_KNOWN
    if lesson.withdrawn or is_known:
        return None  # It adds nothing to memory.
    if grounding.objections and grounding.score <= 0:
        return "; ".join(grounding.objections)

    sessions = count(support(lesson.evidence), "session")
    messages = [item for item in lesson.evidence if item.typed]
    if messages:
        if lesson.confidence >= _confidence_needed(messages):
            return None
        return f"it was said in {sessions}, and may not be meant to last"
    if lesson.confidence < _MIN_CONFIDENCE:
        return f"its confidence is {lesson.confidence:g}, and {_MIN_CONFIDENCE} is the least"
    if round(score, 6) >= _MIN_SCORE:
        return None
    return f"its evidence, from {sessions}, is too thin so far (it scores {score:.2f}, and needs {_MIN_SCORE})"


def _confidence_needed(messages: Sequence[Evidence]) -> float:
    """Return the confidence that a wish needs, given the messages in which the person said it.

    The model says whether one statement is clear. Only the person's own "always" or "for now" overrules it.
    """
    sessions = support(messages)
    if sessions == 1:
        cited_clauses = []
        for message in messages:
            for clause in clauses(message.quote):
                if not message.clause or message.clause == clause.text:
                    cited_clauses.append(clause)
        if any(map(is_standing, cited_clauses)):
            return _MIN_CONFIDENCE
        if cited_clauses and all(map(is_passing, cited_clauses)):
            return math.inf
    return _CONFIDENCE_BY_SESSIONS.get(sessions, _CONFIDENCE_IF_SAID_OFTEN)


# Wishes that were taken back


def _mark_withdrawn(lessons: list[Lesson], signals: Sequence[Signal]) -> list[Lesson]:
    """Return the lessons, with a mark on each wish that a later one plainly goes against.

    The later one may be another lesson, or a rule that the person has stated since.
    """
    wishes = [lesson for lesson in lessons if _is_standing_wish(lesson)]
    if not wishes:
        return lessons
    said = [(parse(wish.do), wish.evidence[-1]) for wish in wishes]
    for message in messages_of(signals):
        for statement in statements_in(message):
            if statement.stands_alone:
                said.append((statement.clause, statement.evidence))
    rivals = Rivals(sorted(said, key=lambda pair: pair[1].at))
    return [_with_withdrawal(lesson, rivals) for lesson in lessons]


def _is_standing_wish(lesson: Lesson) -> bool:
    return bool(lesson.do) and lesson.type in ("feedback", "user") and not lesson.withdrawn


def _with_withdrawal(lesson: Lesson, rivals: Rivals[Evidence]) -> Lesson:
    if not _is_standing_wish(lesson):
        return lesson
    wish = parse(lesson.do)

    def objection_to(last_asked: Evidence) -> Evidence | None:
        return rivals.last(wish, lambda message: overrules(message, last_asked))

    evidence, objection = standing(lesson.evidence, objection_to)
    if objection is None:
        return replace(lesson, evidence=evidence)
    return replace(lesson, withdrawn=describe_withdrawal(objection))
