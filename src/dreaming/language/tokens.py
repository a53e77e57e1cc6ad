"""Counting tokens without a tokenizer."""


def estimate(data: bytes) -> int:
    """Four bytes of UTF-8 to a token: about right for prose, and low for ids and code."""
    return -(-len(data) // 4)
