"""What the sessions show of each watch: from the record where there is one, and otherwise from a scan."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from dreaming.records.effects import Blocked, Sighting, Watch
from dreaming.records.events import Session
from dreaming.records.signals import Evidence
from dreaming.records.triggers import Trigger

if TYPE_CHECKING:
    from dreaming.measure.scanning import Scan


class Sighted(Struct, frozen=True):
    watch: Watch
    guarded: bool
    sightings: list[Sighting]  # Empty if it has never failed: then no count can lead to a change.


class Sightings:
    def __init__(self, load: Callable[[], Sequence[Session]], kept: Sequence[Sighted] = ()) -> None:
        """`load` gives every session. `kept` is what an earlier scan of the same sessions found."""
        self._load = load
        self._kept = {(each.watch, each.guarded): each.sightings for each in kept}
        self._found: dict[tuple[Watch, bool], list[Sighting]] = {}

    @cached_property
    def _whole(self) -> "Scan":
        from dreaming.measure.scanning import Scan

        return Scan(self._load())

    def _look(self, watch: Watch, guarded: bool) -> list[Sighting]:
        kept = self._kept.get((watch, guarded))
        return self._whole.sightings(watch, guarded=guarded) if kept is None else kept

    def of(self, watch: Watch, *, guarded: bool = False) -> list[Sighting]:
        if (watch, guarded) not in self._found:
            self._found[watch, guarded] = self._look(watch, guarded)
        return self._found[watch, guarded]

    def blocked_by(self, trigger: Trigger, objections: Sequence[Evidence]) -> tuple[Blocked, ...]:
        return self._whole.blocked_by(trigger, objections)

    def record(self) -> list[Sighted]:
        return [Sighted(*key, found * any(each.failures for each in found)) for key, found in self._found.items()]
