"""Which of the things that redaction removes are worth an alarm.

Redaction takes out whatever may be a secret, since a mistake costs little. To tell a person to revoke one takes more.
"""

from typing import Literal, NamedTuple

from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import Removal, removals
from dreaming.text.secrets.randomness import is_hex, is_random
from dreaming.text.secrets.values import bare
from dreaming.text.secrets.words import cue, kind_of, listed, words_of

# A run that may be the random part of a key
_LONG_RUN = lazy_pattern(r"[A-Za-z0-9+/_-]{16,}")
# "sk-xxxx", "AKIA…EXAMPLE", "ghp_abcdef123456", "your_key"
_MADE_UP = lazy_pattern(
    r"(?i)x{4}|0{6}|example|sample|dummy|fake|your|placeholder|change.?me|abcde|12345|abc123|\.\.\.|…"
)
# What is meant to be seen: "ssh-ed25519 AAAA…", "PUBLIC_KEY=", "publishableKey", "pk_live_…"
_PUBLIC = lazy_pattern(
    r"(?i)public|pub.?key|publishable|anon.?key|site.?key|ssh-(?:rsa|dss|ed25519)|ecdsa-sha2|\bpk[_.]|\bage1|fingerprint"
)
_FOR_TESTS = lazy_pattern(r"(?i)(?<![a-z])(?:tests?|dummy|fake|mock|sample|e\.g)(?![a-z])")
_LOCAL_HOST = lazy_pattern(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|host\.docker\.internal")
# The name that a value is assigned to, at the end of the text before it
_ASSIGNED_NAME = lazy_pattern(r"([\w.-]+)[\"'`*\]]* *(?:[:=>]|:=|=>)[ *]*$")

_NAME_REACH = 100  # Characters before a value in which its name is looked for.
# The checks of the rules that go by a value's looks, and not by its place.
_BY_LOOKS = ("random", "random_base64", "stray_password", "uuid", "grouped_code")


class Leak(NamedTuple):
    """A secret in a line."""

    kind: str  # Such as "token" or "private key".
    is_sure: bool  # It has a vendor's shape, or is a private key, or is random and stands where a secret does.


def worst_leak(line: str, following: str = "") -> Leak | None:
    """Return the surest leak in a line, if it has any. `following` is the next few lines, for a private key's body."""
    leaks = []
    for removal in removals(line):
        confidence = _confidence(removal, line, following)
        if confidence:
            leaks.append(Leak(removal.name.replace("-", " "), is_sure=confidence == "sure"))
    return max(leaks, key=lambda leak: leak.is_sure, default=None)


def _confidence(removal: Removal, line: str, following: str) -> Literal["sure", "doubtful", ""]:
    value = bare(line[removal.start : removal.end])
    before = line[max(0, removal.start - _NAME_REACH) : removal.start]
    if removal.name == "private-key":
        return "sure" if _has_a_random_run(f"{value}\n{following}") else ""
    if removal.is_personal or _MADE_UP.search(value):
        return ""
    is_public = _PUBLIC.search(f"{before} {value[:4]}")
    if removal.has_certain_shape:
        if not _has_a_random_run(value):
            return ""
        is_for_tests = "_test_" in value or value.startswith("eyJ")  # A JWT in a manual is likely to have expired.
        return "doubtful" if is_for_tests or is_public else "sure"
    if is_public:
        return ""
    if removal.check in _BY_LOOKS:
        is_spoken_of = cue("key").search(line.lower()) or cue("login").search(line.lower())
        return "doubtful" if is_spoken_of and not _is_a_default(value, line) else ""
    if not _has_a_random_run(value):
        return "" if _is_a_default(value, line) else "doubtful"
    name = _ASSIGNED_NAME.search(before)
    is_under_a_vague_name = name and kind_of(name[1]) == "doubtful" and not name[1].isupper()
    is_for_development = _LOCAL_HOST.search(line) or _FOR_TESTS.search(line)
    return "doubtful" if is_under_a_vague_name or is_for_development else "sure"


def _has_a_random_run(text: str) -> bool:
    return any(is_hex(run) or is_random(run) for run in _LONG_RUN.findall(text))


def _is_a_default(value: str, line: str) -> bool:
    """Return whether a password is one that a local setup comes with, such as "postgres" or "dev-secret"."""
    words = {word.rstrip("0123456789!") for word in words_of(value)}
    is_also_a_name = line.count(value) > 1  # As in shop:shop@db/shop.
    return bool(words & listed("defaults") or is_also_a_name or _LOCAL_HOST.search(line))
