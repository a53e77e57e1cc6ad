"""Did it help, and would it have? Both are read from the ledger's traces, and neither writes memory."""

import os
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import lessons
from dreaming.measure.standings import most_broken_first
from dreaming.pipeline import measure
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.ingest.sources import list_files
from dreaming.pipeline.load import load
from dreaming.pipeline.read import ProjectSessions, gather, transcript_sets
from dreaming.records.adherence import Adherence, UncheckedRule
from dreaming.records.verdicts import Backtest, Measurement, Verdict, VerdictKind
from dreaming.settings import Options
from dreaming.stores.project import ProjectMemory


def verdicts(options: Options | None = None, *, derive: bool = False) -> Measurement:
    """Return the counts and a verdict for every rule. With `derive`, a model first writes checks for new rules."""
    with open_env(options, writing=False) as env:
        histories = [history for history in gather(env) if os.path.isdir(history.project.root)]
        memories = []
        for history in histories:
            with env.isolate_failure(history.project):
                memories.append(load(env, history.project))
        if derive:
            from dreaming.pipeline.llm import write_checks

            write_checks.derive(env, histories, memories)
        return measurement(env, histories, memories)


def measurement(env: Env, histories: Sequence[ProjectSessions], memories: Sequence[ProjectMemory]) -> Measurement:
    """Return the verdicts on these projects' memories, the gravest first."""
    observations = {history.project: history.observations for history in histories}
    all_verdicts: list[Verdict] = []
    adherence: list[Adherence] = []
    unchecked: list[UncheckedRule] = []
    unread_rules = 0
    unread: list[str] = []
    for memory in memories:
        unread += memory.unread
        with env.isolate_failure(memory.project):
            measured = measure.measure(env, memory, observations[memory.project], with_lessons=False)
            all_verdicts += measured.verdicts
            adherence += [row for _, row in measured.counted]
            unchecked += measured.unchecked
            unread_rules += measured.unread
    all_verdicts.sort(key=_gravest_first)
    return Measurement(
        sessions=sum(len(history.sessions) for history in histories),
        verdicts=tuple(all_verdicts),
        counts=measure.tally(all_verdicts),
        warnings=env.diagnostics.messages(),
        incomplete=tuple(unread),
        adherence=tuple(sorted(adherence, key=most_broken_first)),
        unchecked=tuple(unchecked),
        unread_rules=unread_rules,
    )


def backtest(options: Options | None = None) -> Backtest:
    """Replay one project's history with local rules, dreaming each night on the past alone.

    The lessons that a model has drawn are added in hindsight, from the messages that they cite.
    """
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
        drawn = [lesson for lesson in lessons.read(env.db, env.project) if lesson.author]
        result = replay(env.project.root, files, env.settings_for(env.project).max_lessons, env.now, drawn)
        return replace(result, warnings=tuple(env.diagnostics.warnings))


def _gravest_first(verdict: Verdict) -> tuple[int, int]:
    failures = verdict.before.failures + verdict.after.failures
    return get_args(VerdictKind).index(verdict.verdict), -failures
