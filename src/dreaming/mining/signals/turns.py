"""`redirection` and `turn`: everything that people typed, one signal to a message."""

from dreaming.mining.evidence import CitableTurn, History
from dreaming.records.signals import Signal, SignalKind, short_id


def _as_signal(said: CitableTurn) -> Signal:
    kind: SignalKind = "redirection" if said.evidence.correction else "turn"
    return Signal(short_id(kind, "", said.evidence.mark, said.start), kind, (said.evidence,), 1)


def typed_turns(history: History) -> list[Signal]:
    """Oldest first."""
    return [_as_signal(said) for said in history.said]
