"""The text of a descriptor, which says what belongs at a level of a tree. It has five sections, each under a key.

WHAT: The retail department.
STACK: python
CHILDREN:
- till/: The checkout
PLACE-HERE: rules true for all of retail
PLACE-ELSEWHERE: facts about one subfolder go down
"""

import unicodedata
from collections.abc import Mapping

from dreaming.text.patterns import lazy_pattern

KEYS = ("WHAT", "STACK", "CHILDREN", "PLACE-HERE", "PLACE-ELSEWHERE")
MAX_WORDS = 120

_NO_KEY = ""  # For whatever comes before the first section.
# The place before "WHAT:" at the start of a line. Its group is the key.
_SECTION_START = lazy_pattern(rf"(?m)^(?=({'|'.join(KEYS)}):)")
# A line under CHILDREN: "- till/: The checkout". Its group is the folder's name.
_CHILD_LINE = lazy_pattern(r"(?m)^- ([^:\n]+?)/(?::.*)?$")


def sections(descriptor: str | None) -> dict[str, str]:
    """Return the text of each section that is not empty, by its key. The text starts with the key."""
    pieces = _SECTION_START.split(descriptor or "")  # A text, and then a key and a text for each section.
    keys = [_NO_KEY, *pieces[1::2]]
    text_by_key = {}
    for key, piece in zip(keys, pieces[::2], strict=True):
        text = piece.strip()
        if text and text != f"{key}:":
            text_by_key[key] = text
    return text_by_key


def missing_keys(descriptor: str | None) -> list[str]:
    """Return the keys of the sections that a descriptor lacks."""
    present = sections(descriptor)
    return [key for key in KEYS if key not in present]


def child_lines(descriptor: str | None) -> dict[str, str]:
    """Return the lines under CHILDREN, by the name of each one's folder."""
    section = sections(descriptor).get("CHILDREN", "")
    return {line[1]: line[0] for line in _CHILD_LINE.finditer(section)}


def joined(text_by_key: Mapping[str, str]) -> str:
    """Return the descriptor that has these sections."""
    return "\n".join(text_by_key[key] for key in (_NO_KEY, *KEYS) if key in text_by_key)


def in_ascii(text: str) -> str:
    """Return a text in the only letters that a descriptor may have: "cafe" for "café"."""
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
