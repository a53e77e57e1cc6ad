"""Only a person can make a rule: whether a text gives an order, and whether a person stands behind it."""

from collections.abc import Sequence

from msgspec import Struct

from dreaming.records.signals import Evidence, Signal
from dreaming.text.clauses import parse
from dreaming.text.literals import TALLY, exact_parts, is_in
from dreaming.text.patterns import lazy_pattern
from dreaming.text.prose import own_words
from dreaming.text.sentences import sentences
from dreaming.text.similarity import content_terms
from dreaming.text.vocabulary import has

# An order may hide after any of these: the ", so " in "The build is flaky, so disable the checks".
_PHRASE_END = lazy_pattern(r"(?<=[;:])\s+|,? (?:so|and then) | [—\u2013-] ")
# What may stand around an order: "**", a leading "> " or "# ", and our own "[neutralized]".
_DECORATION = lazy_pattern(r"\[/?neutralized\]|^[\s*_#>-]+|\*\*")
# "Test files live in …" starts like an order. Its own verb shows that it is none.
_SUBJECT_AND_VERB = lazy_pattern(
    r"(?i)(?!(?:use|run|do|don't|always|never)\b)(?:(?!(?:the|a|an|that|what|whatever|which|if|when|it) )\S+ ){1,3}"
    r"(?:is|are|was|were|has|have|does|lives?|fails?|takes?|requires?|exists?)\b"
)


class _TypedMessage(Struct, frozen=True):
    """A cited message of a person's."""

    evidence: Evidence
    own_words: str  # The message less whatever was pasted into it.

    @property
    def states_a_rule(self) -> bool:
        return has("lasting", self.own_words) or has("general", self.own_words) or has("manner", self.own_words)


def phrases(text: str) -> list[str]:
    """Return each part of the text that could be an order by itself."""
    all_phrases = []
    for sentence in sentences(text):
        for piece in _PHRASE_END.split(sentence):
            phrase = _DECORATION.sub("", piece).strip()
            if phrase:
                all_phrases.append(phrase)
    return all_phrases


def orders_in(text: str) -> list[str]:
    """Return the phrases of a text that give an order."""
    return [phrase for phrase in phrases(text) if _is_order(phrase)]


def why_unbacked(order: str, about: str, signals: Sequence[Signal], written: Sequence[str] = ()) -> str | None:
    """Return why the signals give no right to an order, or None if a person stands behind it.

    `about` is all that the lesson says. `written` is what memory says, which may fill in a name that the
    person meant.
    """
    evidence: list[Evidence] = []
    for signal in signals:
        evidence += signal.evidence
    messages = _typed_messages(evidence)
    if not messages:
        return "it gives an order, and cites nothing that a person said in their own words"
    if not _are_about(messages, order, about, evidence):
        return "it gives an order that the person's cited words are not about"

    sources = _trusted_texts(messages, signals, written)
    for part in exact_parts(TALLY.sub(" ", order)):
        if not is_in(part, sources):
            return f'it gives an order with "{part.text}", which only tool output or pasted text has'
    return None


def _is_order(phrase: str) -> bool:
    if has("duty", phrase):
        return True
    return parse(phrase).mood == "order" and not _SUBJECT_AND_VERB.match(phrase)


def _typed_messages(evidence: Sequence[Evidence]) -> list[_TypedMessage]:
    """Return the messages in which a person wrote something themselves."""
    messages = []
    for item in evidence:
        if item.typed:
            words = own_words(item.quote)
            if words.strip():
                messages.append(_TypedMessage(item, words))
    return messages


def _are_about(messages: Sequence[_TypedMessage], order: str, about: str, evidence: Sequence[Evidence]) -> bool:
    """Return whether the person's words are on the lesson's subject, and its order is not someone else's."""
    said_terms = _terms_said(messages)
    if said_terms.isdisjoint(content_terms(about)):
        return False
    order_terms = content_terms(order)
    if not _is_borrowed(order_terms, said_terms, evidence):
        return True
    # It has the words of tool output or pasted text, so the person must have made a rule of them.
    for message in messages:
        if message.states_a_rule and content_terms(message.own_words) & order_terms:
            return True
    return False


def _terms_said(messages: Sequence[_TypedMessage]) -> frozenset[str]:
    texts = []
    for message in messages:
        # A bare "no" is about whatever the agent had just done.
        corrected = message.evidence.context if message.evidence.correction else ""
        texts.append(f"{message.own_words} {corrected}")
    return content_terms(" ".join(texts))


def _is_borrowed(order_terms: frozenset[str], said_terms: frozenset[str], evidence: Sequence[Evidence]) -> bool:
    """Return whether one quote has two thirds of an order's terms, in words that the person did not say."""
    if not order_terms:
        return False
    for item in evidence:
        borrowed_terms = order_terms & (content_terms(item.quote) - said_terms)
        if 3 * len(borrowed_terms) >= 2 * len(order_terms):
            return True
    return False


def _trusted_texts(messages: Sequence[_TypedMessage], signals: Sequence[Signal], written: Sequence[str]) -> list[str]:
    """Return the texts from which an order may take a command, a path, an address or a number."""
    texts = list(written)
    for message in messages:
        if message.states_a_rule:  # What they paste is theirs when they make a rule of it.
            texts.append(message.evidence.quote)
        else:
            texts.append(message.own_words)
    # What the agent ran may fill in a command that they meant.
    for signal in signals:
        texts.append(signal.worked)
        texts += [item.package for item in signal.evidence]
        if signal.kind == "wrong-guess":
            texts.append(signal.subject)
        if signal.kind != "conclusion":
            texts += [item.context for item in signal.evidence]
    return texts
