"""What a lesson is about, in a form that code can look for in a command, an error or a message."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

_SHORTEST, _LONGEST = 3, 200
_UNRELATED = ("zqv xjk/wfb.qz 71", "Mmmmmmmm, ooo-ooo?")  # Whatever fires on both fires on anything.
_WORD = re.compile(r"""[^\s"'`(),;:<>=]+""")


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    """By RE2, whose time is linear whatever a model wrote. None if it is no pattern."""
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors = False, False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None


class Trigger(Struct, frozen=True):
    kind: Literal["regex", "command_prefix", "path_glob", "phrase_set"]
    value: str | tuple[str, ...]  # Any one of several is enough.

    @property
    def values(self) -> tuple[str, ...]:
        return (self.value,) if isinstance(self.value, str) else self.value

    def fault(self) -> str:
        """Why it cannot be used, or nothing."""
        shortest = 2 if self.kind == "command_prefix" else _SHORTEST
        if not self.values or not all(shortest <= len(value.strip()) <= _LONGEST for value in self.values):
            return f"needs values of {shortest} to {_LONGEST} characters"
        if self.kind == "regex" and any(_compiled(value) is None for value in self.values):
            return "is not an RE2 pattern"
        bare = self.kind == "path_glob" and not all(re.search(r"\w", value) for value in self.values)
        return "matches everything" if bare or all(map(self.fires, _UNRELATED)) else ""

    def fires(self, text: str) -> bool:
        return any(self._fires(value, text) for value in self.values)

    def _fires(self, value: str, text: str) -> bool:
        if self.kind == "regex":
            return (pattern := _compiled(value)) is not None and pattern.search(text) is not None
        if self.kind == "phrase_set":
            return " ".join(value.lower().split()) in " ".join(text.lower().split())
        if self.kind == "command_prefix":
            return bool(re.search(rf"(?<![\w-]){re.escape(' '.join(value.split()))}(?![\w-])", " ".join(text.split())))
        paths = (word.rstrip(".?!").split("/") for word in _WORD.findall(text))
        tails = ("/".join(parts[start:]) for parts in paths for start in range(len(parts)))
        glob = value.removeprefix("**/").removeprefix("./").rstrip("/")
        return any(fnmatchcase(tail, glob) or fnmatchcase(tail, f"{glob}/*") for tail in tails)
