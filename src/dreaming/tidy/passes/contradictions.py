"""The pass that finds a `contradiction`: between two memories, or between a memory and what a person said later."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from dreaming.records.actions import Action, Contest, GiveWay
from dreaming.records.findings import Diagnosis
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.reflection.local import lessons
from dreaming.reflection.local.statements import statements_in
from dreaming.reflection.local.wishes import Mention, Wishes, messages_of
from dreaming.text.clauses import parse
from dreaming.text.compare import conflicts, is_narrower
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import shorten
from dreaming.text.stance import rivals
from dreaming.text.vocabulary import vocabulary
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose, with_fix_evidence
from dreaming.tidy.pairs import claims, pairs_of_near_wordings
from dreaming.tidy.relations import are_loaded_together, are_mirrored, qualifiers
from dreaming.tidy.removal import is_step

_MAX_CLAIMS = 4  # Of one memory.
_MAX_CLAIM_LENGTH = 200  # Characters. A longer sentence has conditions that rules cannot follow.
_MIN_STATEMENT_TOKENS = 4
_MIN_SCORE = 0.2  # The share of their words that two claims must have in common, to be compared.
_MAX_CHOOSING_CLAIMS = 40  # Each is compared with every other.
_QUOTE_LENGTH = 120
_DAY_LENGTH = len("2026-01-31")


class _Claim(NamedTuple):
    """One sentence of a memory."""

    memory: Memory
    text: str


def contradictions(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield the pairs of memories that conflict, and then the other memories that a person has since gone against."""
    all_claims = _checkable_claims(context)
    if not all_claims:
        raise NothingToDoError("No memory makes a claim.")

    reported: set[Memory] = set()
    texts = [claim.text for claim in all_claims]
    for first_position, second_position in _candidate_pairs(texts):
        first = all_claims[first_position]
        second = all_claims[second_position]
        if first.memory in reported and second.memory in reported:
            continue
        if _contradict(context, first, second):
            reported.update((first.memory, second.memory))
            yield _diagnose_pair(context, first, second)

    other_claims = [claim for claim in all_claims if claim.memory not in reported]
    yield from _contradicted_by_a_person(context, other_claims)


def _checkable_claims(context: TidyContext) -> list[_Claim]:
    checkable = []
    for memory in context.memories:
        if memory.successor or memory.verdict == "bad":
            continue
        for text in claims(memory)[:_MAX_CLAIMS]:
            if _is_checkable(memory, text):
                checkable.append(_Claim(memory, text))
    return checkable


def _is_checkable(memory: Memory, claim: str) -> bool:
    if len(claim) > _MAX_CLAIM_LENGTH or claim.endswith(":"):
        return False
    # A hand-written line that asks nothing is mostly an item of some list, unless it is a full sentence.
    is_a_sentence = claim.endswith(".") and len(normalized_tokens(claim)) >= _MIN_STATEMENT_TOKENS
    return memory.kind != "rule" or is_a_sentence or parse(claim).mood == "order"


def _contest(memory: Memory, reason: str) -> Contest | None:
    """Return the action that marks a memory as in doubt, or None if it is so marked already or cannot be."""
    if memory.contested or memory.kind == "rule" or memory.pinned or memory.read_only:
        return None
    return Contest(targets=(memory,), reason=reason)


# Between two memories


def _candidate_pairs(texts: list[str]) -> list[tuple[int, int]]:
    """Return the positions of texts with words in common, and of texts that each pick one of some alternatives."""
    candidates = []
    for pair in pairs_of_near_wordings(texts):
        if pair.score >= _MIN_SCORE:
            candidates.append((pair.first, pair.second))

    alternatives = frozenset().union(*vocabulary().choices)
    choosing = []
    for position, text in enumerate(texts):
        if not alternatives.isdisjoint(normalized_tokens(text)) and rivals(parse(text)):
            choosing.append(position)
    for end, second in enumerate(choosing[:_MAX_CHOOSING_CLAIMS]):
        for first in choosing[:end]:
            candidates.append((first, second))
    return list(dict.fromkeys(candidates))


def _contradict(context: TidyContext, first: _Claim, second: _Claim) -> bool:
    """Return whether two memories' claims conflict, and hold for one agent in one part of the work."""
    if first.memory == second.memory or not conflicts(first.text, second.text):
        return False
    if not are_loaded_together(context, first.memory, second.memory):
        return False
    return qualifiers(first.memory) == qualifiers(second.memory)


