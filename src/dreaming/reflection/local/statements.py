"""Sentences in which a person states a rule so plainly that no model is needed to see it.

There are three forms: an order to remember, "always" or "never", and "use X, not Y". The sentence is taken whole, and
must make sense without the conversation around it. Anything doubtful is left out.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.signals import Evidence
from dreaming.text.clauses import Clause, parse, starts_with_verb
from dreaming.text.display import full_stop
from dreaming.text.languages import Language
from dreaming.text.prose import own_words
from dreaming.text.sentences import capitalized, sentences
from dreaming.text.stance import choices
from dreaming.text.terms import words
from dreaming.text.vocabulary import cue, foreign, has, vocabulary

_LONGEST = 300  # Characters of one rule.
_BRIEF = 300  # In a longer message, "always" and "never" usually belong to the task that it describes.
_ALWAYS = re.compile(r"(?i)(?:we |you )?(?:always|never|don'?t ever|do not ever) (?:\w+ly )?(.+)", re.DOTALL)
_NAME = r"(?:`[^`]+`|(?!(?:an?|the|my|your|this|that|some)\b)[\w.@/+#-]+(?: [\w.@/+#-]+){0,2}?)"
_USE_NOT = re.compile(
    rf"(?i)(?:we )?use {_NAME}(?:,? not|,? never|,? instead of|,? rather than) {_NAME}"
    r"(?: (?:for|in|when|to) .+|[,;(].+)?"
    rf"|(?:don'?t|do not) use {_NAME}[,;] use {_NAME}"
)
_THIS_PROJECT = re.compile(r"(?i)\bthis (?:repo|repository|project|codebase)\b")
_CODE = re.compile(r"`[^`]*`")
_REASON = re.compile(r"(?i)[,;:] | because | since | — ")
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")


class Statement(Struct, frozen=True):
    text: str  # The rule, with its exception if the next sentence has one.
    clause: Clause  # What it asks.
    evidence: Evidence
    stands_alone: bool  # Otherwise it counts only once it is repeated in another session.


def _dangles(rule: str) -> bool:
    """Whether it points at something in the conversation, as "this" or "it" does."""
    plain = _THIS_PROJECT.sub("", _CODE.sub("code", rule))
    order, *reasons = _REASON.split(plain)
    for pointer in cue("pointing").finditer(order):
        before = words(order[: pointer.start()])
        after_a_noun = len(before) > 2 and before[-1] not in vocabulary().stop | vocabulary().verbs
        if not (pointer[0].lower() == "that" and after_a_noun and words(order[pointer.end() :])):
            return True
    # In a reason, "it" is what the order has just named.
    pointers = [word.lower() for reason in reasons for word in cue("pointing").findall(reason)]
    return any(word not in ("it", "them", "that") for word in pointers)


def _is_complete(rule: str) -> bool:
    """Whether it can be read on any day, by someone who has nothing else."""
    if len(rule) > _LONGEST or rule.endswith(("?", ":", "...", "\uff1f")) or rule.count("`") % 2:
        return False
    if has("one_off", rule) or has("particular", rule) or len(parse(rule).terms) < 2:
        return False
    tongue = foreign(rule)
    return not (tongue.cue("pointing").search(rule) if tongue else _dangles(rule))


def _without(pattern: re.Pattern[str], sentence: str) -> str:
    """The sentence less a phrase at its start or its end. Empty if the phrase is at neither."""
    core = parse(sentence).core
    match = pattern.search(core)
    if match is None or (match.start() > 0 and match.end() < len(core)):
        return ""
    return parse((core[: match.start()] + core[match.end() :]).strip(" ,:\uff0c\u3001")).core


def _to_remember(sentence: str, following: str) -> str:
    """What the person says to remember, or to do from now on."""
    opening = re.sub(r"(?i)^(?:(?:please|and|also|ok)\b,? )+", "", sentence)
    order = cue("remember").match(opening)
    if order:
        return parse(opening[order.end() :]).core
    if cue("remember_that").match(re.sub(r"(?i)^please ", "", following)):
        is_normative = parse(sentence).mood == "order" or has("duty", sentence)
        return parse(sentence).core if is_normative else ""
    tongue = foreign(sentence)
    rule = _without(tongue.cue("from_now_on") if tongue else cue("from_now_on"), sentence)
    is_order = "order" in (parse(sentence).mood, parse(rule).mood)
    return rule if is_order and parse(sentence).mood != "question" else ""


def _is_foreign_rule(clause: Clause, tongue: Language) -> bool:
    picks_one = bool(choices(clause) and clause.refused)
    return clause.mood == "order" and (picks_one or bool(tongue.cue("always").search(clause.core)))


def _is_rule(clause: Clause) -> bool:
    """Whether it has the form "always", "never" or "use X, not Y"."""
    tongue = foreign(clause.text)
    if tongue:
        return _is_foreign_rule(clause, tongue)
    always = _ALWAYS.match(clause.core)
    if always:
        action = always[1].replace("-", " ", 1) if not starts_with_verb(always[1]) else always[1]
        return starts_with_verb(action) and not cue("behaviour").match(action)
    return bool(_USE_NOT.fullmatch(clause.core))


def _with_exception(rule: str, later: Sequence[str]) -> str:
    """Empty if the sentence that limits the rule cannot go with it."""
    parts = [full_stop(capitalized(rule))]
    for sentence in later:
        if not cue("continuation").search(sentence):
            break
        if sentence.endswith("?") or has("particular", sentence) or has("one_off", sentence):
            return ""
        parts.append(full_stop(capitalized(sentence)))
    text = " ".join(parts)
    return text if len(text) <= 2 * _LONGEST else ""


def statements_in(message: Evidence) -> Iterator[Statement]:
    """The rules that one typed message states."""
    if not _may_state_a_rule(message.quote):
        return
    said = [_LIST_MARK.sub("", sentence) for sentence in sentences(own_words(message.quote).replace("\u2019", "'"))]
    for position, sentence in enumerate(said):
        later = said[position + 1 :]
        if len(sentence) > _LONGEST or sentence.endswith(("?", ":", "...", "\uff1f")):
            continue
        remembered = _to_remember(sentence, later[0] if later else "")
        rule = remembered or (parse(sentence).core if _is_rule(parse(sentence)) else "")
        if not rule or not _is_complete(rule):
            continue
        # In another language we cannot tell whether the next sentence is an exception.
        text = "" if foreign(sentence) and later else _with_exception(rule, later)
        if text:
            stands_alone = bool(remembered) or len(message.quote) <= _BRIEF
            yield Statement(text, parse(rule), replace(message, clause=sentence), stands_alone)


def _may_state_a_rule(text: str) -> bool:
    """A quick look, which spares most messages the rest."""
    return has("rule_word", text) or foreign(text) is not None
