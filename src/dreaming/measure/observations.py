"""What the sessions show for each detector: from an earlier scan where there is one, and otherwise from a new one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from dreaming.records.adherence import Occasion
from dreaming.records.checks import Check
from dreaming.records.events import Session
from dreaming.records.signals import Evidence
from dreaming.records.verdicts import BlockedCall, Detector, Observation

if TYPE_CHECKING:  # A run with nothing new needs no scan, and should not wait for what that imports.
    from dreaming.measure.scanning import Scan
    from dreaming.measure.timelines import Timelines


class SavedObservations(Struct, frozen=True):
    """What a scan found for one detector, as it is kept between runs."""

    watch: Detector
    guarded: bool
    sightings: list[Observation]  # Empty if the rule has never failed: then no count can lead to a change.
    occasions: list[Occasion] | None = None  # In place of sightings, of the detector's check. Likewise.


class Observations:
    """The observations of one project's sessions. The sessions are loaded only if a scan is needed."""

    def __init__(self, load_sessions: Callable[[], Sequence[Session]], saved: Sequence[SavedObservations] = ()) -> None:
        """Take a function that gives every session, and what an earlier scan of the same sessions found."""
        self._load_sessions = load_sessions
        # Both are by the detector, and by whether a guard is in place.
        self._saved = {(entry.watch, entry.guarded): entry.sightings for entry in saved if entry.occasions is None}
        self._saved_occasions = {entry.watch.check: entry.occasions for entry in saved if entry.occasions is not None}
        self._requested_occasions: dict[Check, list[Occasion]] = {}
        self._requested: dict[tuple[Detector, bool], list[Observation]] = {}

    def of(self, detector: Detector, *, guarded: bool = False) -> list[Observation]:
        """Return what each session shows for a detector. If it is `guarded`, a stopped call is no failure."""
        key = (detector, guarded)
        if key not in self._requested:
            if key in self._saved:
                self._requested[key] = self._saved[key]
            elif detector.check:
                self._requested[key] = self._by_session(self.occasions(detector.check))
            else:
                self._requested[key] = self._scan.observations(detector, guarded=guarded)
        return self._requested[key]

    def occasions(self, check: Check) -> list[Occasion]:
        """Return each time that a check's rule applied."""
        if check not in self._requested_occasions:
            found = self._saved_occasions.get(check)
            if found is None:
                from dreaming.measure.occasions import occasions

                found = occasions(check, self.timelines)
            self._requested_occasions[check] = found
        return self._requested_occasions[check]

    def blocked_by(self, checks: Sequence[Check], objections: Sequence[Evidence] = ()) -> tuple[BlockedCall, ...]:
        """Return all that a guard with these checks would have stopped, oldest first.

        `objections` are the messages in which a person asked for the rule again.
        """
        from dreaming.measure.guard_preview import blocked_calls

        return blocked_calls(checks, objections, self.timelines)

    def record(self) -> list[SavedObservations]:
        """Return what to save of all that has been asked for, so that the next run needs no scan."""
        saved = []
        for (detector, guarded), observations in self._requested.items():
            has_failed = any(observation.failures for observation in observations)
            saved.append(SavedObservations(detector, guarded, observations if has_failed else []))
        for check, occasions in self._requested_occasions.items():
            has_failed = any(occasion.breach for occasion in occasions)
            saved.append(
                SavedObservations(
                    Detector(check=check), guarded=False, sightings=[], occasions=occasions if has_failed else []
                )
            )
        return saved

    def _by_session(self, occasions: Sequence[Occasion]) -> list[Observation]:
        judged = defaultdict(list)
        for occasion in occasions:
            if occasion.result in ("kept", "broken"):
                judged[occasion.session].append(occasion)
        observations = []
        for session_id, in_session in judged.items():
            timeline = self.timelines.by_session[session_id]
            breaches = tuple(occasion.breach for occasion in in_session if occasion.breach)
            observation = Observation(
                session=session_id,
                family=timeline.session.fork_of or session_id,
                agent=timeline.session.agent,
                start=timeline.start,
                end=timeline.end,
                opportunities=len(in_session),
                failures=len(breaches),
                evidence=breaches,
                package=timeline.session.package,
            )
            observations.append(observation)
        return observations

    @cached_property
    def timelines(self) -> "Timelines":
        """What the agent did in each session."""
        from dreaming.measure.timelines import Timelines

        return Timelines(self._sessions)

    @cached_property
    def _sessions(self) -> Sequence[Session]:
        return self._load_sessions()

    @cached_property
    def _scan(self) -> "Scan":
        from dreaming.measure.scanning import Scan

        return Scan(self._sessions)
