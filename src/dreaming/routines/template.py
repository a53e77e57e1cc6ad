"""One text for many typings of a prompt: the person's own words, with the parts that vary as arguments."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec import Struct

from dreaming.records.routines import ARGUMENTS
from dreaming.routines.retyped import TOKEN, phrases_in
from dreaming.text.redaction import MARK, shorten
from dreaming.text.terms import overlap

_MAX_TYPINGS = 20  # The latest so many are compared.
_FIXED_SHARE = 0.6  # Of the typings, that must have a word for it to be part of the routine.
_NAME_SHARE = 0.8  # The same for a number or a path, which would otherwise send every later run to the same place.
_MIN_FIXED_WORDS = 2  # Between two parts that vary. Fewer have matched by chance.
_EXAMPLE_LENGTH = 30
_SENTENCE_ENDS = ".!?\u3002\n"


class Template(Struct, frozen=True):
    """A prompt as a skill's text."""

    text: str
    fixed_words: str  # The text without its arguments.
    examples: tuple[str, ...]  # What stood in the place of each argument, one time.


def template_of(typings: Sequence[str]) -> Template:
    """Return the most typical of these typings, oldest first, with an argument in each place where they differ."""
    typings = [typing.replace("\\\n", "\n") for typing in typings[-_MAX_TYPINGS:]]  # A backslash only starts a line.
    typical = _most_typical(typings)
    tokens = list(TOKEN.finditer(typical))
    alignments = [_Alignment(tokens, typing) for typing in typings]

    pieces: list[str] = []  # The fixed texts, with the varying texts between them.
    position = 0
    fixed_text = ""
    for span in _varying_spans(tokens, alignments):
        start = tokens[span.start].start()
        end = tokens[span.stop - 1].end()
        fixed_text += typical[position:start]
        position = end
        if _is_argument(span, tokens, alignments):
            pieces += [fixed_text, typical[start:end]]
            fixed_text = ""
        elif _is_whole_sentences(typical, start, end):
            fixed_text = fixed_text.rstrip(" ")  # Most typings do without them.
        else:
            fixed_text += typical[start:end]  # It is only another way to say the same.
    pieces.append(fixed_text + typical[position:])
    return _with_placeholders(pieces)


class _Alignment:
    """How one typing lines up with the tokens of the typical typing."""

    def __init__(self, tokens: Sequence[re.Match[str]], typing: str) -> None:
        self._words = [token.lower() for token in TOKEN.findall(typing)]
        self.positions: dict[int, int] = {}  # For each token that this typing has too, where.
        matcher = SequenceMatcher(None, [token[0].lower() for token in tokens], self._words, autojunk=False)
        for block in matcher.get_matching_blocks():
            for offset in range(block.size):
                self.positions[block.a + offset] = block.b + offset

    def in_place_of(self, span: range) -> tuple[str, ...]:
        """Return the words that this typing has where the typical typing has these tokens."""
        before = [place for index, place in self.positions.items() if index < span.start]
        after = [place for index, place in self.positions.items() if index >= span.stop]
        words = self._words[max(before, default=-1) + 1 : min(after, default=len(self._words))]
        return tuple(filter(_is_word, words))


def _most_typical(typings: Sequence[str]) -> str:
    """Return the typing that is most like the others. Of equals, take the latest."""

    def likeness(typing: str) -> float:
        return round(sum(overlap(phrases_in(typing), phrases_in(other)) for other in typings), 6)

    return max(reversed(typings), key=likeness)


def _varying_spans(tokens: Sequence[re.Match[str]], alignments: Sequence[_Alignment]) -> list[range]:
    """Return each run of tokens that too few typings have."""
    spans: list[range] = []
    for index, token in enumerate(tokens):
        share = len([other for other in alignments if index in other.positions]) / len(alignments)
        is_fixed = share >= (_NAME_SHARE if _is_a_name(token[0]) else _FIXED_SHARE)
        if (is_fixed and not token[0].startswith(MARK)) or not _is_word(token[0]):
            continue
        between = [other[0] for other in tokens[spans[-1].stop : index]] if spans else []
        is_near = len(list(filter(_is_word, between))) < _MIN_FIXED_WORDS
        if spans and is_near and not (_is_a_name(token[0]) and any(map(_is_word, between))):
            spans[-1] = range(spans[-1].start, index + 1)
        else:
            spans.append(range(index, index + 1))
    return spans


def _is_argument(span: range, tokens: Sequence[re.Match[str]], alignments: Sequence[_Alignment]) -> bool:
    """Return whether most typings fill this place, each in its own way. A secret must always be given anew."""
    words = [tokens[index][0] for index in span]
    if any(word.startswith(MARK) for word in words):
        return True
    fillings = Counter(alignment.in_place_of(span) for alignment in alignments)
    fillings.pop((), None)
    if 2 * fillings.total() <= len(alignments):
        return False
    if any(map(_is_a_name, words)):
        return len(fillings) > 1
    return 2 * len(fillings) > fillings.total() and len(fillings) > 2


def _is_whole_sentences(text: str, start: int, end: int) -> bool:
    before = text[:start].rstrip(" -*")
    after = text[end:].lstrip(" )`\"'")
    return before[-1:] in _SENTENCE_ENDS and after[:1] in _SENTENCE_ENDS


def _with_placeholders(pieces: Sequence[str]) -> Template:
    """Return the template for fixed and varying texts in turn. Places that had the same text are one argument."""
    fixed_texts = pieces[::2]
    values = list(dict.fromkeys(pieces[1::2]))
    text = fixed_texts[0]
    for value, following in zip(pieces[1::2], fixed_texts[1:], strict=True):
        text += ARGUMENTS if len(values) == 1 else f"<argument {values.index(value) + 1}>"
        text += following
    text = _without_leftovers(text)
    if len(values) > 1:
        text += f"\n\nThe arguments, in order: {ARGUMENTS}"
    examples = tuple(shorten(" ".join(value.split()), _EXAMPLE_LENGTH) for value in values)
    return Template(text, _without_leftovers(" ".join(fixed_texts)), examples)


def _without_leftovers(text: str) -> str:
    """Return a text without the full stops and bullets of the sentences that were taken out."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip() not in ("-", "*", ".", "-.")]
    return re.sub(r"(?<=[^.][.!?])\.(?!\S)", "", "\n".join(lines)).strip().removeprefix(". ")


def _is_word(token: str) -> bool:
    return any(character.isalnum() for character in token)


def _is_a_name(token: str) -> bool:
    return "/" in token or any(character.isdigit() for character in token)
