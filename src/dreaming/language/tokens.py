"""Counting tokens without a tokenizer."""


def estimate(data: bytes) -> int:
    """Four bytes of UTF-8 to a token: about right for prose, and low for ids and code."""
    return -(-len(data) // 4)


def cautious(text: str) -> int:
    """Three bytes to a token, for a context or a cap that must not be overrun."""
    return -(-len(text.encode(errors="replace")) // 3)
