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


def verdicts(options: Options | None = None, *, derive: bool = False) -> Measurement:
    """Return a verdict for every memory. Only with `derive` is a model called, for rules that have no detector."""
    with open_env(options, writing=False) as env:
        histories = [history for history in gather(env) if os.path.isdir(history.project.root)]
        memories = []
        for history in histories:
            with env.isolate_failure(history.project):
                memories.append(load(env, history.project))
        if derive:
            from dreaming.pipeline.llm import derive_detectors

            derive_detectors.derive(env, memories)
        return measurement(env, histories, memories)


def measurement(env: Env, histories: Sequence[ProjectSessions], memories: Sequence[ProjectMemory]) -> Measurement:
    """Return the verdicts on these projects' memories, the gravest first."""
    observations = {history.project: history.observations for history in histories}
    all_verdicts: list[Verdict] = []
    unread: list[str] = []
    for memory in memories:
        unread += memory.unread
        with env.isolate_failure(memory.project):
            all_verdicts += measure.measure(env, memory, observations[memory.project]).verdicts
    all_verdicts.sort(key=_gravest_first)
    return Measurement(
        sessions=sum(len(history.sessions) for history in histories),
        verdicts=tuple(all_verdicts),
        counts=measure.tally(all_verdicts),
        warnings=env.diagnostics.messages(),
        incomplete=tuple(unread),
    )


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
        files = []
        for transcripts in transcript_sets(env, list_files(env)):
            for trace, folders in transcripts.parts():
                events = tuple(event for event in trace.events if event.at >= env.since)
                files.append((replace(trace, events=events), folders))
        result = replay(env.project.root, files, env.settings_for(env.project).max_lessons, env.now)
        return replace(result, warnings=tuple(env.diagnostics.warnings))


def _gravest_first(verdict: Verdict) -> tuple[int, int]:
    failures = verdict.before.failures + verdict.after.failures
    return get_args(VerdictKind).index(verdict.verdict), -failures
