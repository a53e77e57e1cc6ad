"""The first half of a dream, for whoever wants to do the reflecting themselves."""

import os

from msgspec.structs import replace

from dreaming.intake.gather import gather
from dreaming.ledger.database import flushing
from dreaming.mining.bundle import bundle
from dreaming.mining.signals import mine_signals
from dreaming.records.memories import Memory
from dreaming.records.signals import Bundle, Signal
from dreaming.settings import Options
from dreaming.workspace import open_workspace


def mine(options: Options | None = None) -> Bundle:
    """The evidence in the transcripts, with the current memories, within a token budget."""
    with open_workspace(options, writing=False) as space:
        budget = space.settings(space.project).budget
        materials = gather(space)
        signals: list[Signal] = []
        memories: list[Memory] = []
        with flushing(space.db):
            for material in materials:
                label = "" if space.project else material.project.root
                signals += (replace(signal, project=label) for signal in mine_signals(material.sessions))
                memories += space.context(material.project).memories if os.path.isdir(material.project.root) else ()
        sessions = [session for material in materials for session in material.sessions]
        return bundle(sessions, signals, list(dict.fromkeys(memories)), space.warnings, budget)
