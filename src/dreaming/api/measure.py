"""Did it help, and would it have? Both are read from the ledger's traces, and neither writes memory."""

import os
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.pipeline import measure
from dreaming.pipeline.ingest.sessions import ProjectSessions, gather, transcript_sets
from dreaming.pipeline.workspace import Workspace, open_workspace
from dreaming.records.verdicts import Backtest, Measurement, Verdict, VerdictKind
from dreaming.settings import Options


def measurement(space: Workspace, materials: Sequence[ProjectSessions]) -> Measurement:
    found: list[Verdict] = []
    for material in materials:
        with space.apart(material.project):
            found += measure.assess(space, material).verdicts
    found.sort(
        key=lambda each: (get_args(VerdictKind).index(each.verdict), -each.after.failures - each.before.failures)
    )
    warnings = (*space.warnings, *(each.message for each in space.failures))
    sessions = sum(len(each.sessions) for each in materials)
    return Measurement(sessions, tuple(found), measure.tally(found), warnings, space.unread())


def verdicts(options: Options | None = None, *, derive: bool = False) -> Measurement:
    """A verdict for every memory. Only with `derive` is a model called: for the triggers that rules cannot find."""
    with open_workspace(options, writing=False) as space:
        materials = [each for each in gather(space) if os.path.isdir(each.project.root)]
        if derive:
            from dreaming.pipeline.llm import derive_detectors

            derive_detectors.derive(space, [each.project for each in materials])
        return measurement(space, materials)


def backtest(options: Options | None = None) -> Backtest:
    """Replay one project's history with local rules, dreaming each night on the past alone."""
    from dreaming.measure.backtest import replay

    with open_workspace(options, writing=False) as space:
        if space.project is None:
            raise DreamingError("A backtest replays one project. Leave out --all-projects.")
        if space.options.model not in (None, "local"):
            raise DreamingError(
                "A backtest uses local rules: a model would be paid for every night. Leave out --model."
            )
        parts = [
            (replace(trace, events=tuple(each for each in trace.events if each.at >= space.since)), folders)
            for shelf in transcript_sets(space)
            for trace, folders in shelf.parts()
        ]
        found = replay(space.project.root, parts, space.settings(space.project).max_lessons, space.now)
        return replace(found, warnings=tuple(space.warnings))
