"""The circuit breaker. Its state is worked out from the trail each time, so it has no flag that could stick."""

from collections.abc import Sequence

from dreaming.records.auto_settings import AutoSettings
from dreaming.records.times import later, nights_between
from dreaming.records.trail import Anomaly, Breaker, Resumption


def unresolved(faults: Sequence[Anomaly], resumptions: Sequence[Resumption]) -> Sequence[Anomaly]:
    return faults[max((each.faults for each in resumptions), default=0) :]


def tripped(faults: Sequence[Anomaly], resumptions: Sequence[Resumption], rules: AutoSettings) -> Breaker:
    """The latest suspension that nobody has logged the end of, even if its time is up."""
    state, recent = Breaker(), list[Anomaly]()
    for fault in unresolved(faults, resumptions):
        if state.since and state.until <= fault.at[:10]:
            state, recent = Breaker(), []
        recent = [each for each in (*recent, fault) if nights_between(each.at, fault.at) < rules.breaker_nights]
        if state.since or len(recent) >= rules.breaker_faults:
            state = Breaker(state.since or fault.at, later(fault.at, days=rules.resume_nights)[:10])
    return state


def state(faults: Sequence[Anomaly], resumptions: Sequence[Resumption], rules: AutoSettings, now: str) -> Breaker:
    found = tripped(faults, resumptions, rules)
    return found if now[:10] < found.until else Breaker()
