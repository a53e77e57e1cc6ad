"""A report as a list of lines with roles, from which both its terminal form and its Markdown are made."""

from typing import Literal, NamedTuple


class Line(NamedTuple):
    """One line of a report's outline."""

    role: Literal["title", "heading", "text", "item", "detail", "command"]
    text: str
    untrusted: str = ""  # Follows the text. It comes from a transcript, a model or a file.
