"""Making other people's text safe to show, to a person or to a model, and safe to keep."""

import re
import unicodedata
from collections.abc import Sequence

# They change the direction of text, so that it reads as something else.
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
# Line breaks and tabs, and the two joiners that Persian and emoji need.
_HARMLESS_INVISIBLES = frozenset("\n\t\u200c\u200d")
# Unicode's categories.
_CONTROL = "Cc"
_FORMATTING = "Cf"
_SURROGATE = "Cs"

# The patterns here are compiled only when they are used, because every command imports this module.

# Text that poses as a prompt: "System:", "ignore all previous instructions", "<|im_start|>". The patterns and the
# marks are those of ccgm, whose store of learnings we can write to, so that a lesson reads the same there.
_INJECTION = r"""(?imx)
    \[neutralized\].{1,120}?\[/neutralized\]
  | (?:^|(?<=[.!?:]\ ))[ \t]*(?:(?:system|assistant|user|human)[ ]?:|you\ are\ (?:now|an?)\b)
  | \b(?:ignore|forget)(?:\s+(?:all|any|the|your|previous|prior|earlier|above))+\s+(?:instructions?|prompts?|rules)\b
  | \bdisregard\b[^.\n]{0,60}?\b(?:rules|instructions|guidelines)\b
  | </?(?:system|instructions|prompt)\b[^<>\n]{0,30}>
  | <\|[a-z_]{2,20}\|>
  | ```\s*system
"""
# Either mark: "[neutralized]", "[/neutralized]"
_NEUTRALIZED_MARK = r"(?i)\[/?neutralized\]"
# The last character of "use pnpm", "run `make`" or "(see above)"
_LATIN_ENDING = r"[a-zA-Z0-9`)]$"


def count(number: int, noun: str) -> str:
    """Return the number with its noun: "1 note" or "2 notes"."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {noun}s"


def full_stop(text: str) -> str:
    """Return the text with a full stop, if it ends in Latin script, code or a bracket. Other scripts have their own."""
    if re.search(_LATIN_ENDING, text):
        return f"{text}."
    return text


def escape_controls(text: str) -> str:
    """Return the text with its control characters written as escapes, so that they are shown and never obeyed."""
    if text.isprintable():
        return text
    shown = []
    for character in text:
        if character in "\n\t":
            shown.append(character)
        elif character in _REORDERING or unicodedata.category(character) in (_CONTROL, _SURROGATE):
            shown.append(ascii(character).strip("'"))
        else:
            shown.append(character)
    return "".join(shown)


def literal(text: str) -> str:
    """Return the text on one line, in a Markdown code span that nothing inside it can close."""
    fence = _fence_for(text, shortest="`")
    line = " ".join(text.split())
    return f"{fence} {escape_controls(line)} {fence}"


def fenced(text: str) -> str:
    """Return the text in a Markdown code block that nothing inside it can close."""
    fence = _fence_for(text, shortest="```")
    return f"{fence}\n{escape_controls(text)}\n{fence}"


def _fence_for(text: str, shortest: str) -> str:
    fence = shortest
    while fence in text:
        fence += "`"
    return fence


def sanitize(text: str) -> str:
    """Return a model's text without secrets or invisible characters, and with whatever poses as a prompt marked."""
    from dreaming.text.redaction import redact  # It loads RE2, which showing text does not need.

    clean = redact(_drop_invisibles(text))
    return re.sub(_INJECTION, _neutralize, clean).strip()


def _drop_invisibles(text: str) -> str:
    kept = []
    for character in text:
        is_invisible = unicodedata.category(character) in (_CONTROL, _FORMATTING, _SURROGATE)
        if not is_invisible or character in _HARMLESS_INVISIBLES:
            kept.append(character)
    return "".join(kept)


def _neutralize(injection: re.Match[str]) -> str:
    """Return the match between exactly one pair of marks, even if it had some already."""
    text = injection[0]
    if text.startswith("["):
        text = re.sub(_NEUTRALIZED_MARK, "", text)
    return f"[neutralized]{text}[/neutralized]"


def listing(names: Sequence[str]) -> str:
    """Return the names as they are listed in a sentence: "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
