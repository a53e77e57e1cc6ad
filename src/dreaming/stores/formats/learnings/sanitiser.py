"""Marking text that poses as a prompt, with the shapes and markers of ccgm's own sanitiser."""

import re

from dreaming.text.patterns import lazy_pattern

# What is marked already: "[neutralized]system:[/neutralized]".
_MARKED = r"\[neutralized\].*?\[/neutralized\]"
# A line that starts "System:", "Ignore all instructions" or "You are now", or a tag like "<system>".
_INJECTION = (
    r"^[ \t]*(?:(?:system|assistant|user)\s*:|ignore (?:(?:all|previous|prior)\s+)+(?:instructions|prompts)"
    r"|you are (?:now|an?)\b|disregard [^\n]* (?:rules|instructions|guidelines))"
    r"|<\s*(?:/\s*)?(?:system|instructions|prompt)\s*>|```\s*system"
)
# Either of those. Group 1 is set only for an injection that is not marked yet.
_MARKED_OR_INJECTION = lazy_pattern(f"{_MARKED}|({_INJECTION})", re.IGNORECASE | re.MULTILINE | re.DOTALL)
# A run of spaces and tabs.
_SPACES = lazy_pattern(r"[ \t]+")


def poses_as_a_prompt(text: str) -> bool:
    """Return whether a text has an injection that is not marked."""
    return any(_MARKED_OR_INJECTION.findall(text))


def sanitise(text: str) -> str:
    """Return the text with single spaces, and each injection marked. Marks are never nested."""
    marked = _MARKED_OR_INJECTION.sub(_mark, text)
    return _SPACES.sub(" ", marked).strip()


def _mark(match: re.Match[str]) -> str:
    if match[1]:
        return f"[neutralized]{match[1]}[/neutralized]"
    return match[0]
