"""Making any text safe to put into a Markdown file that an agent loads."""

import re

from dreaming.text.patterns import lazy_pattern

# An import such as "@docs/style.md", as group 1. A code span matches too, to hide what is in it.
CODE_OR_IMPORT = lazy_pattern(r"`[^`]*`|(?<!\S)(@\S*[\w/])")

# Where a backslash keeps a line from starting a block.
_BLOCK_START = lazy_pattern(
    r"^(?=[#>+<\[~-]|```|[*_](?![*_]?[^\s*_]))"  # Before "# a", "- a" or "* a", but not "**a**".
    r"|(?<=^\d)(?=[.)] )|(?<=^\d\d)(?=[.)] )"  # After the number of "1. a" or "12) a".
)


def inert(text: str) -> str:
    """Return the text in a form that cannot open or close a comment, or import a file."""
    text = CODE_OR_IMPORT.sub(_quote_import, text)
    return text.replace("<!--", "< !--").replace("-->", "-- >")


def _quote_import(match: re.Match[str]) -> str:
    if match[1]:
        return f"`{match[1]}`"
    return match[0]


def one_line(text: str) -> str:
    """Return the text as one inert line, which cannot start a heading, a list or another block."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    line = inert(squeeze(printable))
    return _BLOCK_START.sub(r"\\", line)


def squeeze(text: str) -> str:
    """Return the words of a text with single spaces between them."""
    return " ".join(text.split())


def without_brackets(title: str) -> str:
    """Return a title that cannot end the link that it is put in."""
    return title.replace("[", "(").replace("]", ")")


def without_surrogates(text: str) -> str:
    """Return the text with "?" for each lone surrogate, which JSON can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
