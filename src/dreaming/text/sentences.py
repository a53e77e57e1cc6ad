"""Sentences, and the titles that are made of them. Nothing here cuts inside code or changes the case of a name."""

import re

from dreaming.text.vocabulary import vocabulary

_CODE = r"(?P<code>(?P<ticks>`+)[^\n]{1,500}?(?P=ticks))"
_SENTENCE_END = re.compile(
    rf"{_CODE}|(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b\d\.)(?<!\.\.\.)\s+|(?<=[.!?][\"”)])\s+(?=[A-Z])"
    r"|\n+|(?<=[\u3002\uff01\uff1f])"
)
_BLOCK_END = re.compile(r"\n\s*(?:[-*+|] |\d+\. |\n)")  # Before a list item, a row of a table or a paragraph.
_PHRASE_END = re.compile(rf"{_CODE}|; | — | - | \(|,? (?:because|so that|since|to avoid) |, (?=it |they )|\uff1b")
_TITLE = 70  # Characters, past which a title stops at the end of a phrase, if there is one.
_FEWEST_WORDS = 3


def _split_outside_code(text: str, boundary: re.Pattern[str]) -> list[str]:
    parts = []
    start = 0
    for match in boundary.finditer(text):
        if match["code"] is None:
            parts.append(text[start : match.start()])
            start = match.end()
    parts.append(text[start:])
    return [part.strip() for part in parts if part.strip()]


def sentences(text: str) -> list[str]:
    """Each sentence or line of a text, with its own punctuation."""
    return _split_outside_code(text, _SENTENCE_END)


def markdown_sentences(text: str) -> list[str]:
    """Return the sentences of Markdown prose, where only a blank line or a list item ends a line of thought."""
    found = []
    for block in _BLOCK_END.split(text):
        found += sentences(" ".join(block.split()).lstrip("-*+ "))
    return found


def rest_of_sentence(text: str, start: int, end: int) -> tuple[str, str]:
    """Return what comes before and after a span of the text, within the sentence that the span is in."""
    first = 0
    for boundary in _SENTENCE_END.finditer(text):
        if boundary["code"] is not None:
            continue
        if boundary.end() <= start:
            first = boundary.end()
        elif boundary.start() >= end:
            return text[first:start], text[end : boundary.start()]
    return text[first:start], text[end:]


def is_ordinary_word(word: str) -> bool:
    """Whether it is surely no name, so that its first letter may change case."""
    plain = word.lower().rstrip(",:").partition("'")[0]
    is_program = plain in vocabulary().programs(wordlike=False)
    return plain in vocabulary().common and not is_program and word[1:] == word[1:].lower()


def capitalized(text: str) -> str:
    """The text as the start of a sentence. `npm` stays `npm`."""
    return text[:1].upper() + text[1:] if is_ordinary_word(text.partition(" ")[0]) else text


def uncapitalized(text: str) -> str:
    """The text as the rest of a sentence."""
    first = text.partition(" ")[0]
    is_pronoun = first.partition("'")[0] == "I"
    return text[:1].lower() + text[1:] if is_ordinary_word(first) and not is_pronoun else text


def title_of(text: str) -> str:
    """Its first sentence. A long one is cut where a reason or an aside begins, and nowhere else."""
    title = next(iter(sentences(text)), "")
    if len(title) > _TITLE:
        phrase = _split_outside_code(title, _PHRASE_END)[0]
        title = phrase if len(phrase.split()) >= _FEWEST_WORDS else title
    return capitalized(title.rstrip(".\u3002"))
