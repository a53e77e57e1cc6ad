"""The comments that stand by themselves in a Markdown file, such as a template's samples."""

from dreaming.text.patterns import lazy_pattern

# A comment from the start of a line to the end of one, with the blank lines after it. Our own markers are left out.
_BLOCK_COMMENT = lazy_pattern(r"(?ms)^<!--(?!\s*(?:dreaming:|pin\s*-->))(?:(?!-->|<!--).)*-->[ \t]*(?:(?:\r?\n)+|\Z)")


def without_comments(text: str) -> str:
    """Return a text less each comment that has its lines to itself."""
    return _BLOCK_COMMENT.sub("", text)
