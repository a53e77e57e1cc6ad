"""Whether a string with no name before it is a secret, by its looks and by the words around it."""

import re

from dreaming.text.patterns import lazy_pattern
from dreaming.text.secrets.randomness import has_both_cases, has_symbol, is_hex, is_like_a_password, is_random, is_word
from dreaming.text.secrets.values import (
    FAR,
    FILE_NAME,
    MIN_RANDOM,
    NEAR,
    NEAR_AFTER,
    UUID,
    Match,
    is_placeholder,
    text_after,
    text_before,
)
from dreaming.text.secrets.words import cue, words_of

# In characters.
_COMMIT_LENGTH = 40
_KEY_LENGTH = 32  # Of the most usual hexadecimal key. A shorter number is likely an id.
_MIN_STRONG_PASSWORD = 8
_MIN_SHORT_KEY = 12
_MIN_VARIETY = 6  # Different ones. Fewer are padding, or a key held down.

# "7KQ2-M9XD-44TB-ZP3A", as licences and recovery codes are
_GROUPED_CODE = lazy_pattern(
    r"(?=.*[0-9][A-Za-z])(?=.*[A-Za-z][0-9])(?:[A-Z0-9]{4,6}(?:-[A-Z0-9]{4,6}){2,}|[a-z0-9]{4}(?:-[a-z0-9]{4}){3,})"
)
# The prefixes of ids that agents and common services print, as in "toolu_01…"
_ID_PREFIX = lazy_pattern(
    r"(?:(?:srv)?toolu|msg|req|call|resp|rs|fc|chatcmpl|run|ses|prt|cus|price|prod|sub|pi|ch|evt|user|org|dpl|prj|PRR[CT]?|PR|IC?|sha\d+|GHSA)[_-]|[a-z]+_01[A-Za-z0-9]{22}$"
)
# "Winter2031", "Blue-Heron-42", "99bottles"
_WORDS_AND_NUMBER = lazy_pattern(
    r"[A-Za-z]{4,}(?:[-_][A-Za-z]{3,})*[-_]?[0-9]{2,}[A-Za-z]*|[A-Z][A-Za-z]{4,}[0-9]|[0-9]+[a-z]{6,}"
)
# "Shop#12", "render$1", "ann@ann2-Laptop"
_NUMBERED_NAME = lazy_pattern(r"[A-Za-z-]+[#$][0-9]{1,3}|[a-z0-9]+@[\w-]+")
# "s3cret", "hunt3r"
_DIGIT_FOR_A_LETTER = lazy_pattern(r"[A-Za-z]{2}[013457][a-zA-Z][a-z]|[A-Za-z][013457][a-z]{2}|[a-z]{2}[013][a-z]")
# Such as "a%20b", "@Ann2", "App#L12", "Shop@v2", "$arg1"
_ESCAPE_OR_MENTION = lazy_pattern(r"%(?:2[0-9A-F]|3[A-F]|5[B-D])|^@|#L[0-9]|@v[0-9]|^\$[A-Za-z]+[0-9]$")

# What stands before a value, in lower case.

_HASH_WORD = lazy_pattern(
    r"commit|\bsha|hash|digest|checksum|md5|etag|integrity|fingerprint|\bgit\b|\brev\b|revision|merge|cherry|trace|span"
    r"|container|image|\bh1:|\btx\b|address|gist"
)
_SHORT_HASH = lazy_pattern(r"[0-9a-f]+")
_LEADS_TO_A_COMMIT = lazy_pattern(r"\b(?:in|at|see|of|since) $")
_ID_NAME = lazy_pattern(r"(?:(?:\b|_)(?i:id|uuid|guid|cid|ulid|checkpoint)s?|[a-z]I[dD]s?)\W{1,6}$")
# Such as "https://…", "api.example.com/…", "POST /…", "/api/…"
_URL_SO_FAR = lazy_pattern(
    r"(?:://|\.(?:com|net|org|io|dev|app)/|(?i:get|post|put) /|(?<![\w/.])/(?:api|v\d|(?:web)?hooks?)/)\S*$"
)
_URL_THAT_GRANTS_ACCESS = lazy_pattern(r"hook|ping|token|key|secret|invite|reset|auth|trigger|/v\d/$")


def is_random_base64(match: Match) -> bool:
    """Return whether a run with slashes is one random string. A path has a word between two of them."""
    value = match["value"]
    if value.startswith("//") or UUID.search(value) or _ID_PREFIX.match(value) or value.lower() == value:
        return False
    for segment in value.split("/"):
        if len(segment) >= 4 and segment[1:].islower() and segment.isalpha() and is_word(segment):
            return False
    is_a_path = value.startswith(("/var/", "/tmp/", "/usr/"))
    return not is_a_path and is_random(value) and not _ID_NAME.search(text_before(match, NEAR))


