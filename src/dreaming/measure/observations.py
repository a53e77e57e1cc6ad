"""What the sessions show for each detector: from an earlier scan where there is one, and otherwise from a new one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from dreaming.records.events import Session
from dreaming.records.signals import Evidence
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import BlockedCall, Detector, Observation

if TYPE_CHECKING:  # A run with nothing new needs no scan, and should not wait for what that imports.
    from dreaming.measure.scanning import Scan


class SavedObservations(Struct, frozen=True):
    """What a scan found for one detector, as it is kept between runs."""

    watch: Detector
    guarded: bool
    sightings: list[Observation]  # Empty if the rule has never failed: then no count can lead to a change.


class Observations:
    """The observations of one project's sessions. The sessions are loaded only if a scan is needed."""

    def __init__(self, load_sessions: Callable[[], Sequence[Session]], saved: Sequence[SavedObservations] = ()) -> None:
        """Take a function that gives every session, and what an earlier scan of the same sessions found."""
        self._load_sessions = load_sessions
        # Both are by the detector, and by whether a guard is in place.
        self._saved = {(entry.watch, entry.guarded): entry.sightings for entry in saved}
        self._requested: dict[tuple[Detector, bool], list[Observation]] = {}

    def of(self, detector: Detector, *, guarded: bool = False) -> list[Observation]:
        """Return what each session shows for a detector. If it is `guarded`, a stopped call is no failure."""
        key = (detector, guarded)
        if key not in self._requested:
            if key in self._saved:
                self._requested[key] = self._saved[key]
            else:
                self._requested[key] = self._scan.observations(detector, guarded=guarded)
        return self._requested[key]

    def blocked_by(self, trigger: Trigger, failures: Sequence[Evidence]) -> tuple[BlockedCall, ...]:
        """Return every past call that a guard with this trigger would have stopped. `failures` are its rule's."""
        return self._scan.blocked_by(trigger, failures)

    def record(self) -> list[SavedObservations]:
        """Return what to save of all that has been asked for, so that the next run needs no scan."""
        saved = []
        for (detector, guarded), observations in self._requested.items():
            has_failed = any(observation.failures for observation in observations)
            saved.append(SavedObservations(detector, guarded, observations if has_failed else []))
        return saved

    @cached_property
    def _scan(self) -> "Scan":
        from dreaming.measure.scanning import Scan

        return Scan(self._load_sessions())
