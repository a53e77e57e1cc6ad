"""The [[links]] between notes, and the names that they use."""

import re

# Either code or a link, as in "[[deploys]]" or "[[vault:deploys|how]]". Code is matched only so that it is passed over.
_LINK = re.compile(r"```.*?```|`[^`\n]*`|\[\[(?:[\w-]+:(?=\S))?([^][|#\n]++)[^][\n]*\]\]", re.DOTALL)
# What joins the words of a name, as in "use-pnpm", "use_pnpm" or "use pnpm".
_JOINER = re.compile(r"[-_ ]")
# The same, and any run of them or of other white space, as in "use -- pnpm".
_JOINERS = re.compile(r"[-_\s]+")
# The type at the start of a note's file name, as in "feedback_use_pnpm.md".
_TYPE_PREFIX = re.compile(r"^(?:feedback|project|user|reference)[-_]")

_MIN_SLUG_WORD_LENGTH = 3


def linked_names(text: str) -> list[str]:
    """Return the name in each link of a text, outside code."""
    if "[[" not in text:  # This is much quicker than the pattern, and most memories have no link.
        return []
    return [name.strip() for name in _LINK.findall(text) if name.strip()]


def without_type(name: str) -> str:
    """Return a note's file name without the type in front: "use_pnpm.md" for "feedback_use_pnpm.md"."""
    return _TYPE_PREFIX.sub("", name)


def link_key(name: str) -> str:
    """Return the form in which links are compared. They ignore letter case, the extension, and how words are joined."""
    return _JOINER.sub("", name.strip().lower().removesuffix(".md"))


def slug_words(name: str) -> frozenset[str]:
    """Return the words of a slug in lower case, without the very short ones."""
    words = _JOINERS.split(name.lower())
    return frozenset(word for word in words if len(word) >= _MIN_SLUG_WORD_LENGTH)
