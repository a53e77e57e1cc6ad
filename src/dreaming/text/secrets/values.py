"""What a rule has matched: its value, the text around it, and whether it is written out at all."""

import re

from dreaming.text.patterns import lazy_pattern
from dreaming.text.secrets.randomness import is_like_a_password, is_more_than_a_word, is_random
from dreaming.text.secrets.words import BLANK, kind_of, listed, words_of

Match = re.Match[str]

# In characters: how far from a value the words that speak of it may stand.
NEAR = 48
FAR = 200
NEAR_AFTER = 24

MIN_RANDOM = 16  # Characters of a string that is removed for its looks alone.

_QUOTES = "\\\"'`“”「」"
_CLOSERS = ".,;:)]}\"'`\\"

# Such as "$TOKEN", "$(cat key)", "<your key>", "%s", "****", "xxx", "sk-..." or "os.environ"
_VARIABLE_OR_PLACEHOLDER = lazy_pattern(
    r"""(?x)
    \\?\$[({] | \$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|[0-9])(?:$|[\s"'/:;,.)])
    | [<\[][\w\ .:|/-]*(?:[>\]]|$) | \{[{\w\ .]*(?:[}:(\["']|$)
    | \#\{ | \\\( | <% | %(?:[sdvq]$|\(|\w+%) | [*•xX._-]+$ | [\w-]{0,12}(?:\.\.\.|…|xxxx|XXXX|\*\*\*) | ![A-Za-z]+$
    | (?:os|process|env|self|this|config|settings|secrets|var|local|data|import|req|ctx)\.[A-Za-z_]
    """
)
# "E2E_USER_PASSWORD"
_CONSTANT = lazy_pattern(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+){2,}")
# Such as "get_token()", "user.password", "keys[0]", "Option<String>", "&str", "(req"
_EXPRESSION = lazy_pattern(
    r"[&*!(]*[A-Za-z_][\w]*(?:(?:\??\.|::|->)[A-Za-z_]+!?)*(?:[(\[<](?![^\W\d]*\d\w*\W*[!@#%^]).*|(?<=[a-z])[.:>][A-Za-z_]+)"
)
# Such as "/run/secrets/db", "./key.pem", "C:\keys", "https://vault/db", "keys/db.txt"
_PATH_OR_URL = lazy_pattern(
    r"(?:~|\.{1,2})?/[\w.@-]+(?:/[\w.@-]*)*|[A-Z]:\\.*|\w+://.*|arn:.*|[\w./-]+\.(?:json|ya?ml|txt|pem|key|env|md|[jt]sx?|py|go|rs)(?::\d+)*"
)
UUID = lazy_pattern(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# "report.3f9a1c2e.json"
FILE_NAME = lazy_pattern(r".*\.[a-z][a-z0-9]{0,4}")
# Such as 'login("ann", '
_USER_ARGUMENT = lazy_pattern(r"""(?i)^(?:login|auth|credentials?) ?=? ?\(["'][^"']+["'], ?["'][^"']+["']$""")
# What a browser's export says of each cookie
_COOKIE_FIELD = lazy_pattern(r"httponly|samesite|hostonly|expirationdate|\"domain\\*\"|cookie")


def length_without_closers(value: str) -> int:
    """Return the length of a value, less the end of the sentence or of the brackets that it stands in."""
    if value[0] in _QUOTES or value.endswith("-----"):
        return len(value)
    return len(value.rstrip(_CLOSERS)) or len(value)


def bare(value: str) -> str:
    """Return a value without its quotation marks, and without the punctuation after it."""
    return value[: length_without_closers(value)].strip(_QUOTES)


def is_placeholder(value: str) -> bool:
    """Return whether a bare value is a variable, or stands in for a secret, and so gives nothing away."""
    if not value or value.startswith(BLANK) or _VARIABLE_OR_PLACEHOLDER.match(value):
        return True
    words = words_of(value)
    if _CONSTANT.fullmatch(value) and not is_random(value) and not words[-1].isdigit():
        return True
    return "your" in words[:2] or listed("placeholders").issuperset(words)


def text_before(match: Match, distance: int) -> str:
    """Return so many characters before the value."""
    start = match.start("value")
    return match.string[max(0, start - distance) : start]


def text_after(match: Match, distance: int) -> str:
    """Return so many characters after the value."""
    end = match.end("value")
    return match.string[end : end + distance]


def is_quoted(match: Match) -> bool:
    """Return whether the value is in quotation marks."""
    return match["value"][0] in _QUOTES


def is_literal(match: Match) -> bool:
    """Return whether the value is written out. A variable or a placeholder gives nothing away."""
    return not is_placeholder(bare(match["value"]))


def could_be_secret(match: Match) -> bool:
    """Return whether the value is written out, and is no setting, path or piece of code."""
    value = bare(match["value"])
    if is_placeholder(value) or value.lower() in listed("settings") or not any(map(str.isalnum, value)):
        return False
    if value.startswith((", ", " ", ")", "{")):  # What follows a string that ends with the name, or an object.
        return False
    if _PATH_OR_URL.fullmatch(value) and not (len(value) >= MIN_RANDOM and "." not in value and is_random(value)):
        return False
    is_a_line_of_settings = text_before(match, 1) == "=" and match.groupdict().get("name", "").isupper()
    is_only_dotted = value.replace(".", "").isalpha() and not kind_of(value)
    if is_quoted(match) or (is_only_dotted and (is_a_line_of_settings or value.istitle())):
        return True
    return not _EXPRESSION.fullmatch(value)


def is_password_like(match: Match) -> bool:
    """Return whether the value looks like a password, for a place that often holds other things."""
    return could_be_secret(match) and is_like_a_password(bare(match["value"]))


def is_secret_argument(match: Match) -> bool:
    """Return whether a string that is passed to a function which logs in or signs is its password or key."""
    value = bare(match["value"])
    if not could_be_secret(match):
        return False
    follows_a_user = _USER_ARGUMENT.search(match[0]) and " " not in value
    is_a_chain_for_a_key = is_more_than_a_word(value) and ("secret" in value or "key" in value)
    return bool(follows_a_user) or is_a_chain_for_a_key or (is_like_a_password(value) and "." not in value)


def is_login_pair(match: Match) -> bool:
    """Return whether "user:value" has a password, and not a group, as `--user 1000:1000` has."""
    is_of_a_container = "docker" in text_before(match, FAR) and "curl" not in text_before(match, FAR)
    return is_literal(match) and (not is_of_a_container or is_like_a_password(match["value"]))


def has_a_literal_cookie(match: Match) -> bool:
    """Return whether any cookie of a list has its value written out."""
    for cookie in match["value"].split(";"):
        _, _, value = cookie.partition("=")
        if not is_placeholder(bare(value)):
            return True
    return False


def is_exported_cookie(match: Match) -> bool:
    """Return whether the value stands among the fields that a browser exports with a cookie."""
    around = text_before(match, 2 * FAR) + text_after(match, FAR)
    return is_literal(match) and bool(_COOKIE_FIELD.search(around.lower()))
