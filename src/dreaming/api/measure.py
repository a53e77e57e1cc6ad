"""Did it help, and would it have? Both are read from the ledger's traces, and neither writes memory."""

import os
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.pipeline import measure
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.ingest.sources import list_files
from dreaming.pipeline.load import load
from dreaming.pipeline.read import ProjectSessions, gather, transcript_sets
from dreaming.records.verdicts import Backtest, Measurement, Verdict, VerdictKind
from dreaming.settings import Options
from dreaming.stores.project import ProjectMemory


def measurement(env: Env, histories: Sequence[ProjectSessions], memories: Sequence[ProjectMemory]) -> Measurement:
    observations = {history.project: history.observations for history in histories}
    found: list[Verdict] = []
    unread: list[str] = []
    for memory in memories:
        unread += memory.unread
        with env.isolate_failure(memory.project):
            found += measure.measure(env, memory, observations[memory.project]).verdicts
    found.sort(
        key=lambda each: (get_args(VerdictKind).index(each.verdict), -each.after.failures - each.before.failures)
    )
    warnings = (*env.diagnostics.warnings, *(each.message for each in env.diagnostics.failures))
    sessions = sum(len(each.sessions) for each in histories)
    return Measurement(sessions, tuple(found), measure.tally(found), warnings, tuple(unread))


def verdicts(options: Options | None = None, *, derive: bool = False) -> Measurement:
    """A verdict for every memory. Only with `derive` is a model called: for the triggers that rules cannot find."""
    with open_env(options, writing=False) as env:
        materials = [each for each in gather(env) if os.path.isdir(each.project.root)]
        memories = []
        for history in materials:
            with env.isolate_failure(history.project):
                memories.append(load(env, history.project))
        if derive:
            from dreaming.pipeline.llm import derive_detectors

            derive_detectors.derive(env, memories)
        return measurement(env, materials, memories)


def backtest(options: Options | None = None) -> Backtest:
    """Replay one project's history with local rules, dreaming each night on the past alone."""
    from dreaming.measure.backtest import replay

    with open_env(options, writing=False) as env:
        if env.project is None:
            raise DreamingError("A backtest replays one project. Leave out --all-projects.")
        if env.options.model not in (None, "local"):
            raise DreamingError(
                "A backtest uses local rules: a model would be paid for every night. Leave out --model."
            )
        parts = [
            (replace(trace, events=tuple(each for each in trace.events if each.at >= env.since)), folders)
            for shelf in transcript_sets(env, list_files(env))
            for trace, folders in shelf.parts()
        ]
        found = replay(env.project.root, parts, env.settings_for(env.project).max_lessons, env.now)
        return replace(found, warnings=tuple(env.diagnostics.warnings))
