"""What a lesson is about, in a form that code can look for in a command, an error or a message."""

import re
from typing import Literal

from msgspec import Struct

from dreaming.records.trigger_matching import compiled, fires

# The length of a value.
_MIN_LENGTH = 3
_MIN_COMMAND_LENGTH = 2  # As in "rm".
_MAX_LENGTH = 200

_UNRELATED_TEXTS = ("zqv xjk/wfb.qz 71", "Mmmmmmmm, ooo-ooo?")  # Whatever fires on both fires on anything.
_WORD_CHARACTER = re.compile(r"\w")  # "*.sql" has one, and "**/*" has none.


class Trigger(Struct, frozen=True):
    """A pattern that shows when a lesson applies: in a command, in a path, or in words."""

    kind: Literal["regex", "command_prefix", "path_glob", "phrase_set"]
    value: str | tuple[str, ...]  # Any one of several is enough.

    @property
    def values(self) -> tuple[str, ...]:
        """Its value or values, always as a tuple."""
        if isinstance(self.value, str):
            return (self.value,)
        return self.value

    def fires(self, text: str) -> bool:
        """Return whether any of its values matches the text."""
        return any(fires(self.kind, value, text) for value in self.values)

    def fault(self) -> str:
        """Return why it cannot be used, as words that follow "That trigger", or "" if it can."""
        min_length = _MIN_COMMAND_LENGTH if self.kind == "command_prefix" else _MIN_LENGTH
        has_bad_length = any(len(value.strip()) < min_length or len(value) > _MAX_LENGTH for value in self.values)
        if has_bad_length or not self.values:
            return f"needs values of {min_length} to {_MAX_LENGTH} characters"
        if self.kind == "regex" and any(compiled(value) is None for value in self.values):
            return "is not an RE2 pattern"
        if self._matches_everything():
            return "matches everything"
        return ""

    def _matches_everything(self) -> bool:
        if self.kind == "path_glob" and not all(_WORD_CHARACTER.search(value) for value in self.values):
            return True
        return all(self.fires(text) for text in _UNRELATED_TEXTS)
