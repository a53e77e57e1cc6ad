"""Making other people's text safe to show, to a person or to a model, and safe to keep."""

import re
import unicodedata

_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_JOINERS = frozenset("\u200c\u200d")  # Persian and emoji need them.

# ccgm's shapes and its markers, so that a lesson reads the same in its store.
_INJECTION = r"""(?imx)
    \[neutralized\].{1,120}?\[/neutralized\]
  | (?:^|(?<=[.!?:]\ ))[ \t]*(?:(?:system|assistant|user|human)[ ]?:|you\ are\ (?:now|an?)\b)
  | \b(?:ignore|forget)(?:\s+(?:all|any|the|your|previous|prior|earlier|above))+\s+(?:instructions?|prompts?|rules)\b
  | \bdisregard\b[^.\n]{0,60}?\b(?:rules|instructions|guidelines)\b
  | </?(?:system|instructions|prompt)\b[^<>\n]{0,30}>
  | <\|[a-z_]{2,20}\|>
  | ```\s*system
"""


def escape_controls(text: str) -> str:
    """Control characters are shown, never obeyed."""
    if text.isprintable():
        return text
    return "".join(
        ascii(each)[1:-1]
        if each not in "\n\t" and (each in _REORDERING or unicodedata.category(each) in ("Cc", "Cs"))
        else each
        for each in text
    )


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def full_stop(text: str) -> str:
    """Only after Latin script, code or a bracket: other scripts have their own."""
    return text + "." * bool(re.search(r"[a-zA-Z0-9`)]$", text))


def _fence(text: str, fence: str) -> str:
    while fence in text:
        fence += "`"
    return fence


def literal(text: str) -> str:
    """One line, in a code span that nothing inside it can close."""
    fence = _fence(text, "`")
    return f"{fence} {escape_controls(' '.join(text.split()))} {fence}"


def fenced(text: str) -> str:
    """The same for several lines."""
    fence = _fence(text, "```")
    return f"{fence}\n{escape_controls(text)}\n{fence}"


def _marked(match: re.Match[str]) -> str:
    inside = re.sub(r"(?i)\[/?neutralized\]", "", match[0]) if match[0].startswith("[") else match[0]
    return f"[neutralized]{inside}[/neutralized]"


def sanitize(text: str) -> str:
    """A model's text without secrets or invisible characters, and with whatever poses as a prompt marked."""
    from dreaming.text.redaction import redact  # It loads RE2, which showing text does not need.

    visible = "".join(
        each
        for each in text
        if each in "\n\t" or each in _JOINERS or unicodedata.category(each) not in ("Cc", "Cf", "Cs")
    )
    return re.sub(_INJECTION, _marked, redact(visible)).strip()
