"""The lines of a Markdown file, each marked as prose or as code."""

from collections.abc import Container

from msgspec import Struct

from dreaming.stores.editing import markdown
from dreaming.text.patterns import lazy_pattern

# A line that opens or closes a code block: "```sh", "~~~"
_FENCE = lazy_pattern(r"\s*(?P<fence>```+|~~~+)\s*(?P<language>\w*)")
# The start of "## Tests"
_HEADING = lazy_pattern(r" {0,3}#{1,6}(?:\s|$)")


class Line(Struct, frozen=True):
    """One line of a memory's file."""

    number: int
    text: str  # As it is in the file, secrets included. Empty for the fence of a code block.
    language: str | None = None  # Of its code block, or "" if that names none. None outside code.

    @property
    def is_prose(self) -> bool:
        """Whether it is outside every code block."""
        return self.language is None

    @property
    def is_heading(self) -> bool:
        """Whether it is a heading such as "## Tests"."""
        return self.is_prose and bool(_HEADING.match(self.text))


def split_lines(text: str) -> list[Line]:
    """Return every line of a Markdown text, numbered from 1."""
    indented_code: Container[int] = ()  # Its lines, counted from 0.
    if "\n\n    " in text:  # This spares most files the parser.
        indented_code = markdown.parse(text).code

    lines = []
    open_fence = ""
    language = ""
    for number, line in enumerate(text.split("\n"), 1):
        mark = _FENCE.match(line)
        if mark and not open_fence:
            open_fence = mark["fence"]
            language = mark["language"].lower()
            lines.append(Line(number, "", language))
        elif mark and mark["fence"].startswith(open_fence) and not mark["language"]:
            open_fence = ""
            lines.append(Line(number, "", language=""))
        elif open_fence:
            lines.append(Line(number, line, language))
        elif number - 1 in indented_code:
            lines.append(Line(number, line, language=""))
        else:
            lines.append(Line(number, line))
    return lines
