"""Whether the evidence has each thing in a text that must be exactly right."""

import re
from collections.abc import Sequence

from dreaming.records.signals import Signal
from dreaming.text.literals import TALLY, exact_parts, is_in
from dreaming.text.redaction import excerpt

_QUOTATION = re.compile(
    r"`[^`]*`|\"([^\"\n]+)\"|“([^”\n]+)”|«([^»\n]+)»|「([^」\n]+)」|(?<!\w)['\u2018](\S[^\n]*?)['\u2019](?!\w)"
)
_NAME = 2  # Words. So few in quotation marks name a thing, and quote nobody.


def _sources(signals: Sequence[Signal], also: Sequence[str]) -> list[str]:
    sources = list(also)
    for signal in signals:
        sources += [signal.subject, signal.worked, signal.cause]
        for item in signal.evidence:
            sources += [item.quote, item.context]
    return list(dict.fromkeys(sources))


def _letters(text: str) -> str:
    return "".join(re.findall(r"\w+", text.lower()))


def _invented_quotation(text: str, sources: Sequence[str]) -> str:
    for groups in _QUOTATION.findall(text):
        quoted = "".join(groups)
        is_a_name = quoted.isascii() and len(quoted.split()) <= _NAME
        pieces = [_letters(piece) for piece in re.split(r"…|\.{3}", quoted)]
        if not is_a_name and not any(all(piece in _letters(source) for piece in pieces) for source in sources):
            return quoted
    return ""


def ungrounded(text: str, signals: Sequence[Signal], also: Sequence[str] = ()) -> str:
    """Says which command, path, URL, number or quotation is neither in the signals nor in `also`. Empty if none."""
    quotes = [item for signal in signals for item in signal.evidence]
    sources = _sources(signals, also)
    # How often and when it was said are in the evidence without being in a quote.
    text = TALLY.sub(lambda match: " " if int(match[1]) <= len(quotes) else match[0], text)
    for day in {item.at[:10] for item in quotes if item.at}:
        text = text.replace(day, " ")
    for part in exact_parts(text):
        if not is_in(part, sources):
            return f'the {part.sort} "{excerpt(part.text, 120)}" is in none of its evidence'
    quoted = _invented_quotation(text, sources)
    return f'the quotation "{excerpt(quoted, 120)}" is in none of its evidence' if quoted else ""
