"""Finding which of many patterns are worth running on a text, in one pass over it."""

import re
from collections.abc import Iterable

import re2

_LOOKAROUND = re.compile(r"\(\?<?[!=](?:[^()]|\([^()]*\))*\)")


def is_exact(pattern: str) -> bool:
    """RE2 has no lookaround. A sieve drops it, which lets more text through and never less."""
    return not _LOOKAROUND.search(pattern)


class Prefilter:
    """Matches in any case. Short, literal patterns are best run together; long ones by the words that they need."""

    def __init__(self, patterns: Iterable[str], *, long: bool = False) -> None:
        self._patterns = re2.Filter() if long else re2.Set.SearchSet()
        for pattern in patterns:
            self._patterns.Add("(?im)" + _LOOKAROUND.sub("", pattern))
        self._patterns.Compile()

    def passing(self, text: str) -> list[int]:
        """The positions of the patterns, in order."""
        found = self._patterns.Match(text.encode(errors="replace"))
        return sorted(found) if found else []
