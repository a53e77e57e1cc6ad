"""Naming a new memory, in a way that is safe for a file on any system."""

import unicodedata
from collections.abc import Callable, Iterable

from dreaming.records.changes import Change
from dreaming.text.patterns import lazy_pattern

_MAX_SLUG_LENGTH = 60
_WORDS_OF_A_TITLE = 9
_WORDS_OF_A_COPIED_NAME = 30  # As many as a slug has room for.

# A word of a slug, such as "pnpm" or "2026". A very long one counts as several.
_WORD = lazy_pattern(r"[a-z0-9]{1,24}")
# A name that no file can have on Windows, such as "con" or "lpt1".
_DEVICE = lazy_pattern(r"con|prn|aux|nul|com\d|lpt\d")


def slugify(text: str, max_words: int) -> str:
    """Return a text's first words as "use-pnpm", or "" for a script that has no Latin spelling."""
    decomposed = unicodedata.normalize("NFKD", text.replace("'", ""))
    ascii_text = decomposed.encode("ascii", "ignore").decode()
    words = _WORD.findall(ascii_text.lower())
    slug = "-".join(words[:max_words])[:_MAX_SLUG_LENGTH].rstrip("-")
    if _DEVICE.fullmatch(slug):
        return f"{slug}-note"
    return slug


def new_slug(change: Change, taken: Iterable[str], prefix: str = "") -> str:
    """Return a free slug for the memory that a change adds.

    A copy keeps its name, with no prefix, so that links to it hold.
    """
    slug = ""
    if change.copies and change.copies.name:
        slug = slugify(change.copies.link, _WORDS_OF_A_COPIED_NAME)
    if not slug:
        slug = prefix + (slugify(change.title, _WORDS_OF_A_TITLE) or change.id)
    taken_slugs = {name.lower() for name in taken}
    return free_name(slug, lambda name: name in taken_slugs)


def free_name(name: str, is_taken: Callable[[str], bool], separator: str = "-") -> str:
    """Return the first of "name", "name-2", "name-3" and so on that is not taken."""
    candidate = name
    number = 1
    while is_taken(candidate):
        number += 1
        candidate = f"{name}{separator}{number}"
    return candidate
