"""What past sessions touched, to tell how many of them would have needed a section."""

import re
from collections.abc import Collection, Sequence

from msgspec import Struct

from dreaming.mining.evidence import calls_in, with_relative_paths
from dreaming.records.events import Session


class Footprints(Struct, frozen=True):
    """For each session that made any call, the paths and commands of its calls as one text."""

    texts: tuple[str, ...]
    sessions: int  # How many sessions were read, those with no call included.

    def touching(self, names: Collection[str]) -> int:
        """Return how many sessions worked on any of these paths or globs, or ran any of these commands."""
        if not names:
            return 0
        pattern = re.compile("|".join(map(_pattern_for, names)))
        return len([text for text in self.texts if pattern.search(text)])


def footprints_of(sessions: Sequence[Session]) -> Footprints:
    """Return the footprints of these sessions."""
    texts = []
    for session in sessions:
        targets = {call.target for call in calls_in(session)}
        if targets:
            relative = [with_relative_paths(target, session) for target in sorted(targets)]
            texts.append("\n".join([session.package, *relative]))
    return Footprints(tuple(texts), len(sessions))


def _pattern_for(name: str) -> str:
    """Return a pattern for a command or a path. Of a glob, only the longest plain part is looked for."""
    longest_part = max(re.split(r"\*+/?|\{[^{}]*\}|\?", name), key=len)
    return re.escape(longest_part.rstrip("/")) + r"(?![\w-])"
