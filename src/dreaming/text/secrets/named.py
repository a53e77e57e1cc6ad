"""Whether a value is a secret, given the name that stands before it."""

from dreaming.text.patterns import lazy_pattern
from dreaming.text.secrets.randomness import has_symbol, is_like_a_password, is_more_than_a_word, is_random
from dreaming.text.secrets.values import (
    FAR,
    FILE_NAME,
    MIN_RANDOM,
    UUID,
    Match,
    bare,
    could_be_secret,
    is_password_like,
    is_quoted,
    text_after,
    text_before,
)
from dreaming.text.secrets.words import kind_of, listed, words_of

_MIN_SECRET_WORD = 8  # A shorter word after "token:" is a setting.
_MIN_PHRASE = 3  # Words.

# "userInput", "API_KEY", "String"
_IDENTIFIER = lazy_pattern(r"[&*_@:]*[A-Za-z_]+[?!]?")
_END_OF_A_CLAUSE = lazy_pattern(r" *(?:[-—.,;\n()]|$)| (?:and|but|if|so|btw|now|for)\b")
_NUMBER = lazy_pattern(r"[-+~]?[\d_.,]+[kKmMs%]?")


def is_named_secret(match: Match) -> bool:
    """Return whether a named value is a secret. The less sure the name, the more the value must look like one."""
    name = match["name"]
    kind = kind_of(name)
    if not kind or not could_be_secret(match):
        return False
    value = bare(match["value"])
    if kind == "pin":
        return (value.isdigit() and len(value) >= 3) or is_like_a_password(value)
    if kind == "doubtful":
        return _is_key_like(name, value) or _is_key_in_the_environment(match, value)
    if " " in value and (_is_the_verb_pass(match) or not _is_passphrase(value)):
        is_a_message = _is_a_sentence(value) and (kind != "password" or value[0].isupper())
        return is_quoted(match) and not is_a_message and not _is_the_verb_pass(match)
    if _is_the_verb_pass(match):
        return is_like_a_password(value) and not value.lower().startswith(("test", "*")) and "/" not in value
    if _NUMBER.fullmatch(value):
        return len(value) >= (4 if kind == "password" else MIN_RANDOM)
    if is_like_a_password(value):
        return True
    if kind == "secret" and len(value) < _MIN_SECRET_WORD and name != "PASS":
        return False
    return is_quoted(match) or _is_plain_value(match, value)


def _is_the_verb_pass(match: Match) -> bool:
    """Return whether "pass:" may be that of "the tests pass:", or of a test runner's "--- PASS:"."""
    if match["name"].lower().rpartition("-")[2] != "pass" or match.groupdict().get("sign") != ":":
        return False
    line_so_far = match.string[max(0, match.start() - FAR) : match.start()].rpartition("\n")[2]
    return match["name"] == "PASS" or line_so_far.rstrip()[-1:].isalpha()


def _is_key_like(name: str, value: str) -> bool:
    """Return whether a value is a secret even under a name such as "key" or "session"."""
    if UUID.search(value):
        return words_of(name)[-1].endswith(("key", "auth")) and bool(UUID.fullmatch(value))
    if words_of(name)[-1] == "id" and len(value) < MIN_RANDOM:
        return False
    if len(value) < _MIN_SECRET_WORD or not is_like_a_password(value):
        return False
    has_digit = any(map(str.isdigit, value))
    return is_random(value) or (has_digit and (has_symbol(value) or name.isupper()))


def _is_key_in_the_environment(match: Match, value: str) -> bool:
    """Return whether it is a line such as SHOP_KEY=value, as a shell or a .env file has."""
    is_a_variable = match["name"].isupper() and match["name"].endswith("_KEY") and text_before(match, 1) == "="
    return is_a_variable and len(value) >= _MIN_SECRET_WORD


def _is_plain_value(match: Match, value: str) -> bool:
    """Return whether plain letters after a secret's name are its value, and neither a variable nor a sentence."""
    if not value.isascii() and not value.isalpha():
        return False
    sign = match.groupdict().get("sign") or ""
    goes_on = match["value"][len(value) :] + text_after(match, 2)
    is_in_code = goes_on.startswith((",", ")", "}")) or (goes_on.startswith(";") and text_before(match, 1) == " ")
    is_a_long_word = value.isalpha() and value.islower() and len(value) >= _MIN_SECRET_WORD
    is_a_variable = _IDENTIFIER.fullmatch(value) and (kind_of(value) or (is_in_code and not is_a_long_word))
    if is_a_variable and not match["name"].isupper():
        return False
    if sign == "=" and text_before(match, 1) == "=":
        return True
    if not sign:
        return value.lower() not in listed("grammar") and not _is_said_of_a_password(value)
    stands_by_itself = is_more_than_a_word(value) or (is_a_long_word and kind_of(match["name"]) == "password")
    is_in_a_sentence = goes_on.startswith(" ") and goes_on[1:2].isalpha() and not stands_by_itself
    return not is_in_a_sentence and value.isascii() and not _is_said_of_a_password(value)


