"""Counting a model's tokens without its tokenizer."""

import math

_USUAL_BYTES_PER_TOKEN = 4
_FEWEST_BYTES_PER_TOKEN = 3


def estimate(data: bytes) -> int:
    """Return the likely number of tokens in UTF-8 text. It is about right for prose, and low for ids and code."""
    return math.ceil(len(data) / _USUAL_BYTES_PER_TOKEN)


def cautious(text: str) -> int:
    """Return a high estimate of the tokens in a text, for a context or a cap that must not be overrun.

    Each digit counts as a token, as in small models' tokenizers, because evidence is full of ids and dates.
    """
    data = text.encode(errors="replace")
    without_digits = data.translate(None, delete=b"0123456789")
    digits = len(data) - len(without_digits)
    return digits + math.ceil(len(without_digits) / _FEWEST_BYTES_PER_TOKEN)
