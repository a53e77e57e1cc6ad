"""The `redirection` and `turn` signals: everything that people typed, one signal to a message.

A message that corrects the agent is a redirection, and any other is a turn.
"""

from dreaming.mining.evidence import CitableTurn, History
from dreaming.records.signals import Signal, SignalKind, short_id


def typed_turns(history: History) -> list[Signal]:
    """Return a signal for each message that a person typed, oldest first."""
    return [_as_signal(turn) for turn in history.said]


def _as_signal(turn: CitableTurn) -> Signal:
    kind: SignalKind = "redirection" if turn.evidence.correction else "turn"
    return Signal(
        id=short_id(kind, "", turn.evidence.mark, turn.start),
        kind=kind,
        evidence=(turn.evidence,),
        sessions=1,
    )
