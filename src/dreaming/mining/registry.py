"""All the miners. A new kind of signal is one function, and one line here."""

from collections.abc import Callable, Sequence

from dreaming.mining.evidence import History, build_history
from dreaming.mining.signals.abandoned import abandoned_work
from dreaming.mining.signals.conclusion import conclusions
from dreaming.mining.signals.episodes import episodes
from dreaming.mining.signals.friction import friction
from dreaming.mining.signals.rediscovery import rediscoveries
from dreaming.mining.signals.repeat import repeats
from dreaming.mining.signals.struggle import struggles
from dreaming.mining.signals.turns import typed_turns
from dreaming.mining.signals.wrong_guess import wrong_guesses
from dreaming.records.events import Session
from dreaming.records.signals import Signal

MINERS: tuple[Callable[[History], list[Signal]], ...] = (
    repeats,
    typed_turns,
    wrong_guesses,
    struggles,
    conclusions,
    abandoned_work,
    rediscoveries,
    friction,
)


def mine_signals(sessions: Sequence[Session], *, windows: bool = False) -> list[Signal]:
    """Return every signal in one project's sessions. Episodes are added only with `windows`.

    Typed messages come by time, and each other kind strongest first.
    """
    past = build_history(sessions)
    signals = []
    for miner in MINERS:
        signals.extend(miner(past))
    if windows:
        signals.extend(episodes(sessions))
    return signals


def mine_for_local_rules(past: History) -> list[Signal]:
    """Return only the kinds of signal that tidying, and reflection without a model, use."""
    return [*typed_turns(past), *wrong_guesses(past), *friction(past)]
