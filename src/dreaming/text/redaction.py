"""Removing secrets and personal data from text, and cutting text so that no part of a secret is left.

The rules are in `data/secrets.toml`. What one removes is replaced by a marker with its name: "[redacted token]".
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial

from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.patterns import lazy_pattern
from dreaming.text.prefilter import Prefilter

MARK = "[redacted"  # How every marker starts.

# In characters.
_NEAR_BEFORE = 48  # How far from a value a rule's key word may stand.
_NEAR_AFTER = 24
_CUT_MARGIN = 1000  # How far past a cut secrets are looked for.
_MAX_REDACTED_WHOLE = 200_000

_MIN_ENTROPY = 3  # Bits for each character of a random value.
_MAX_SHARE_IN_WORDS = 0.7  # Of the characters of a random value.
_MIN_PHONE_DIGITS = 9
_MAX_PHONE_DIGITS = 15

# A commit's hash, short or long, a SHA-256, or a text with a UUID in it
_HASH_OR_UUID = lazy_pattern(r"[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64}|.*[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-.*")
# The start of "$TOKEN", "<your key>", "%s", "****" or "os.environ"
_VARIABLE_OR_PLACEHOLDER = lazy_pattern(
    r"\$[({A-Z_]|\$[a-z_]+$|[<{\[]|%[\w(]|\*+$|(?:os|process|env|self|config|settings|secrets)\."
)
# Such as "None", "str", "get_token()"
_CODE = lazy_pattern(r"(?i:true|false|null|nil|none|str|string|int|bool)\W*|[A-Za-z_.]+\(.*")
# "invalid", "short-lived", "API_KEY"
_PLAIN_WORD = r"[A-Za-z][a-z']*(?:-[a-z]+)?|[A-Z_]+"
# The pieces of a name or a path: "Token", "refresh", "API", "/"
_WORD_OR_SEPARATOR = r"[A-Z]?[a-z]{3,}|(?<![^\W_])[A-Z]{3,}(?![^\W_])|[-_/]"
# "2026-03-02T090000Z"
_TIMESTAMP = r"[\d_/TZ-]+"


class _Rule(Struct, frozen=True):
    """A rule of secrets.toml, which says what each field is for."""

    name: str
    hint: str
    pattern: str
    near: str = ""
    check: str = ""


def redact(text: str) -> str:
    """Return the text with a marker in the place of each secret and each piece of personal data."""
    for position in _prefilter().passing(text):
        rule = _rules()[position]
        text = re.sub(rule.pattern, partial(_redact_match, rule), text)
    return text


@cache
def _rules() -> tuple[_Rule, ...]:
    return datafiles.load("secrets.toml", dict[str, tuple[_Rule, ...]])["rule"]


@cache
def _prefilter() -> Prefilter:
    return Prefilter(rule.hint for rule in _rules())


def _redact_match(rule: _Rule, match: re.Match[str]) -> str:
    """Return the match with a marker for its value, or unchanged if the rule's other conditions do not hold."""
    text = match.string
    if "value" in match.re.groupindex:
        start, end = match.span("value")
    else:
        start, end = match.span()

    if rule.near:
        before = text[max(0, start - _NEAR_BEFORE) : start]
        after = text[end : end + _NEAR_AFTER]
        if not re.search(rule.near, f"{before} {after}"):
            return match[0]
    if rule.check and not _CHECKS[rule.check](match):
        return match[0]
    return f"{text[match.start() : start]}{MARK} {rule.name}]{text[end : match.end()]}"


# The checks that a rule can name. Each returns whether the value is to be redacted.


def _unquoted_value(match: re.Match[str]) -> str:
    return match["value"].strip("\\\"'`")


def _is_literal(match: re.Match[str]) -> bool:
    """Return whether the value is written out. A variable or a placeholder gives nothing away."""
    return not _VARIABLE_OR_PLACEHOLDER.match(_unquoted_value(match))


def _is_no_plain_word(match: re.Match[str]) -> bool:
    """Return whether the value is more than the rest of a sentence, as a plain word after "the token is" would be."""
    if not _is_literal(match):
        return False
    is_quoted = match["value"][0] in "\\\"'"
    word = _unquoted_value(match).rstrip(".,;:!?)")
    return is_quoted or not re.fullmatch(_PLAIN_WORD, word)


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """Return whether a value after a name and "=" or ":" is a secret, and neither code nor prose."""
    if not _is_literal(match) or _CODE.fullmatch(_unquoted_value(match)):
        return False
    name = match.string[match.start() : match.start("value")].lower()
    if ":" not in name or "pass" in name or "key" in name:
        return True
    # A colon may be part of a sentence, as in "the token: it expires too early", but not after "access_token".
    ends_a_longer_name = match.string.endswith(("_", "-"), 0, match.start())
    return ends_a_longer_name or _is_no_plain_word(match)


def _is_random(match: re.Match[str]) -> bool:
    """Return whether the value looks like a generated key, and not like a hash, a name, a path or a time."""
    value = match["value"]
    _, _, last_segment = value.rpartition("/")
    if _HASH_OR_UUID.fullmatch(last_segment) or _HASH_OR_UUID.fullmatch(value):
        return False
    # Names and paths are mostly whole words. Random text changes between cases and digits too often for that.
    in_words = "".join(re.findall(_WORD_OR_SEPARATOR, value))
    if len(in_words) >= _MAX_SHARE_IN_WORDS * len(value):
        return False
    return _entropy(value) >= _MIN_ENTROPY and not re.fullmatch(_TIMESTAMP, value)


def _entropy(value: str) -> float:
    """Return the Shannon entropy of a text, in bits for each character."""
    shares = [count / len(value) for count in Counter(value).values()]
    return -sum(share * math.log2(share) for share in shares)


def _is_phone_number(match: re.Match[str]) -> bool:
    number = match.groupdict().get("value") or match[0]
    digits = [character for character in number if character.isdigit()]
    return _MIN_PHONE_DIGITS <= len(digits) <= _MAX_PHONE_DIGITS


_CHECKS: dict[str, Callable[[re.Match[str]], bool]] = {
    "literal": _is_literal,
    "no_word": _is_no_plain_word,
    "assigned": _is_assigned_secret,
    "random": _is_random,
    "phone": _is_phone_number,
}


# Cutting raw text. It is redacted before it is cut, because half a secret matches no rule.


def excerpt(text: str, limit: int) -> str:
    """Return the redacted start of a text, in at most `limit` characters."""
    if not text:
        return text
    if len(text) <= limit and not _prefilter().passing(text):
        return text
    # Only the start of a long text is searched, but far enough past the cut to see all of a secret that spans it.
    window = limit + 2 * _CUT_MARGIN
    clean = redact(text[:window])
    while len(clean) < limit + _CUT_MARGIN and window < len(text):
        window *= 4
        clean = redact(text[:window])
    return shorten(clean, limit)


def ending(text: str, limit: int) -> str:
    """Return the redacted end of a text, or "" if the text is too long to redact whole."""
    if len(text) > _MAX_REDACTED_WHOLE:
        return ""
    return last_words(redact(text), limit)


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
