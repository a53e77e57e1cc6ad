"""What a lesson is about, in a form that code can look for in a command, an error or a message."""

import re
from typing import Literal

from msgspec import Struct

from dreaming.records.trigger_matching import compiled, fires

_SHORTEST, _LONGEST = 3, 200
_UNRELATED = ("zqv xjk/wfb.qz 71", "Mmmmmmmm, ooo-ooo?")  # Whatever fires on both fires on anything.


class Trigger(Struct, frozen=True):
    kind: Literal["regex", "command_prefix", "path_glob", "phrase_set"]
    value: str | tuple[str, ...]  # Any one of several is enough.

    @property
    def values(self) -> tuple[str, ...]:
        return (self.value,) if isinstance(self.value, str) else self.value

    def fault(self) -> str:
        """Why it cannot be used, or nothing."""
        shortest = 2 if self.kind == "command_prefix" else _SHORTEST
        if not self.values or not all(
            shortest <= len(value.strip()) and len(value) <= _LONGEST for value in self.values
        ):
            return f"needs values of {shortest} to {_LONGEST} characters"
        if self.kind == "regex" and any(compiled(value) is None for value in self.values):
            return "is not an RE2 pattern"
        bare = self.kind == "path_glob" and not all(re.search(r"\w", value) for value in self.values)
        return "matches everything" if bare or all(map(self.fires, _UNRELATED)) else ""

    def fires(self, text: str) -> bool:
        return any(fires(self.kind, value, text) for value in self.values)
