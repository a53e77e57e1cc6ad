"""The code and the bold in a line of Markdown. Nothing else of Markdown is obeyed."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from dreaming.text.redaction import shorten

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_BOLD = "**"
_CUT = "…"  # A text that was shortened ends with it.
_MAX_PARSED = 20_000  # Characters.


class Span(NamedTuple):
    """A stretch of text in one style."""

    text: str
    is_code: bool = False
    is_bold: bool = False


def spans(text: str, limit: int = _MAX_PARSED) -> list[Span]:
    """Return a text's spans, with at most `limit` characters in all. A cut leaves no mark of Markdown open."""
    kept = []
    room = limit
    for span in _parse(shorten(text, _MAX_PARSED)):
        if len(span.text) > room:
            kept.append(span._replace(text=shorten(span.text, max(1, room))))
            break
        kept.append(span)
        room -= len(span.text)
    return kept


def plain(text: str) -> str:
    """Return a text without its marks for bold. Code keeps its backticks."""
    return "".join(f"`{span.text}`" if span.is_code else span.text for span in spans(text))


def _parse(text: str) -> list[Span]:
    if "`" not in text and _BOLD not in text:
        return [Span(text)]
    found = []
    is_bold = False
    for token in _parser().parseInline(_closed(text))[0].children or ():
        if token.type == "code_inline":
            found.append(Span(token.content, is_code=True, is_bold=is_bold))
        elif token.markup == _BOLD:
            is_bold = token.type == "strong_open"
        else:  # Other emphasis stays as it was typed, because "__init__" and "*.py" look the same.
            found.append(Span(token.content or token.markup, is_bold=is_bold))
    return [span for span in found if span.text]


def _closed(text: str) -> str:
    """Return a text that someone else has shortened, with the code or the bold that the cut left open closed."""
    if not text.endswith(_CUT):
        return text
    if text.count("`") % 2:
        text += "`"
    outside_code = "".join(text.split("`")[::2])
    if outside_code.count(_BOLD) % 2:
        text += _BOLD
    return text


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["backticks", "emphasis"])
