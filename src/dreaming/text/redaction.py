"""Removing secrets and personal data from text, and cutting text so that no part of a secret is left.

The rules are in `data/secrets.toml`. What one removes is replaced by a marker with its name: "[redacted token]".
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from dreaming.text.patterns import lazy_pattern
from dreaming.text.secrets.checks import CHECKS
from dreaming.text.secrets.rules import Rule, worth_trying
from dreaming.text.secrets.values import length_without_closers
from dreaming.text.secrets.words import BLANK

MARK = "[redacted"  # How every marker starts.

# In characters.
_CUT_MARGIN = 300  # How far past a cut secrets are looked for.
_MAX_REMEMBERED = 5000

_MARKER = lazy_pattern(r"\[redacted [a-z-]{1,20}\]")
_PERSONAL = ("email", "phone", "address", "card")  # The names of the rules for what is no secret.


class Removal(Struct, frozen=True):
    """A part of a text that redaction takes out."""

    start: int
    end: int
    name: str  # The word in its marker.
    has_certain_shape: bool  # It is a vendor's token or a private key.
    check: str  # The test that it passed, if its rule has one.

    @property
    def marker(self) -> str:
        """What takes its place."""
        return f"{MARK} {self.name}]"

    @property
    def is_personal(self) -> bool:
        """Whether it is personal data, and no secret."""
        return self.name in _PERSONAL


def redact(text: str) -> str:
    """Return the text with a marker in the place of each secret and each piece of personal data."""
    found = removals(text)
    if not found:
        return text
    pieces = []
    position = 0
    for removal in found:
        pieces.append(text[position : removal.start])
        pieces.append(removal.marker)
        position = removal.end
    pieces.append(text[position:])
    return "".join(pieces)


def warning_about(text: str) -> str:
    """Return a warning if words that a person typed for memory seem to hold a secret or personal data, or else ""."""
    found = removals(text)
    if not found:
        return ""
    what = "personal data" if all(removal.is_personal for removal in found) else "a secret"
    return (
        f"Your text seems to hold {what}. It is kept as you typed it, so an agent that loads it will see that. "
        "If you did not mean that, reword it, or undo the change."
    )


def removals(text: str) -> tuple[Removal, ...]:
    """Return what `redact` takes out of a text, in order. No two overlap."""
    if len(text) <= _MAX_REMEMBERED:
        return _remembered_removals(text)
    return _find_removals(text)


@lru_cache(maxsize=4096)
def _remembered_removals(text: str) -> tuple[Removal, ...]:
    """Half of a history's texts have come before: the same paths, commands and errors, and what forks copy."""
    return _find_removals(text)


def _find_removals(text: str) -> tuple[Removal, ...]:
    rules = worth_trying(text)
    if not rules:
        return ()
    # What is gone is blanked, so that no later rule takes it again, or takes a marker's word for a secret's name.
    if MARK in text:
        text = _MARKER.sub(lambda marker: BLANK * len(marker[0]), text)
    found: list[Removal] = []
    for rule in rules:
        new = list(_find(rule, text))
        if new:
            text = _blanked(text, new)
            found += new
    return tuple(_joined(found))


def _find(rule: Rule, text: str) -> Iterator[Removal]:
    """Yield what one rule removes."""
    pattern = rule.compiled
    group = pattern.groupindex.get("value", 0)
    match = pattern.search(text)
    while match:
        start, end = match.span(group)
        go_on_from = end
        if not rule.check or CHECKS[rule.check](match):
            end = start + length_without_closers(match[group])
            yield Removal(start, end, rule.name, rule.certain, rule.check)
        elif start > match.start():
            go_on_from = start  # A harmless value may hold a name and a secret of its own.
        match = pattern.search(text, go_on_from)


def _blanked(text: str, found: list[Removal]) -> str:
    pieces = []
    position = 0
    for removal in found:
        pieces.append(text[position : removal.start])
        pieces.append(BLANK * (removal.end - removal.start))
        position = removal.end
    pieces.append(text[position:])
    return "".join(pieces)


def _joined(found: list[Removal]) -> list[Removal]:
    """Return the removals in order, less each that lies inside another."""
    outermost: list[Removal] = []
    for removal in sorted(found, key=lambda removal: (removal.start, -removal.end)):
        if not outermost or removal.start >= outermost[-1].end:
            outermost.append(removal)
        elif removal.end > outermost[-1].end:
            outermost[-1] = replace(outermost[-1], end=removal.end)
    return outermost


# Cutting raw text. It is redacted before it is cut, because half a secret matches no rule.


def excerpt(text: str, limit: int) -> str:
    """Return the redacted start of a text, in at most `limit` characters."""
    if not text:
        return text
    if len(text) <= limit and not removals(text):
        return text
    # Only the start of a long text is searched, but far enough past the cut to see all of a secret that spans it.
    window = limit + 2 * _CUT_MARGIN
    clean = redact(text[:window])
    while len(clean) < limit + _CUT_MARGIN and window < len(text):
        window *= 4
        clean = redact(text[:window])
    return shorten(clean, limit)


def ending(text: str, limit: int) -> str:
    """Return the redacted end of a text, in `limit` characters and an ellipsis."""
    window = limit + 2 * _CUT_MARGIN
    if "PRIVATE KEY" in text:  # Only its first line says what it is, and that may be far back.
        window = len(text)
    clean = redact(text[-window:])
    while len(clean) < limit + _CUT_MARGIN and window < len(text):
        window *= 4
        clean = redact(text[-window:])
    return last_words(clean, limit)


# Cutting text that is already redacted


def shorten(text: str, limit: int) -> str:
    """Return the start of a redacted text, in at most `limit` characters. It is never cut inside a marker."""
    if len(text) <= limit:
        return text
    cut = limit - 1  # The ellipsis takes one character.
    kept = text[:cut]
    marker_start = text.rfind(MARK, 0, cut - 1 + len(MARK))  # The last one that starts before the cut.
    if marker_start >= 0 and "]" not in kept[marker_start:]:
        kept = kept[:marker_start]
    return kept.rstrip() + "…"


def last_words(text: str, limit: int) -> str:
    """Return the last `limit` characters of a redacted text, from the start of a word if one is near."""
    if len(text) <= limit:
        return text
    kept = text[-limit:]
    space = re.search(r"\s+", kept[: limit // 4])
    if space:
        kept = kept[space.end() :]
    return "…" + kept


def both_ends(text: str, limit: int) -> str:
    """Return the start and the end of a redacted text. People put their own words around what they paste."""
    if len(text) <= limit:
        return text
    end = last_words(text, limit // 3)
    start = shorten(text, limit - len(end) - 1)
    return f"{start} {end}"
