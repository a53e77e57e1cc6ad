"""Telling a generated string, or a password that a person made up, from the names and numbers of ordinary work."""

from functools import lru_cache

from dreaming.text.patterns import lazy_pattern
from dreaming.text.secrets.words import usual_letter_pairs

_MAX_ORDINARY_SHARE = 0.55  # Of a random string's characters. Names have more in words, and chance gives fewer.
_LETTERS_FOR_AN_ODD_PAIR = 5  # A word may have one unusual pair of letters for so many, as "xmlhttp" has.
_MAX_ORDINARY_SHARE_OF_LETTERS = 0.38  # With no digit to go by, one rare word must not be enough.
_MANY_ODD_CHARACTERS = 12  # Outside words. Hardly any name has so many.
_MAX_ORDINARY_SHARE_OF_LONG = 0.7  # Of a string that has.
_MIN_PASSWORD = 6
_MIN_HEX = 16

# "refresh", "Token", "API", "2026"
_PIECE = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SEPARATORS = lazy_pattern(r"[^A-Za-z0-9!@#$%^&*]+")
# What stands between two separators of a name, and is too short to judge: "db", "v2", "x86", "20260302T0900Z"
_SHORT_OR_NUMBER = lazy_pattern(
    r"[A-Z]?[a-z0-9]{1,2}|[A-Z0-9]{1,3}|[a-z0-9]{3}|[a-z]{1,5}[0-9]{0,2}|[A-Z]{1,5}|[0-9TZ]+"
)
_HEX = lazy_pattern(r"(?:0x)?(?=[0-9]*+[a-fA-F])(?=[a-fA-F]*+[0-9])(?:[0-9a-f]+|[0-9A-F]+)")
# A symbol that people put in a password, and not in a name
_SYMBOL = lazy_pattern(r"[!@#$%^&*+?~]")
_LETTER = lazy_pattern(r"[^\W\d_]")
# "velvet-otter-canyon"
_CHAIN_OF_WORDS = lazy_pattern(r"[A-Za-z]{2,}(?:[-._][A-Za-z]{2,}){2,}")
_DIGIT = lazy_pattern(r"[0-9]")
# What has letters and digits, and is no password
_TECHNICAL_TERM = lazy_pattern(
    r"""(?x)
    (?i: (?:sha|md|aes|rsa|utf|base|u?int|float|argon|pbkdf|oauth|https?|ipv|tls|ssl|ed|hs|rs|es|x|arm|amd|win|python
        |rfc|iso|cve|i|l|a|k|v|h|ec|log|pkcs|fido|auth) -?[0-9]+ [a-z]{0,2} (?:[-_]\w+)* )  # sha256, argon2id, i18n
    | [0-9]+ (?: [A-Za-z]{1,5} | (?:-[a-z]+)+ )  # 128bit, 30-day
    | [A-Z]+ - [0-9]+ | [A-Z]{1,3} [0-9]+  # PROJ-123, TS2345
    | [a-z0-9_-]* (?: \#[0-9]+ | @[v^~]?[0-9]{1,2} | @[0-9a-f]{7,12} )  # shop#12, react@18, main@9fceb02
    | v?[0-9]+ (?:\.[0-9]+)+ [\w.+-]*  # v5.3.1
    | \#[0-9a-f]{6,8} | [0-9a-f]{7}  # A colour, or a short hash
    | [0-9TZ_+-]+
    """
)


def is_hex(value: str) -> bool:
    """Return whether a value is a long hexadecimal number."""
    return len(value) >= _MIN_HEX and bool(_HEX.fullmatch(value))


@lru_cache(maxsize=4096)
def is_random(value: str) -> bool:
    """Return whether too little of a value is words and numbers for it to be a name, a path or a time."""
    total = 0
    ordinary = 0
    for part in _SEPARATORS.split(value):
        total += len(part)
        ordinary += _ordinary_characters(part)
    if total - ordinary >= _MANY_ODD_CHARACTERS:
        return ordinary < _MAX_ORDINARY_SHARE_OF_LONG * total
    if not _DIGIT.search(value):
        return ordinary < _MAX_ORDINARY_SHARE_OF_LETTERS * total
    return ordinary < _MAX_ORDINARY_SHARE * total


def _ordinary_characters(part: str) -> int:
    """Return how many characters of a run of letters and digits are in words, or in numbers of a name."""
    if _SHORT_OR_NUMBER.fullmatch(part):
        return len(part)
    if is_hex(part):
        return 0
    count = 0
    for piece in _PIECE.findall(part):
        if piece.isdigit():
            count += len(piece) if len(piece) >= 4 else 0
        elif is_word(piece):
            count += len(piece)
    return count


def is_word(letters: str) -> bool:
    """Return whether three letters or more follow each other as those of a word do."""
    if len(letters) < 3:
        return False
    lower = letters.lower()
    usual = usual_letter_pairs()
    odd_pairs = 0
    for position in range(len(lower) - 1):
        if lower[position : position + 2] not in usual:
            odd_pairs += 1
    return odd_pairs <= len(lower) // _LETTERS_FOR_AN_ODD_PAIR


def has_symbol(value: str) -> bool:
    """Return whether a value has a symbol that names have not."""
    return bool(_SYMBOL.search(value))


def has_both_cases(value: str) -> bool:
    """Return whether a value has capitals and small letters."""
    return value not in (value.lower(), value.upper())


def is_more_than_a_word(value: str) -> bool:
    """Return whether one word has letters and digits, or is a chain of words. It may be a technical term."""
    if len(value) < _MIN_PASSWORD or " " in value:
        return False
    return bool(_CHAIN_OF_WORDS.fullmatch(value) or (_DIGIT.search(value) and _LETTER.search(value)))


def is_like_a_password(value: str) -> bool:
    """Return whether a value is one word that mixes letters with digits or symbols, or is random."""
    if len(value) < _MIN_PASSWORD or " " in value or not _LETTER.search(value) or _TECHNICAL_TERM.fullmatch(value):
        return False
    if _DIGIT.search(value) or has_symbol(value.strip("!?*@")):
        return True
    return len(value) >= 2 * _MIN_PASSWORD and is_random(value)
