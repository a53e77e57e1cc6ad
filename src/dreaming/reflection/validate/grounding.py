"""Whether the evidence has each thing in a text that must be exactly right."""

import re
from collections.abc import Sequence

from dreaming.records.signals import Evidence, Signal
from dreaming.text.literals import TALLY, exact_parts, is_in
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import excerpt
from dreaming.text.terms import composed

_MAX_WORDS_IN_A_NAME = 2  # So few in quotation marks name a thing, and quote nobody.
_MAX_SHOWN = 120  # Characters of what was not found.

# Words in any kind of quotation marks, such as “npm ate my lock file”, with one group for each kind.
# Code in backticks is matched with no group, so that quotation marks inside it are passed over.
_QUOTATION = lazy_pattern(
    r"`[^`]*`|\"([^\"\n]+)\"|“([^”\n]+)”|«([^»\n]+)»|「([^」\n]+)」|(?<!\w)['\u2018](\S[^\n]*?)['\u2019](?!\w)"
)
_ELLIPSIS = lazy_pattern(r"…|\.{3}")  # "…" or "..."
_WORD = lazy_pattern(r"\w+")  # "lock"


def why_ungrounded(text: str, signals: Sequence[Signal], other_sources: Sequence[str] = ()) -> str | None:
    """Return a reason that names a command, path, URL, number or quotation of the text that no source has.

    Return None if the signals and the other sources have them all.
    """
    evidence: list[Evidence] = []
    sources = list(other_sources)
    for signal in signals:
        evidence += signal.evidence
        sources += [signal.subject, signal.worked, signal.cause]
        for item in signal.evidence:
            sources += [item.quote, item.context, item.package]
    sources = list(dict.fromkeys(sources))

    text = _without_counts_and_days(text, evidence)
    for part in exact_parts(text):
        if not is_in(part, sources):
            return f'the {part.sort} "{excerpt(part.text, _MAX_SHOWN)}" is in none of its evidence'
    for quotation in _quotations_in(text):
        if not any(_has_quotation(source, quotation) for source in sources):
            return f'the quotation "{excerpt(quotation, _MAX_SHOWN)}" is in none of its evidence'
    return None


def _without_counts_and_days(text: str, evidence: Sequence[Evidence]) -> str:
    """Return the text less how often and when it was said, which the evidence shows without a quote saying it."""

    def blank_if_possible(tally: re.Match[str]) -> str:
        return " " if int(tally[1]) <= len(evidence) else tally[0]

    text = TALLY.sub(blank_if_possible, text)
    days = {item.at[:10] for item in evidence if item.at}
    for day in days:
        text = text.replace(day, " ")
    return text


def _quotations_in(text: str) -> list[str]:
    quotations = []
    for groups in _QUOTATION.findall(text):
        quoted = "".join(groups)
        is_a_name = quoted.isascii() and len(quoted.split()) <= _MAX_WORDS_IN_A_NAME
        if not is_a_name:
            quotations.append(quoted)
    return quotations


def _has_quotation(source: str, quotation: str) -> bool:
    """Return whether a source has the words of a quotation, in which an ellipsis may stand for more."""
    source_letters = _letters_of(source)
    return all(_letters_of(piece) in source_letters for piece in _ELLIPSIS.split(quotation))


def _letters_of(text: str) -> str:
    return "".join(_WORD.findall(composed(text).lower()))
