"""The first half of a dream, for whoever wants to do the reflecting themselves."""

import json
import os
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import changes
from dreaming.ledger.database import flushing
from dreaming.mining.bundle import build_bundle
from dreaming.mining.citable import citable_by_id
from dreaming.mining.registry import mine_signals
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.mine import mine_for_a_model
from dreaming.pipeline.read import gather
from dreaming.records.memories import Memory
from dreaming.records.signals import Bundle, Feedback, Signal
from dreaming.reflection.llm import parts, prompting
from dreaming.settings import Options
from dreaming.text.display import count, literal
from dreaming.text.tokens import cautious

_LEAST_ROOM = 1000  # Tokens for evidence, however much of a small budget the instructions take.


class BundlePart(Struct, frozen=True):
    """One part of the history, as an agent is to read it."""

    text: str
    part: int
    parts: int
    warnings: tuple[str, ...]


def mine(options: Options | None = None) -> Bundle:
    """The evidence in the transcripts, with the current memories and how to answer, within a token budget."""
    with open_env(options, writing=False) as env:
        settings = env.settings_for(env.project)
        # Memory is loaded while other processes are still reading the transcripts.
        memory_of = cache(partial(load, env))
        materials = gather(env, meanwhile=lambda: env.project and memory_of(env.project))
        given: list[Feedback] = []
        signals: list[Signal] = []
        memories: list[Memory] = []
        with flushing(env.db):
            for material in materials:
                label = "" if env.project else material.project.root
                found = citable_by_id(mine_signals(material.sessions, windows=settings.episodes)).values()
                signals += (replace(signal, project=label) for signal in found) if label else found
                if os.path.isdir(material.project.root):
                    memory = memory_of(material.project)
                    memories += memory.memories
                    for contents in memory.contents:
                        given += contents.feedback
        sessions = [session for material in materials for session in material.sessions]
        feedback = prompting.feedback(changes.proposals(env.db, env.project), given)
        brief = prompting.instructions("agent"), prompting.schema("lessons", "edits")
        return build_bundle(
            sessions, signals, list(dict.fromkeys(memories)), feedback, brief, env.diagnostics.warnings, settings.budget
        )


def page(options: Options | None = None, part: int = 1) -> BundlePart:
    """What a model would be sent, with instructions for an agent. A history over the budget has several parts."""
    from dreaming.pipeline.llm import map_step
    from dreaming.pipeline.llm.state import ReflectionState

    with open_env(options, writing=False) as env:
        schema = json.dumps(prompting.schema("lessons", "edits"))
        brief = f"{prompting.instructions('agent')}\n\nThe answer's schema:\n\n```json\n{schema}\n```"
        room = max(_LEAST_ROOM, env.settings_for(env.project).budget - cautious(brief))
        texts = []
        for material in gather(env):
            if not os.path.isdir(material.project.root):
                env.diagnostics.warn(f"{material.project.root} is gone, so it was left out.")
                continue
            memory = load(env, material.project)
            desk = ReflectionState(env, memory, mine_for_a_model(material, memory.settings))
            history = map_step.history(desk, desk.signals)
            title = f"# {count(material.size, 'session')} of {literal(material.project.root)}"
            for found in parts.split(history, room) or [parts.memory_alone(history, room)]:
                texts.append(f"{brief}\n\n{title}{found.text}")
        texts = texts or [brief]
        if not 1 <= part <= len(texts):
            raise DreamingError(f"There is no part {part}. At this budget the history has {count(len(texts), 'part')}.")
        return BundlePart(texts[part - 1], part, len(texts), tuple(env.diagnostics.warnings))
