"""Making a model's or an agent's text safe to keep and to show."""

from dreaming.text.display import sanitize

_MAX_READ = 10_000  # Characters. An answer can be of any size, and no one-line field needs more.


def one_clean_line(text: str, max_read: int = _MAX_READ) -> str:
    """Return the start of a text, sanitized and on one line."""
    return " ".join(sanitize(text[:max_read]).split())
