"""The circuit breaker, which suspends unattended writing after several faults within a few nights.

Its state is worked out from the audit trail each time, so it has no flag that could stick.
"""

from collections.abc import Sequence

from dreaming.records.auto_settings import AutoSettings
from dreaming.records.times import later, nights_between
from dreaming.records.trail import Anomaly, Breaker, Resumption


def state(
    faults: Sequence[Anomaly],
    resumptions: Sequence[Resumption],
    rules: AutoSettings,
    now: str,
) -> Breaker:
    """Return the suspension that is in force now, or an empty `Breaker` if there is none."""
    suspension = tripped(faults, resumptions, rules)
    if _day(now) < suspension.until:
        return suspension
    return Breaker()


def tripped(
    faults: Sequence[Anomaly],
    resumptions: Sequence[Resumption],
    rules: AutoSettings,
) -> Breaker:
    """Return the latest suspension whose end is not logged, even if its time is up.

    The `Breaker` is empty if there is none.
    """
    suspension = Breaker()
    recent: list[Anomaly] = []
    for fault in unresolved(faults, resumptions):
        if suspension.since and suspension.until <= _day(fault.at):
            # It had run out before this fault, so the count starts again.
            suspension = Breaker()
            recent = []

        recent.append(fault)
        recent = [old for old in recent if nights_between(old.at, fault.at) < rules.breaker_nights]

        # A fault during a suspension puts off its end.
        if suspension.since or len(recent) >= rules.breaker_faults:
            suspension = Breaker(
                since=suspension.since or fault.at,
                until=_day(later(fault.at, days=rules.resume_nights)),
            )
    return suspension


def trip_times(faults: Sequence[Anomaly], resumptions: Sequence[Resumption], rules: AutoSettings) -> list[str]:
    """Return the time at which each suspension began, over the whole audit trail."""
    times = []
    for seen in range(1, len(faults) + 1):
        resumed_before = [resumption for resumption in resumptions if resumption.faults < seen]
        times.append(tripped(faults[:seen], resumed_before, rules).since)
    return [time for time in dict.fromkeys(times) if time]


def unresolved(faults: Sequence[Anomaly], resumptions: Sequence[Resumption]) -> Sequence[Anomaly]:
    """Return the faults that came after the last resumption."""
    resolved_count = max((resumption.faults for resumption in resumptions), default=0)
    return faults[resolved_count:]


def _day(time: str) -> str:
    return time[: len("YYYY-MM-DD")]
