"""Finding, among many short texts, the few that have a certain word."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Generic, TypeVar

from dreaming.records import trigger_matching
from dreaming.records.triggers import Trigger

T = TypeVar("T")


class Haystack(Generic[T]):
    """Items with a text each. The texts are joined into one string, so that one search covers them all."""

    def __init__(self, texts_and_items: Iterable[tuple[str, T]]) -> None:
        self._items_by_text: defaultdict[str, list[T]] = defaultdict(list)
        for text, item in texts_and_items:
            self._items_by_text[text].append(item)
        self._texts = list(self._items_by_text)

        lines = [f"{text.lower()}\n" for text in self._texts]
        self._joined = "".join(lines)
        self._ends = list(accumulate(map(len, lines)))  # Where each text ends in the joined string.

    def candidates(self, trigger: Trigger) -> Iterator[tuple[str, list[T]]]:
        """Yield each text that has a word which the trigger needs, with the items that have that text."""
        return self.with_any({trigger_matching.needle(trigger.kind, value) for value in trigger.values})

    def with_any(self, needles: Iterable[str]) -> Iterator[tuple[str, list[T]]]:
        """Yield each text that has one of these words in any letter case, with the items that have that text."""
        positions: set[int] = set()
        for needle in needles:
            positions.update(self._positions_of_texts_with(needle.lower()))
        for position in sorted(positions):
            text = self._texts[position]
            yield text, self._items_by_text[text]

    def _positions_of_texts_with(self, needle: str) -> list[int]:
        positions = []
        offset = self._joined.find(needle)
        while 0 <= offset < len(self._joined):  # An empty needle is found everywhere, and at the very end too.
            position = bisect_right(self._ends, offset)
            positions.append(position)
            offset = self._joined.find(needle, self._ends[position])
        return positions
