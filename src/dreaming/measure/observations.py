"""What the sessions show of each watch: from the record where there is one, and otherwise from a scan."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from dreaming.records.events import Session
from dreaming.records.signals import Evidence
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import BlockedCall, Detector, Observation

if TYPE_CHECKING:
    from dreaming.measure.scanning import Scan


class SavedObservations(Struct, frozen=True):
    watch: Detector
    guarded: bool
    sightings: list[Observation]  # Empty if it has never failed: then no count can lead to a change.


class Observations:
    def __init__(self, load: Callable[[], Sequence[Session]], kept: Sequence[SavedObservations] = ()) -> None:
        """`load` gives every session. `kept` is what an earlier scan of the same sessions found."""
        self._load = load
        self._kept = {(each.watch, each.guarded): each.sightings for each in kept}
        self._found: dict[tuple[Detector, bool], list[Observation]] = {}

    @cached_property
    def _whole(self) -> "Scan":
        from dreaming.measure.scanning import Scan

        return Scan(self._load())

    def _look(self, watch: Detector, guarded: bool) -> list[Observation]:
        kept = self._kept.get((watch, guarded))
        return self._whole.sightings(watch, guarded=guarded) if kept is None else kept

    def of(self, watch: Detector, *, guarded: bool = False) -> list[Observation]:
        if (watch, guarded) not in self._found:
            self._found[watch, guarded] = self._look(watch, guarded)
        return self._found[watch, guarded]

    def blocked_by(self, trigger: Trigger, objections: Sequence[Evidence]) -> tuple[BlockedCall, ...]:
        return self._whole.blocked_by(trigger, objections)

    def record(self) -> list[SavedObservations]:
        return [
            SavedObservations(*key, found * any(each.failures for each in found)) for key, found in self._found.items()
        ]
