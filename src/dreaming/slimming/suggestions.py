"""What is wanted for a section, by local rules or by a model, before it is given a place."""

from typing import Literal

from msgspec import Struct

from dreaming.stores.editing.sections import Section


class Suggestion(Struct, frozen=True, kw_only=True):
    """What to do with one section."""

    section: Section
    # "scope": load it only for some paths. "page": link to it. "condense": shorten it. "drop": remove it.
    action: Literal["scope", "page", "condense", "drop"]
    paths: tuple[str, ...] = ()  # For "scope": folders, files or globs.
    when: str = ""  # When to read the moved text, as in "before you deploy".
    text: str = ""  # What stays under the heading: the section's rules, or a model's shorter text.
    drops: tuple[str, ...] = ()  # Each fact that would go.
    reason: str = ""
    author: str = ""
