"""Finding which of many patterns are worth running on a text, in one pass of RE2 over it.

RE2 has no lookaround, so a prefilter drops that from its patterns. That lets more text through, and never less.
"""

from collections.abc import Iterable

import re2

from dreaming.text.patterns import lazy_pattern

# Such as "(?!ing)", "(?<=the )"
_LOOKAROUND = lazy_pattern(r"\(\?<?[!=](?:[^()]|\([^()]*\))*\)")


class Prefilter:
    """Patterns that are matched together, in any letter case. It is made for short, nearly literal ones."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = re2.Set.SearchSet()
        for pattern in patterns:
            self._patterns.Add("(?im)" + _LOOKAROUND.sub("", pattern))
        self._patterns.Compile()

    def passing(self, text: str) -> list[int]:
        """Return the positions of the patterns that may match the text, in ascending order."""
        positions = self._patterns.Match(text.encode(errors="replace"))
        if not positions:
            return []
        return sorted(positions)


def is_exact(pattern: str) -> bool:
    """Return whether a prefilter keeps all of the pattern, so that passing it is as good as a match in any case."""
    return not _LOOKAROUND.search(pattern)
