"""Only a person can make a rule: whether a text gives an order, and whether a person stands behind it."""

import re
from collections.abc import Sequence

from dreaming.records.signals import Signal
from dreaming.text.clauses import parse
from dreaming.text.compare import subsumes
from dreaming.text.literals import TALLY, exact_parts, is_in
from dreaming.text.prose import own_words
from dreaming.text.sentences import sentences
from dreaming.text.similarity import content_terms
from dreaming.text.vocabulary import has

_PHRASE_END = re.compile(r"(?<=[;:])\s+|,? (?:so|and then) | [—\u2013-] ")  # An order may hide after any of these.
_DECORATION = re.compile(r"\[/?neutralized\]|^[\s*_#>-]+|\*\*")
# "Test files live in …" starts like an order. Its own verb shows that it is none.
_SUBJECT = re.compile(
    r"(?i)(?!(?:use|run|do|don't|always|never)\b)(?:(?!(?:the|a|an|that|what|whatever|which|if|when|it) )\S+ ){1,3}"
    r"(?:is|are|was|were|has|have|does|lives?|fails?|takes?|requires?|exists?)\b"
)


def phrases(text: str) -> list[str]:
    """Return each part of the text that could be an order by itself."""
    found = []
    for sentence in sentences(text):
        for piece in _PHRASE_END.split(sentence):
            phrase = _DECORATION.sub("", piece).strip()
            if phrase:
                found.append(phrase)
    return found


def is_order(sentence: str) -> bool:
    return has("duty", sentence) or (parse(sentence).mood == "order" and not _SUBJECT.match(sentence))


def gives_order(text: str) -> bool:
    return any(map(is_order, phrases(text)))


def echoes(sentence: str, allowed: Sequence[str]) -> bool:
    """Whether it only puts one or two of these in other words."""
    near = [each for each in allowed if content_terms(each) & content_terms(sentence)]
    return sentence in allowed or any(subsumes(each, sentence) for each in (*near, ". ".join(near)))


def unbacked(order: str, about: str, signals: Sequence[Signal], written: Sequence[str] = ()) -> str:
    """Why the signals give no right to this order, if they do not.

    `about` is all that the lesson says. `written` is what memory says, which may fill in a name that the person meant.
    """
    evidence = [item for signal in signals for item in signal.evidence]
    typed = [(item, own) for item in evidence if item.typed and (own := own_words(item.quote)).strip()]
    if not typed:
        return "it gives an order, and cites nothing that a person said in their own words"
    # A bare "no" is about whatever the agent had just done.
    said = content_terms(" ".join(f"{own} {item.context * item.correction}" for item, own in typed))
    wanted = content_terms(order)
    borrowed = any(3 * len(wanted & (content_terms(item.quote) - said)) >= 2 * len(wanted) > 0 for item in evidence)
    if not said & content_terms(about) or (
        borrowed and not any(_is_rule(own) and content_terms(own) & wanted for _, own in typed)
    ):
        return "it gives an order that the person's cited words are not about"
    # What they paste is theirs when they make a rule of it. What the agent ran may fill in a command that they meant.
    sources = [item.quote if _is_rule(own) else own for item, own in typed]
    sources += [item.context for signal in signals if signal.kind != "conclusion" for item in signal.evidence]
    sources += [*written, *(signal.worked for signal in signals)]
    sources += [signal.subject for signal in signals if signal.kind == "wrong-guess"]
    foreign = next((part for part in exact_parts(TALLY.sub(" ", order)) if not is_in(part, sources)), None)
    return f'it gives an order with "{foreign.text}", which only tool output or pasted text has' if foreign else ""


def _is_rule(own: str) -> bool:
    return has("lasting", own) or has("general", own) or has("manner", own)