def is_named_in_code(match: Match) -> bool:
    """Return whether a call's or a default's value is a secret. A list of fields has names there too."""
    value = bare(match["value"])
    is_a_variable = match["name"].rpartition(".")[2].isupper() and not value.isupper()
    return is_named_secret(match) and (is_a_variable or (is_like_a_password(value) and not kind_of(value)))


def is_named_loosely(match: Match) -> bool:
    """Return whether a word that only follows a secret's name is its value, and not the next word of a sentence."""
    name = match["name"]
    kind = kind_of(name)
    if kind not in ("password", "secret") or name == "PASS" or not could_be_secret(match):
        return False
    value = bare(match["value"])
    is_one_word = len(words_of(name)) == 1
    if is_like_a_password(value):
        if kind == "password" or not is_one_word:
            return "/" not in value or is_random(value)
        return len(value) >= _MIN_SECRET_WORD and is_random(value)
    is_quoted_text = match["value"][0] in "\"'" and not _is_a_sentence(value)
    if is_quoted_text and kind == "password":
        return True
    # A line of a file of settings, such as redis.conf or .netrc.
    line_so_far = text_before(match, FAR).rpartition("\n")[2].split()
    is_after_a_login = name == "password" and not {"login", "connect", "username"}.isdisjoint(line_so_far[-3:-2])
    is_a_directive = name in ("requirepass", "masterauth", "rootpw", "bindpw") or is_after_a_login
    return is_a_directive and len(value) >= _MIN_SECRET_WORD and not _is_said_of_a_password(value)


def _is_a_sentence(value: str) -> bool:
    return not listed("grammar").isdisjoint(value.lower().split())


def _is_passphrase(value: str) -> bool:
    """Return whether some words are a passphrase. A long one may have a few words that a sentence has."""
    words = value.lower().split()
    grammar_words = [word for word in words if word in listed("grammar")]
    if len(words) >= 12:
        return len(grammar_words) <= len(words) // 6
    if grammar_words or words[0] in listed("settings") or not value.isascii():
        return False
    if len(words) == 2:
        return is_like_a_password("".join(words)) and not is_like_a_password(words[0])
    return not _is_said_of_a_password(words[0]) or (len(words) > _MIN_PHRASE and not words[0].endswith("ed"))


def is_phrase(match: Match) -> bool:
    """Return whether a row of plain words is a passphrase."""
    return _is_passphrase(match["value"])


def is_named_phrase(match: Match) -> bool:
    """Return whether the words after a password's name are a passphrase, and not a sentence or a command."""
    name = match["name"]
    words = match["value"].split()
    if kind_of(name) != "password" and words_of(name)[-1] not in ("secret", "phrase") and name != "PASS":
        return False
    is_before_a_command = match.groupdict().get("sign") == "=" and is_like_a_password(words[0])
    if is_before_a_command or _is_the_verb_pass(match):
        return False
    return _is_passphrase(match["value"])


def _is_said_of_a_password(word: str) -> bool:
    word = word.lower()
    return word in listed("states") or word.endswith(("ed", "ing", "ly", "able"))


def is_told(match: Match) -> bool:
    """Return whether what follows "the password is" is the password, and not something said of it."""
    if not could_be_secret(match):
        return False
    value = bare(match["value"]).rstrip("?")
    kind = kind_of(match["name"])
    if value.isdigit():
        return kind in ("password", "pin") and len(value) >= 4
    if is_like_a_password(value):
        return True
    if kind == "pin" or kind_of(value):
        return False
    if is_more_than_a_word(value) and not _is_a_sentence(value.replace("-", " ")) and not value.isupper():
        return not text_before(match, 4).endswith(" to ") or kind == "password"
    if is_quoted(match):
        return kind == "password" or (match["value"][0] != "`" and not _is_a_sentence(value))
    ends_the_clause = bool(_END_OF_A_CLAUSE.match(match["value"][len(value) :] + text_after(match, 8)))
    is_of_grammar = value.lower() in listed("grammar") or _is_said_of_a_password(value.rstrip("!"))
    says_is = not text_before(match, 4).endswith((" to ", ": "))
    return kind == "password" and says_is and ends_the_clause and value.isascii() and not is_of_grammar


def is_beside_a_user(match: Match) -> bool:
    """Return whether what follows a user's name or address, after a slash or a colon, is their password."""
    value = bare(match["value"])
    is_spaced_after_an_address = "@" in match[0] and text_before(match, 2) == "/ "
    if is_spaced_after_an_address and "@" not in value and value.islower() and len(value) >= _MIN_SECRET_WORD:
        return could_be_secret(match)
    is_a_path_or_an_address = "/" in value or FILE_NAME.fullmatch(value)
    return is_password_like(match) and not is_a_path_or_an_address