def _diagnose_pair(context: TidyContext, first: _Claim, second: _Claim) -> Diagnosis:
    days = {}
    for claim in (first, second):
        days[claim.memory] = context.dates.written_at(claim.memory)[:_DAY_LENGTH]
    # Of two from one day, a hand-written rule counts as the newer.
    old, new = sorted((first, second), key=lambda claim: (days[claim.memory], claim.memory.kind == "rule"))
    order_is_known = bool(days[old.memory]) and days[old.memory] < days[new.memory]

    old_quote = shorten(old.text, _QUOTE_LENGTH)
    new_quote = shorten(new.text, _QUOTE_LENGTH)
    message = f'"{old_quote}" goes against {context.label(new.memory)}: "{new_quote}"'
    if order_is_known:
        message += f" That is the later, from {days[new.memory]}."

    memories = [old.memory, new.memory]
    if are_mirrored(context, old.memory, new.memory):
        return diagnose(context, "contradiction", memories, message)
    if _may_be_an_exception(context, old, new):
        diagnosis = diagnose(context, "contradiction", memories, f"{message} One may be an exception.", judgement=True)
        return replace(diagnosis, low_confidence=True)
    action = _settle(context, old.memory, new.memory, order_is_known=order_is_known)
    return diagnose(context, "contradiction", memories, message, action=action, judgement=True)


def _may_be_an_exception(context: TidyContext, first: _Claim, second: _Claim) -> bool:
    """Return whether one claim may only narrow the other, as a rule for one folder or one case does."""
    if is_narrower(first.text, second.text) or is_narrower(second.text, first.text):
        return True
    rules = (first.memory, second.memory)
    if any(rule.kind != "rule" for rule in rules):
        return False
    # Only the words are compared, and a rule's other sentences or its place in a procedure may say when it holds.
    return any(len(claims(rule)) > 1 or is_step(context, rule) for rule in rules)


def _settle(context: TidyContext, old: Memory, new: Memory, *, order_is_known: bool) -> Action | None:
    """Return the action that retires the older memory if that is safe, or else one that marks either as in doubt."""
    at_different_levels = context.folder(old) != context.folder(new)  # The nearer may be an exception.
    may_go = _says_nothing_else(old) and not old.pinned and context.store_of(old).own
    if order_is_known and may_go and not at_different_levels:
        return GiveWay(targets=(old,), keeps=new, because="newer")

    if old.contested or new.contested:
        return None
    if at_different_levels and old.is_tree_fact and new.is_tree_fact:
        return None
    contest_of_old = _contest(old, f"{context.label(new)} says otherwise.")
    return contest_of_old or _contest(new, f"{context.label(old)} says otherwise.")


def _says_nothing_else(memory: Memory) -> bool:
    if len(claims(memory)) != 1 or memory.anchors:
        return False
    return memory.kind == "rule" or bool(memory.gist)


# Between a memory and a person


def _contradicted_by_a_person(context: TidyContext, all_claims: list[_Claim]) -> Iterator[Diagnosis]:
    wishes = Wishes(messages_of(context.signals)).firm
    if not wishes:
        return
    wished_terms: set[str] = set()
    for wish in wishes:
        wished_terms.update(wish.clause.terms, rivals(wish.clause))

    for claim in all_claims:
        clause = parse(claim.text)
        if clause.mood != "order" or wished_terms.isdisjoint(clause.terms) or not context.store_of(claim.memory).own:
            continue
        opposing_wishes = [wish for wish in wishes if conflicts(claim.text, wish.clause.core)]
        if not opposing_wishes:
            continue
        last_wish = opposing_wishes[-1]
        written_at = context.dates.written_at(claim.memory)
        if written_at <= last_wish.evidence.at and not _was_taken_back(last_wish, wishes):
            yield _diagnose_overruled(context, claim, last_wish.evidence, is_dated=bool(written_at))


def _was_taken_back(wish: Mention, wishes: list[Mention]) -> bool:
    for later in wishes:
        if later.evidence.at > wish.evidence.at and conflicts(later.clause.core, wish.clause.core):
            return True
    return False


def _diagnose_overruled(context: TidyContext, claim: _Claim, said: Evidence, *, is_dated: bool) -> Diagnosis:
    """Return a diagnosis whose fix is the person's new rule, or else a mark of doubt on the memory."""
    day = said.at[:_DAY_LENGTH]
    message = f'"{shorten(claim.text, _QUOTE_LENGTH)}" goes against what was said on {day}: "{said.clause}"'
    contest = _contest(claim.memory, f'On {day} the user said "{said.clause}".')
    diagnosis = diagnose(context, "contradiction", [claim.memory], message, about=claim.text, action=contest)
    diagnosis = replace(diagnosis, finding=replace(diagnosis.finding, evidence=(said,)))
    if is_dated and claim.memory.gist:
        new_rule = _stated_instead(claim.text, said)
        if new_rule:
            return replace(diagnosis, fix=new_rule)
    return with_fix_evidence(diagnosis, [said])


def _stated_instead(claim: str, message: Evidence) -> Lesson | None:
    """Return the rule that a message states in the place of a claim, or None if it states none plainly."""
    for statement in statements_in(message):
        if statement.stands_alone and conflicts(claim, statement.clause.core):
            return lessons.lesson_from(statement, (statement.evidence,))
    return None
