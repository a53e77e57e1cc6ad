"""Counting tokens without a tokenizer."""


def estimate(data: bytes) -> int:
    """Four bytes of UTF-8 to a token: about right for prose, and low for ids and code."""
    return -(-len(data) // 4)


def cautious(text: str) -> int:
    """For a context or a cap that must not be overrun: three bytes to a token, and one to each digit, as small
    models' tokenizers have it. Evidence is full of ids and dates."""
    data = text.encode(errors="replace")
    rest = len(data.translate(None, b"0123456789"))
    return len(data) - rest - (-rest // 3)
