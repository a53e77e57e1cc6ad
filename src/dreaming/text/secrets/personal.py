"""Whether what looks like personal data is."""

from dreaming.text.patterns import lazy_pattern
from dreaming.text.secrets.values import FAR, Match

_MIN_PHONE_DIGITS = 9
_MAX_PHONE_DIGITS = 15

# What leads up to user@host in "ssh -p 22 ", "scp app.tar " or "ssh://"
_REMOTE_LOGIN = lazy_pattern(
    r"(?<![\w-])(?:ssh|scp|sftp|rsync|mosh|ssh-copy-id) (?:-\S++ (?:[^\s-]\S*+ )?|[^\s./-]*+[./]\S*+ ){0,6}$|://(?:[^\s/]*:)?$"
)
# The middle of "pinia@4.0.1.patch"
_VERSION = lazy_pattern(r"@\d+\.\d+\.")


def is_mailbox(match: Match) -> bool:
    """Return whether user@host is an email address, and not where ssh or a URL logs in, or a package's version."""
    if _VERSION.search(match[0]):
        return False
    before = match.string[max(0, match.start() - FAR) : match.start()]
    is_a_remote_path = match.string.startswith((":/", ":~"), match.end())
    return not is_a_remote_path and not _REMOTE_LOGIN.search(before)


def is_card_number(match: Match) -> bool:
    """Return whether the digits pass Luhn's check, as those of a payment card do."""
    digits = [int(character) for character in match[0] if character.isdigit()]
    total = 0
    for place, digit in enumerate(reversed(digits)):
        weighted = digit * 2 if place % 2 else digit
        total += weighted // 10 + weighted % 10
    return total % 10 == 0


def is_phone_number(match: Match) -> bool:
    """Return whether there are as many digits as a phone number has."""
    number = match.groupdict().get("value") or match[0]
    digits = [character for character in number if character.isdigit()]
    return _MIN_PHONE_DIGITS <= len(digits) <= _MAX_PHONE_DIGITS
