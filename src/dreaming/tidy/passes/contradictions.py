"""`contradiction`: between two memories, or between a memory and what a person said later."""

from collections.abc import Iterator

from msgspec.structs import replace

from dreaming.records.actions import (
    Action,
    Contest,
    GiveWay,
)
from dreaming.records.findings import Diagnosis
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.reflection.local import lessons
from dreaming.reflection.local.statements import statements_in
from dreaming.reflection.local.wishes import Wishes, messages_of
from dreaming.text.clauses import parse
from dreaming.text.compare import conflicts
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import shorten
from dreaming.text.similarity import tokens
from dreaming.text.stance import rivals
from dreaming.text.vocabulary import vocabulary
from dreaming.tidy import pairs
from dreaming.tidy.context import NothingToDoError, TidyContext

_CLAIMS = 4  # Of one memory.
_LONGEST = 200  # Characters. A longer sentence has conditions that rules cannot follow.
_ALIKE = 0.2
_CHOICES = 40


def _claims(survey: TidyContext) -> list[tuple[Memory, str]]:
    return [
        (memory, claim)
        for memory in survey.memories
        if not (memory.successor or memory.verdict == "bad")
        for claim in pairs.claims(memory)[:_CLAIMS]
        if len(claim) <= _LONGEST and not claim.endswith(":")
        # A hand-written line that asks nothing is mostly an item of some list.
        if memory.kind != "rule"
        or parse(claim).mood == "order"
        or (claim.endswith(".") and len(normalized_tokens(claim)) > 3)
    ]


def _candidates(texts: list[str]) -> list[tuple[int, int]]:
    """Those with words in common, and those that choose among the same alternatives."""
    found = [(first, second) for score, first, second in pairs.scored(texts, None) if score >= _ALIKE]
    options = frozenset().union(*vocabulary().choices)
    choosing = [at for at, text in enumerate(texts) if not options.isdisjoint(tokens(text)) and rivals(parse(text))][
        :_CHOICES
    ]
    return list(dict.fromkeys([*found, *((one, other) for at, other in enumerate(choosing) for one in choosing[:at])]))


def _contest(memory: Memory, reason: str) -> Action | None:
    is_barred = memory.contested or memory.kind == "rule" or memory.pinned or memory.read_only
    return None if is_barred else Contest(targets=(memory,), reason=reason)


def _between(survey: TidyContext, first: tuple[Memory, str], second: tuple[Memory, str]) -> Diagnosis:
    days = {memory: survey.dates.written_at(memory)[:10] for memory, _ in (first, second)}
    (old, said), (new, says) = sorted((first, second), key=lambda each: (days[each[0]], each[0].kind == "rule"))
    is_clear = "" < days[old] < days[new]
    message = f'"{shorten(said, 120)}" goes against {survey.label(new)}: "{shorten(says, 120)}"'
    message += f" That is the later, from {days[new]}." if is_clear else ""
    whole = len(pairs.claims(old)) == 1 and (old.gist or old.kind == "rule") and not old.anchors
    nested = survey.folder(old) != survey.folder(new)  # The nearer may be an exception.
    action: Action | None = None
    if pairs.mirrored(survey, old, new):
        return survey.issue("contradiction", [old, new], message)
    if is_clear and whole and not nested and not old.pinned and survey.holding[old.store].own:
        action = GiveWay(targets=(old,), keeps=new, because="newer")
    elif not (old.contested or new.contested or (nested and old.hooked and new.hooked)):
        action = _contest(old, f"{survey.label(new)} says otherwise.") or _contest(
            new, f"{survey.label(old)} says otherwise."
        )
    return survey.issue("contradiction", [old, new], message, action=action, judgement=True)


def _stated_instead(claim: str, message: Evidence) -> Lesson | None:
    """The rule that a message states in the place of a memory's, if it states one plainly."""
    for statement in statements_in(message):
        if statement.stands_alone and conflicts(claim, statement.clause.core):
            return lessons.lesson_from(statement, (statement.evidence,))
    return None


def _with_a_person(survey: TidyContext, claims: list[tuple[Memory, str]]) -> Iterator[Diagnosis]:
    firm = Wishes(messages_of(survey.signals)).firm
    words = {term for mention in firm for term in {*mention.clause.terms, *rivals(mention.clause)}}
    for memory, claim in claims if firm else ():
        wish = parse(claim)
        if wish.mood != "order" or words.isdisjoint(wish.terms) or not survey.holding[memory.store].own:
            continue
        against = [each for each in firm if conflicts(claim, each.clause.core)]
        if not against or (since := survey.dates.written_at(memory)) > against[-1].evidence.at:
            continue
        # They may have come back to it since.
        last = against[-1].evidence
        if any(each.evidence.at > last.at and conflicts(each.clause.core, against[-1].clause.core) for each in firm):
            continue
        message = f'"{shorten(claim, 120)}" goes against what was said on {last.at[:10]}: "{last.clause}"'
        lesson = _stated_instead(claim, last) if since and memory.gist else None
        action = None if lesson else _contest(memory, f'On {last.at[:10]} the user said "{last.clause}".')
        issue = survey.issue("contradiction", [memory], message, about=claim, action=action)
        fix = lesson or (issue.fix and replace(issue.fix, evidence=(last,)))
        yield replace(issue, finding=replace(issue.finding, evidence=(last,)), fix=fix)


def contradictions(survey: TidyContext) -> Iterator[Diagnosis]:
    if not (claims := _claims(survey)):
        raise NothingToDoError("No memory makes a claim.")
    reported: set[Memory] = set()
    for one, other in _candidates([claim for _, claim in claims]):
        (first, said), (second, says) = claims[one], claims[other]
        if first == second or (first in reported and second in reported) or not conflicts(said, says):
            continue
        if pairs.together(survey, first, second) and pairs.setting(first) == pairs.setting(second):
            reported |= {first, second}
            yield _between(survey, claims[one], claims[other])
    yield from _with_a_person(survey, [each for each in claims if each[0] not in reported])
