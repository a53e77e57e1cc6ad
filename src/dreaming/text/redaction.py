"""Removing secrets and personal data from text."""

import math
import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial

from msgspec import Struct

from dreaming.text import datafiles
from dreaming.text.prefilter import Prefilter

MARK = "[redacted"
_NEAR = 48
_MARGIN = 1000
_LONGEST_WHOLE = 200_000  # Characters.
_NOT_SECRET = re.compile(r"[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64}|.*[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-.*")
_REFERENCE = re.compile(r"\$[({A-Z_]|\$[a-z_]+$|[<{\[]|%[\w(]|\*+$|(?:os|process|env|self|config|settings|secrets)\.")
_CODE = re.compile(r"(?i:true|false|null|nil|none|str|string|int|bool)\W*|[A-Za-z_.]+\(.*")


class _Rule(Struct, frozen=True):
    name: str
    hint: str
    pattern: str
    near: str = ""
    check: str = ""


def _bare(match: re.Match[str]) -> str:
    return match["value"].strip("\\\"'`")


def _literal(match: re.Match[str]) -> bool:
    """A variable or a placeholder gives nothing away."""
    return not _REFERENCE.match(_bare(match))


def _no_word(match: re.Match[str]) -> bool:
    """In a sentence, a plain word after "the token is" is just the rest of the sentence."""
    quoted = match["value"][0] in "\\\"'"
    words = re.fullmatch(r"[A-Za-z][a-z']*(?:-[a-z]+)?|[A-Z_]+", _bare(match).rstrip(".,;:!?)"))
    return _literal(match) and (quoted or not words)


def _assigned(match: re.Match[str]) -> bool:
    name = match.string[match.start() : match.start("value")].lower()
    compound = match.string[match.start() - 1 : match.start()] in ("_", "-")
    is_prose = ":" in name and not (compound or "pass" in name or "key" in name or _no_word(match))
    return _literal(match) and not is_prose and not _CODE.fullmatch(_bare(match))


def _random(match: re.Match[str]) -> bool:
    value = match["value"]
    if _NOT_SECRET.fullmatch(value.rpartition("/")[2]) or _NOT_SECRET.fullmatch(value):
        return False
    # Names and paths are mostly whole words. Random text changes between cases and digits too often for that.
    in_words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|(?<![^\W_])[A-Z]{3,}(?![^\W_])|[-_/]", value)))
    entropy = -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
    return entropy >= 3 and in_words < 0.7 * len(value) and not re.fullmatch(r"[\d_/TZ-]+", value)


def _phone(match: re.Match[str]) -> bool:
    number = match.groupdict().get("value") or match[0]
    return 9 <= sum(character.isdigit() for character in number) <= 15


_CHECKS: dict[str, Callable[[re.Match[str]], bool]] = {
    "literal": _literal,
    "no_word": _no_word,
    "assigned": _assigned,
    "random": _random,
    "phone": _phone,
}


@cache
def _rules() -> tuple[_Rule, ...]:
    return datafiles.load("secrets.toml", dict[str, tuple[_Rule, ...]])["rule"]


def _replace(rule: _Rule, match: re.Match[str]) -> str:
    text, group = match.string, "value" if "value" in match.re.groupindex else 0
    start, end = match.span(group)
    around = f"{text[max(0, start - _NEAR) : start]} {text[end : end + _NEAR // 2]}"
    if (rule.near and not re.search(rule.near, around)) or (rule.check and not _CHECKS[rule.check](match)):
        return match[0]
    return f"{text[match.start() : start]}{MARK} {rule.name}]{text[end : match.end()]}"


@cache
def _sieve() -> Prefilter:
    return Prefilter(rule.hint for rule in _rules())


def redact(text: str) -> str:
    for position in _sieve().passing(text):
        rule = _rules()[position]
        text = re.sub(rule.pattern, partial(_replace, rule), text)
    return text


def excerpt(text: str, limit: int) -> str:
    """The start of a text, redacted before it is cut: half a secret matches no rule."""
    if len(text) <= limit and not (text and _sieve().passing(text)):
        return text
    window = limit + 2 * _MARGIN
    # Only the start of a long text is searched, but far enough past the cut to see all of a secret that spans it.
    while len(clean := redact(text[:window])) < limit + _MARGIN and window < len(text):
        window *= 4
    return shorten(clean, limit)


def ending(text: str, limit: int) -> str:
    """The end of a text, redacted before it is cut. Empty if the text is too long to redact whole."""
    if len(text) > _LONGEST_WHOLE:
        return ""
    return last_words(redact(text), limit)


def last_words(text: str, limit: int) -> str:
    """The end of text that is already redacted, from the start of a word where there is one."""
    if len(text) <= limit:
        return text
    kept = text[-limit:]
    space = re.search(r"\s+", kept[: limit // 4])
    return "…" + (kept[space.end() :] if space else kept)


def both_ends(text: str, limit: int) -> str:
    """The start and the end of text that is already redacted. People put their own words around what they paste."""
    if len(text) <= limit:
        return text
    end = last_words(text, limit // 3)
    return f"{shorten(text, limit - len(end) - 1)} {end}"


def shorten(text: str, limit: int) -> str:
    """Cut text that is already redacted, never inside a marker."""
    if len(text) <= limit:
        return text
    kept = text[: limit - 1]
    marker = text.rfind(MARK, 0, limit - 2 + len(MARK))
    return (kept[:marker] if marker >= 0 and "]" not in kept[marker:] else kept).rstrip() + "…"
