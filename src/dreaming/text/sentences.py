"""Sentences, and the titles that are made of them. Nothing here cuts inside code or changes the case of a name."""

import re

from dreaming.text.patterns import lazy_pattern
from dreaming.text.vocabulary import vocabulary

# "`npm test`". A pattern for boundaries matches code first, so that no boundary is found inside it.
_CODE = r"(?P<code>(?P<ticks>`+)[^\n]{1,500}?(?P=ticks))"
_SENTENCE_END = lazy_pattern(
    rf"{_CODE}"
    # The space after "Done.", but not after "e.g.", "vs.", "1." or "..."
    r"|(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b\d\.)(?<!\.\.\.)\s+"
    # The space in "(It failed.) Then"
    r"|(?<=[.!?][\"”)])\s+(?=[A-Z])"
    # A line break, or the place after a full-width stop
    r"|\n+|(?<=[\u3002\uff01\uff1f])"
)
# The line break before a list item, a row of a table or a paragraph
_BLOCK_END = lazy_pattern(r"\n\s*(?:[-*+|] |\d+\. |\n)")
# Where a reason or an aside begins: "; ", " (", ", because ", the comma in ", it is faster"
_PHRASE_END = lazy_pattern(rf"{_CODE}|; | — | - | \(|,? (?:because|so that|since|to avoid) |, (?=it |they )|\uff1b")

_LONG_TITLE = 70  # Characters, past which a title stops at the end of a phrase, if there is one.
_MIN_TITLE_WORDS = 3


def sentences(text: str) -> list[str]:
    """Return each sentence or line of a text, with its own punctuation."""
    return _split_outside_code(text, _SENTENCE_END)


def markdown_sentences(text: str) -> list[str]:
    """Return the sentences of Markdown prose, where only a blank line or a list item ends a line of thought."""
    all_sentences = []
    for block in _BLOCK_END.split(text):
        line = " ".join(block.split())
        all_sentences += sentences(line.lstrip("-*+ "))
    return all_sentences


def _split_outside_code(text: str, boundary: re.Pattern[str]) -> list[str]:
    parts = []
    start = 0
    for match in boundary.finditer(text):
        if match["code"] is None:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    parts.append(text[start:].strip())
    return [part for part in parts if part]


def rest_of_sentence(text: str, start: int, end: int) -> tuple[str, str]:
    """Return what comes before and after a span of the text, within the sentence that the span is in."""
    sentence_start = 0
    for boundary in _SENTENCE_END.finditer(text):
        if boundary["code"] is not None:
            continue
        if boundary.end() <= start:
            sentence_start = boundary.end()
        elif boundary.start() >= end:
            return text[sentence_start:start], text[end : boundary.start()]
    return text[sentence_start:start], text[end:]


def title_of(text: str) -> str:
    """Return a text's first sentence. A long one is cut where a reason or an aside begins, and nowhere else."""
    all_sentences = sentences(text)
    if not all_sentences:
        return ""
    title = all_sentences[0]
    if len(title) > _LONG_TITLE:
        first_phrase = _split_outside_code(title, _PHRASE_END)[0]
        if len(first_phrase.split()) >= _MIN_TITLE_WORDS:
            title = first_phrase
    return capitalized(title.rstrip(".\u3002"))


def capitalized(text: str) -> str:
    """Return the text as the start of a sentence. A name such as `npm` stays as it is."""
    first_word, _, _ = text.partition(" ")
    if not _is_ordinary_word(first_word):
        return text
    return text[:1].upper() + text[1:]


def uncapitalized(text: str) -> str:
    """Return the text as the rest of a sentence. A name stays as it is, and so does "I"."""
    first_word, _, _ = text.partition(" ")
    is_pronoun = first_word == "I" or first_word.startswith("I'")
    if is_pronoun or not _is_ordinary_word(first_word):
        return text
    return text[:1].lower() + text[1:]


def _is_ordinary_word(word: str) -> bool:
    """Return whether a word is surely no name, so that its first letter may change case."""
    has_inner_capital = word[1:] != word[1:].lower()
    bare_word, _, _ = word.lower().rstrip(",:").partition("'")
    if has_inner_capital or bare_word not in vocabulary().common:
        return False
    return bare_word not in vocabulary().programs(wordlike=False)
