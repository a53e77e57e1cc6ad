"""Regular expressions that are compiled when they are first used.

A command imports a few hundred and uses a few dozen. To compile them all would take a fifth of a short run.
"""

import re
from typing import cast


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Return what `re.compile` would, for a module's constant. Call its own methods: `re.sub` does not take it."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern = source
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        """Fetch a method from the compiled pattern, and keep it, so that Python does not come here for it again."""
        method = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, method)
        return method
