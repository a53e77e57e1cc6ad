"""Sentences in which a person states a rule so plainly that no model is needed to see it.

There are three forms: an order to remember, "always" or "never", and "use X, not Y". The sentence is
taken whole, and must make sense without the conversation around it. Anything doubtful is left out.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.signals import Evidence
from dreaming.text.clauses import Clause, parse, starts_with_verb
from dreaming.text.display import full_stop
from dreaming.text.languages import Language
from dreaming.text.patterns import lazy_pattern
from dreaming.text.prose import THIS_PROJECT, own_words
from dreaming.text.sentences import capitalized, sentences
from dreaming.text.stance import choices
from dreaming.text.terms import words
from dreaming.text.vocabulary import cue, foreign, has, vocabulary

_MAX_RULE = 300  # Characters.
_MAX_RULE_WITH_EXCEPTIONS = 2 * _MAX_RULE
# Characters. In a longer message, "always" and "never" usually belong to the task that it describes.
_BRIEF_MESSAGE = 300
_MIN_TERMS = 2
_OPEN_ENDINGS = ("?", ":", "...", "\uff1f")  # Of a sentence that asks something, or leads on to more.

# "We always carefully sign tags", with "sign tags" as its group.
_ALWAYS = lazy_pattern(r"(?i)(?:we |you )?(?:always|never|don'?t ever|do not ever) (?:\w+ly )?(.+)", re.DOTALL)
# Some code, or up to three words that start with no article: "`any`", "named exports".
_NAME = r"(?:`[^`]+`|(?!(?:an?|the|my|your|this|that|some)\b)[\w.@/+#-]+(?: [\w.@/+#-]+){0,2}?)"
# "Use pnpm, not npm for installs", or "Don't use npm, use pnpm".
_USE_NOT = lazy_pattern(
    rf"(?i)(?:we )?use {_NAME}(?:,? not|,? never|,? instead of|,? rather than) {_NAME}"
    r"(?: (?:for|in|when|to) .+|[,;(].+)?"
    rf"|(?:don'?t|do not) use {_NAME}[,;] use {_NAME}"
)
_CODE = lazy_pattern(r"`[^`]*`")  # "`make test`"
_REASON_START = lazy_pattern(r"(?i)[,;:] | because | since | — ")  # The ", " in "Never edit X, it is generated".
_LIST_MARK = lazy_pattern(r"^(?:[-*•]|\d{1,2}[.)])\s+")  # "- ", "2. "
_OPENERS = lazy_pattern(r"(?i)^(?:(?:please|and|also|ok)\b,? )+")  # "OK, and please "
_PLEASE = lazy_pattern(r"(?i)^please ")  # "Please "


class Statement(Struct, frozen=True):
    """A rule as a person stated it."""

    text: str  # The rule, with its exception if the next sentence has one.
    clause: Clause  # What it asks.
    evidence: Evidence
    stands_alone: bool  # Otherwise it counts only once it is repeated in another session.


def statements_in(message: Evidence) -> Iterator[Statement]:
    """Yield the rules that one typed message states."""
    # A quick look, which spares most messages the rest.
    if not has("rule_word", message.quote) and foreign(message.quote) is None:
        return
    typed = own_words(message.quote).replace("\u2019", "'")
    all_sentences = [_LIST_MARK.sub("", sentence) for sentence in sentences(typed)]
    for position, sentence in enumerate(all_sentences):
        statement = _statement_in(sentence, all_sentences[position + 1 :], message)
        if statement:
            yield statement


def _statement_in(sentence: str, following: Sequence[str], message: Evidence) -> Statement | None:
    """Return the rule that one sentence of a message states, or None. `following` are the sentences after it."""
    if _is_long_or_open_ended(sentence):
        return None
    next_sentence = following[0] if following else ""
    rule = _rule_to_remember(sentence, next_sentence)
    is_to_be_remembered = bool(rule)
    if not is_to_be_remembered and _has_form_of_rule(parse(sentence)):
        rule = parse(sentence).core
    if not rule or not _is_self_contained(rule):
        return None

    if following and foreign(sentence):
        return None  # In another language we cannot tell whether the next sentence is an exception.
    text = _with_exceptions(rule, following)
    if text is None:
        return None
    return Statement(
        text=text,
        clause=parse(rule),
        evidence=replace(message, clause=sentence),
        stands_alone=is_to_be_remembered or len(message.quote) <= _BRIEF_MESSAGE,
    )


def _is_long_or_open_ended(text: str) -> bool:
    return len(text) > _MAX_RULE or text.endswith(_OPEN_ENDINGS)


# The three forms


def _rule_to_remember(sentence: str, next_sentence: str) -> str:
    """Return what the person says to remember, or to do from now on. Return nothing if they say neither."""
    # As in "Remember that tags are signed."
    opening = _OPENERS.sub("", sentence)
    remember = cue("remember").match(opening)
    if remember:
        return parse(opening[remember.end() :]).core

    # As in "Tags should be signed. Save this to your memory."
    clause = parse(sentence)
    if cue("remember_that").match(_PLEASE.sub("", next_sentence)):
        is_normative = clause.mood == "order" or has("duty", sentence)
        return clause.core if is_normative else ""

    # As in "From now on, sign the tags."
    language = foreign(sentence)
    from_now_on = language.cue("from_now_on") if language else cue("from_now_on")
    rule = _without_phrase_at_edge(from_now_on, clause.core)
    is_order = clause.mood == "order" or parse(rule).mood == "order"
    return rule if is_order and clause.mood != "question" else ""


def _without_phrase_at_edge(phrase: re.Pattern[str], text: str) -> str:
    """Return the text less a phrase at its start or its end, or nothing if the phrase is at neither."""
    match = phrase.search(text)
    if match is None:
        return ""
    before = text[: match.start()]
    after = text[match.end() :]
    if before and after:
        return ""
    return parse((before + after).strip(" ,:\uff0c\u3001")).core


def _has_form_of_rule(clause: Clause) -> bool:
    """Return whether a clause has the form "always", "never" or "use X, not Y"."""
    language = foreign(clause.text)
    if language:
        return _has_form_of_foreign_rule(clause, language)
    always = _ALWAYS.match(clause.core)
    if not always:
        return bool(_USE_NOT.fullmatch(clause.core))

    action = always[1]
    if not starts_with_verb(action):
        action = action.replace("-", " ", 1)  # "force-push" starts with the verb "force".
    # "Always show a spinner" says what the program should do, and not the agent.
    return starts_with_verb(action) and not cue("behaviour").match(action)


def _has_form_of_foreign_rule(clause: Clause, language: Language) -> bool:
    if clause.mood != "order":
        return False
    picks_one_over_another = choices(clause) and clause.refused
    return bool(picks_one_over_another or language.cue("always").search(clause.core))


# Whether a rule makes sense by itself


def _is_self_contained(rule: str) -> bool:
    """Return whether a rule can be read on any day, by someone who has nothing else."""
    has_unclosed_code = rule.count("`") % 2 == 1
    if _is_long_or_open_ended(rule) or has_unclosed_code:
        return False
    if _is_about_one_occasion(rule) or len(parse(rule).terms) < _MIN_TERMS:
        return False
    language = foreign(rule)
    if language:
        return not language.cue("pointing").search(rule)
    return not _points_at_the_conversation(rule)


def _is_about_one_occasion(text: str) -> bool:
    """Return whether a text is for now only, or names something such as a ticket or a commit."""
    return has("one_off", text) or has("particular", text)


def _points_at_the_conversation(rule: str) -> bool:
    """Return whether a rule has a word such as "this" or "it" that stands for something outside it."""
    prose = THIS_PROJECT.sub("", _CODE.sub("code", rule))
    order, *reasons = _REASON_START.split(prose)
    for pointer in cue("pointing").finditer(order):
        if not _starts_a_relative_clause(pointer, order):
            return True
    for reason in reasons:
        for word in cue("pointing").findall(reason):
            if word.lower() not in ("it", "them", "that"):  # In a reason, these are what the order has just named.
                return True
    return False


def _starts_a_relative_clause(pointer: re.Match[str], order: str) -> bool:
    """Return whether a word is a "that" as in "never edit files that are generated"."""
    if pointer[0].lower() != "that":
        return False
    words_before = words(order[: pointer.start()])
    if len(words_before) <= 2:  # Too few for "never", a verb and a noun.
        return False
    previous = words_before[-1]
    follows_a_noun = previous not in vocabulary().stop and previous not in vocabulary().verbs
    return follows_a_noun and bool(words(order[pointer.end() :]))


def _with_exceptions(rule: str, following: Sequence[str]) -> str | None:
    """Return the rule with the sentences that go on to limit it, or None if those cannot go with it."""
    kept = [full_stop(capitalized(rule))]
    for sentence in following:
        if not cue("continuation").search(sentence):
            break
        if sentence.endswith("?") or _is_about_one_occasion(sentence):
            return None
        kept.append(full_stop(capitalized(sentence)))
    text = " ".join(kept)
    return text if len(text) <= _MAX_RULE_WITH_EXCEPTIONS else None
