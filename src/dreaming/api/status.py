"""Whether it is running, and what it did."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from dreaming.errors import LedgerError
from dreaming.ledger import calls, changes, journal, side_files, trail
from dreaming.measure import tally
from dreaming.measure.health import broken
from dreaming.pipeline.auto import run_log
from dreaming.pipeline.workspace import Workspace, open_workspace
from dreaming.planning import decay
from dreaming.records.events import Project, stamp
from dreaming.records.health import Health, Report, StoreHealth
from dreaming.records.times import later
from dreaming.records.trail import Anomaly, Decision, RecallRecord, RunRecord
from dreaming.settings import Options
from dreaming.transcripts.projects import identify


def _health(space: Workspace) -> Health:
    last = trail.read(space.db, RunRecord, later(space.now, days=-2))[-1:]
    return run_log.health(space, running=any(not each.ended for each in last) and journal.is_locked(space.data))


def status(options: Options | None = None, *, acknowledge: bool = False) -> Health:
    """The health of all projects' runs, as of now. `acknowledge` clears the alarms."""
    try:
        with open_workspace(options, writing=False) as space:
            for alarm in run_log.open_alarms(space) if acknowledge else ():
                trail.add(space.db, replace(alarm, at=space.now, acknowledged=True))
            if acknowledge:
                run_log.publish(space)
            return _health(space)
    except LedgerError as error:
        return broken(stamp(datetime.now(UTC)), "ledger_failed", str(error))


def _stores(space: Workspace, projects: Sequence[Project]) -> Iterator[StoreHealth]:
    for project in projects:
        with space.apart(project):
            for name, found in space.context(project).by_name.items():
                faded = sum(not decay.is_shown(each, found.store_settings.decay, space.now) for each in found.memories)
                counts = (faded, sum(each.contested for each in found.memories), len(found.defects), len(found.unread))
                if found.memories or found.unread:
                    yield StoreHealth(project.root, name, len(found.memories), *counts)


def report(options: Options | None = None, *, week: bool = False) -> Report:
    """The last 24 hours, or the last week with each store's health. For all projects, unless one is named."""
    options = options or Options()
    with open_workspace(
        replace(options, all_projects=options.all_projects or not options.project), writing=False
    ) as space:
        start, proposals = (
            space.since or later(space.now, days=-7 if week else -1),
            changes.proposals(space.db, space.project),
        )
        everything, entries = [each.change for each in proposals], changes.rooted_entries(space.db, space.project)
        roots = {root for root, _ in entries} | ({space.project.root} if space.project else set())

        def has(at: str, project: str) -> bool:
            return start < at <= space.now and (not space.project or project in roots)

        decisions = [each for each in trail.read(space.db, Decision, start) if has(each.at, each.project)]
        proposed = [each for each in everything if has(each.proposed_at, each.project)]
        decided = [each for each in everything if has(each.decided_at, each.project)]
        dwelling = [each for each in everything if each.status == "dwelling"]
        names = {each.id for each in (*proposed, *decided, *dwelling)} | {each.change for each in decisions}
        recalls = (*trail.read(space.db, RecallRecord, start), *side_files.shown(space.data))
        recalled = sum(len(each.memories) for each in recalls if has(each.at, each.project))
        charges = [each for each in calls.since(space.db, start) if has(each.at, each.project)]
        projects = [identify(root, space.home) for root in sorted(roots) if week and os.path.isdir(root)]
        stores = tuple(_stores(space, projects))
        return Report(
            "scorecard" if week else "digest",
            start,
            space.now,
            len({each.id for root, each in entries if each.act == "run" and has(each.at, root)}),
            tally.sections([each for each in everything if each.id in names]),
            tally.tally(proposed, decided, len(dwelling), recalled),
            tally.discards(decided),
            tally.shadow(decisions),
            tuple(decisions),
            tuple(each for each in trail.read(space.db, Anomaly, start) if has(each.at, each.project)),
            len(charges),
            round(sum(each.usd for each in charges), 4),
            sum(each.tokens for each in decided if each.status == "applied"),
            _health(space),
            stores,
            (*space.warnings, *(each.message for each in space.failures)),
        )
