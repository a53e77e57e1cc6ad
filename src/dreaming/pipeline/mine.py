"""The mine stage: from sessions to the signals that may hold a lesson."""

from msgspec import Struct

from dreaming.mining import evidence
from dreaming.mining.registry import mine_for_local_rules, mine_signals
from dreaming.mining.signals.repeat import repeats
from dreaming.pipeline import parsed_messages
from dreaming.pipeline.env import Env
from dreaming.pipeline.read import ProjectSessions
from dreaming.records.signals import Signal
from dreaming.settings import Settings


class Mined(Struct, frozen=True):
    """The evidence in one project's sessions."""

    signals: list[Signal]
    repeats: list[Signal]  # What was said in nearly the same words in several sessions.


def mine(env: Env, history: ProjectSessions, settings: Settings) -> Mined:
    """Return the evidence that the chosen model can use. Local rules use only a few kinds, which is quicker."""
    saved_messages = parsed_messages.load(env, history.project)
    if settings.model == "local":
        past = evidence.build_history(history.sessions)
        mined = Mined(mine_for_local_rules(past), repeats(past))
    else:
        mined = mine_for_a_model(history, settings)
    parsed_messages.save(env, history.project, mined.signals, saved_messages)
    return mined


def mine_for_a_model(history: ProjectSessions, settings: Settings) -> Mined:
    """Return every kind of evidence."""
    signals = mine_signals(history.sessions, windows=settings.episodes)
    return Mined(signals, [signal for signal in signals if signal.kind == "repeat"])
