"""The first half of a dream, for whoever wants to do the reflecting themselves."""

import os
from functools import cache, partial
from typing import TYPE_CHECKING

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
from dreaming.pipeline.missing import without_swept
from dreaming.pipeline.read import gather
from dreaming.records.events import Session
from dreaming.records.memories import Memory
from dreaming.records.signals import Bundle, Feedback, Signal
from dreaming.reflection.llm import parts, prompting
from dreaming.settings import Options
from dreaming.text.display import count, literal
from dreaming.text.tokens import cautious

if TYPE_CHECKING:  # `mine --json` should not wait for what that imports.
    from dreaming.pipeline.llm.state import ReflectionState

_LEAST_ROOM = 1000  # Tokens for evidence, however much of a small budget the instructions take.


class BundlePart(Struct, frozen=True):
    """One part of the history, as an agent is to read it."""

    text: str
    part: int
    parts: int
    warnings: tuple[str, ...]


def mine(options: Options | None = None) -> Bundle:
    """Return the evidence in the transcripts, with the current memories and how to answer, within a token budget."""
    with open_env(options, writing=False) as env:
        settings = env.settings_for(env.project)
        memory_of = cache(partial(load, env))
        # One project's memory is loaded while other processes are still reading the transcripts.
        histories = gather(env, meanwhile=partial(memory_of, env.project) if env.project else None)
        sessions: list[Session] = []
        signals: list[Signal] = []
        memories: list[Memory] = []
        store_feedback: list[Feedback] = []
        with flushing(env.db):
            for history in histories:
                sessions += history.sessions
                for signal in citable_by_id(mine_signals(history.sessions, windows=settings.episodes)).values():
                    signals.append(signal if env.project else replace(signal, project=history.project.root))
                if os.path.isdir(history.project.root):
                    memory = memory_of(history.project)
                    memories += memory.memories
                    store_feedback += memory.feedback
        proposals = without_swept(env, changes.proposals(env.db, env.project), env.project)
        return build_bundle(
            sessions,
            signals,
            memories=list(dict.fromkeys(memories)),
            feedback=prompting.feedback(proposals, store_feedback),
            brief=(prompting.instructions("agent"), prompting.schema("lessons", "edits")),
            warnings=env.diagnostics.warnings,
            budget=settings.budget,
        )


def page(options: Options | None = None, part: int = 1) -> BundlePart:
    """Return what a model would be sent, with instructions for an agent. A long history has several parts.

    After the history come the parts for the curate step, if a store has any.
    """
    from dreaming.pipeline.llm import map_step
    from dreaming.pipeline.llm.state import ReflectionState

    with open_env(options, writing=False) as env:
        brief = prompting.brief_for_an_agent(prompting.instructions("agent"), prompting.schema("lessons", "edits"))
        room = max(_LEAST_ROOM, env.settings_for(env.project).budget - cautious(brief))
        texts = []
        for history in gather(env):
            if not os.path.isdir(history.project.root):
                env.diagnostics.warn(f"{history.project.root} is gone, so it was left out.")
                continue
            memory = load(env, history.project)
            state = ReflectionState(env, memory, mine_for_a_model(history, memory.settings))
            to_read = map_step.reading_list(state, state.signals)
            title = f"# {count(history.size, 'session')} of {literal(history.project.root)}"
            request_parts = parts.split(to_read, room) or [parts.memory_alone(to_read, room)]
            for request_part in request_parts:
                texts.append(f"{brief}\n\n{title}{request_part.text}")
            texts += _curation_pages(state, room)
        texts = texts or [brief]
        if not 1 <= part <= len(texts):
            raise DreamingError(f"There is no part {part}. At this budget the history has {count(len(texts), 'part')}.")
        return BundlePart(texts[part - 1], part, len(texts), tuple(env.diagnostics.warnings))


def checks_page(options: Options | None = None, part: int = 1) -> BundlePart:
    """Return what a model would be sent to write or confirm checks, with instructions for an agent."""
    from dreaming.pipeline.llm import checks_from_agent

    with open_env(options, writing=False) as env:
        texts = []
        for history in gather(env):
            if os.path.isdir(history.project.root):
                memory = load(env, history.project)
                texts += checks_from_agent.pages(env, history, memory, memory.settings.budget)
        texts = texts or ["Every rule has been read, and every check is confirmed. There is nothing to answer."]
        if not 1 <= part <= len(texts):
            raise DreamingError(f"There is no part {part}. The checks have {count(len(texts), 'part')}.")
        return BundlePart(texts[part - 1], part, len(texts), tuple(env.diagnostics.warnings))


def _curation_pages(state: "ReflectionState", room: int) -> list[str]:
    """Return the whole conversations to draw strategies from, and then the sheets of open questions about memory."""
    from dreaming.pipeline.llm import strategies
    from dreaming.pipeline.llm.curate import Curating
    from dreaming.pipeline.tidy import tidy

    instructions = (
        f"{prompting.instructions('curate_strategies')}\n\n{prompting.prompt_text('curate_strategies_agent')}"
    )
    brief = prompting.brief_for_an_agent(instructions, prompting.schema("lessons", "edits"))
    pages = [brief + reading.text for reading in strategies.readings(state, room, read_ids=set())]

    # Tidying takes a while, and its warnings are for `run` and `check` to give.
    if state.settings.curate_all or any(contents.store_settings.is_curated for contents in state.memory.contents):
        curating = Curating(state, tidy(state.env.with_own_diagnostics(), state.memory, state.mined), model=None)
        pages += map(curating.page, curating.sheets)
    return pages