def is_random_string(match: Match) -> bool:
    """Return whether the value is a long random string that is not plainly a hash, an id or part of a path."""
    value = match["value"]
    if len(value) < MIN_RANDOM or len(set(value)) < _MIN_VARIETY or UUID.search(value):
        return False
    random_parts = _random_parts(value)
    if not random_parts or _ID_NAME.search(text_before(match, NEAR)):
        return False
    if _ID_PREFIX.match(value):
        return "secret" in value or _is_spoken_of_as_a_key(match)
    url = _URL_SO_FAR.search(text_before(match, FAR))
    is_in_a_path = text_before(match, 1) in ("/", "\\") or text_after(match, 1) == "/"
    if is_in_a_path and not url:
        return False
    if FILE_NAME.fullmatch(value) and (not url or url[0] == "://"):  # A file's name, or a host's.
        return False
    if not all(map(is_hex, random_parts)):
        return True
    return _is_secret_hex(match, random_parts[0])


def _random_parts(value: str) -> list[str]:
    """Return the long random runs of a value, or the value itself if it is random as a whole."""
    parts = []
    for part in re.split(r"[-_.]", value):
        if len(part) >= MIN_RANDOM and is_random(part):
            parts.append(part)
    if parts:
        return parts
    if _GROUPED_CODE.fullmatch(value) or (has_both_cases(value) and is_random(value)):
        return [value]
    return []


def _is_spoken_of_as_a_key(match: Match) -> bool:
    around = f"{text_before(match, NEAR)} {text_after(match, NEAR_AFTER)}".lower()
    return bool(cue("key").search(around) or cue("password").search(around))


def _is_secret_hex(match: Match, digits: str) -> bool:
    """Return whether a hexadecimal number is a key. Hashes look the same, so only the words around it can tell."""
    before = text_before(match, NEAR).lower()
    url = _URL_SO_FAR.search(text_before(match, FAR).lower())
    if url:
        may_be_a_key = len(digits) == _KEY_LENGTH or _URL_THAT_GRANTS_ACCESS.search(url[0])
        return bool(may_be_a_key) and not _HASH_WORD.search(url[0])
    since_a_key_word = cue("key").split(before)[-1]  # The nearer word decides.
    if (
        _HASH_WORD.search(since_a_key_word) or text_after(match, 2) == "  "
    ):  # sha256sum puts two spaces before the file.
        return False
    may_be_a_commit = len(digits) == _COMMIT_LENGTH and digits == match["value"]
    if may_be_a_commit and _LEADS_TO_A_COMMIT.search(before):
        return False
    if may_be_a_commit or len(digits) < _KEY_LENGTH:
        return _is_spoken_of_as_a_key(match)
    return True


def is_secret_uuid(match: Match) -> bool:
    """Return whether a UUID is a key, as some services' are."""
    before = text_before(match, NEAR)
    url = _URL_SO_FAR.search(text_before(match, FAR).lower())
    if url:
        return "hook" in url[0] or "ping" in url[0]
    if _ID_NAME.search(before) or before.endswith(("/", "\\")):
        return False
    last_words = words_of(re.sub(r"\W+", " ", before))[-5:]
    return not {"key", "apikey", "token", "secret", "password"}.isdisjoint(last_words) and "session" not in last_words


def is_stray_password(match: Match) -> bool:
    """Return whether a word is a password. The further off any talk of a login is, the more it must look like one."""
    value = match["value"].strip("*").rstrip("?")
    if not is_like_a_password(value) or is_placeholder(value) or is_hex(value) or UUID.search(value):
        return False
    if _ESCAPE_OR_MENTION.search(value) or _ID_PREFIX.match(value) or _ID_NAME.search(text_before(match, NEAR)):
        return False
    is_mixed = has_both_cases(value) and len(value) >= _MIN_STRONG_PASSWORD
    if is_mixed and has_symbol(value.replace("+", "")) and not _NUMBERED_NAME.fullmatch(value):
        return True
    if is_mixed and len(value) >= _MIN_SHORT_KEY and value.isalnum() and is_random(value):
        return True

    is_made_up = has_symbol(value) or _WORDS_AND_NUMBER.fullmatch(value) or _DIGIT_FOR_A_LETTER.search(value)
    if not is_made_up and ("_" in value or not is_random(value)):
        return False
    near = f"{text_before(match, NEAR)} {text_after(match, NEAR_AFTER)}".lower()
    if _HASH_WORD.search(near) and _SHORT_HASH.fullmatch(value):
        return False
    if cue("login").search(near) or (is_mixed and "#" not in value and cue("account").search(near)):
        return True
    return is_mixed and bool(cue("password").search(text_before(match, FAR).lower()))


def is_grouped_code(match: Match) -> bool:
    """Return whether groups of four or five characters are a code, and not short words or a row of years."""
    groups = re.split(r"[\s,-]+", match["value"])
    ordinary = [group for group in groups if (group.isalpha() and is_word(group)) or group.startswith("202")]
    is_spoken_of = cue("code").search(text_before(match, NEAR).lower())
    return bool(is_spoken_of) and 2 * len(ordinary) < len(groups)
