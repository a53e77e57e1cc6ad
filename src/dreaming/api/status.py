"""Whether it is running, and what it did."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from dreaming.errors import LedgerError
from dreaming.ledger import calls, changes, locks, side_files, trail
from dreaming.measure import tally
from dreaming.measure.health import broken
from dreaming.pipeline.auto import run_log
from dreaming.pipeline.env import Env, open_env
from dreaming.planning import decay
from dreaming.records.events import Project, stamp
from dreaming.records.health import Health, Report, StoreHealth
from dreaming.records.times import later
from dreaming.records.trail import Anomaly, Decision, RecallRecord, RunRecord
from dreaming.settings import Options
from dreaming.transcripts.projects import identify


def _health(env: Env) -> Health:
    last = trail.read(env.db, RunRecord, later(env.now, days=-2))[-1:]
    return run_log.health(env, running=any(not each.ended for each in last) and locks.is_locked(env.data))


def status(options: Options | None = None, *, acknowledge: bool = False) -> Health:
    """The health of all projects' runs, as of now. `acknowledge` clears the alarms."""
    try:
        with open_env(options, writing=False) as env:
            for alarm in run_log.open_alarms(env) if acknowledge else ():
                trail.add(env.db, replace(alarm, at=env.now, acknowledged=True))
            if acknowledge:
                run_log.publish(env)
            return _health(env)
    except LedgerError as error:
        return broken(stamp(datetime.now(UTC)), "ledger_failed", str(error))


def _stores(env: Env, projects: Sequence[Project]) -> Iterator[StoreHealth]:
    from dreaming.pipeline.load import load  # `status` needs no store, and should not wait for them.

    for project in projects:
        with env.isolate_failure(project):
            for name, found in load(env, project).by_name.items():
                faded = sum(not decay.is_shown(each, found.store_settings.decay, env.now) for each in found.memories)
                counts = (faded, sum(each.contested for each in found.memories), len(found.defects), len(found.unread))
                if found.memories or found.unread:
                    yield StoreHealth(project.root, name, len(found.memories), *counts)


def report(options: Options | None = None, *, week: bool = False) -> Report:
    """The last 24 hours, or the last week with each store's health. For all projects, unless one is named."""
    options = options or Options()
    with open_env(replace(options, all_projects=options.all_projects or not options.project), writing=False) as env:
        start, proposals = (
            env.since or later(env.now, days=-7 if week else -1),
            changes.proposals(env.db, env.project),
        )
        everything, entries = [each.change for each in proposals], changes.rooted_entries(env.db, env.project)
        roots = {root for root, _ in entries} | ({env.project.root} if env.project else set())

        def has(at: str, project: str) -> bool:
            return start < at <= env.now and (not env.project or project in roots)

        decisions = [each for each in trail.read(env.db, Decision, start) if has(each.at, each.project)]
        proposed = [each for each in everything if has(each.proposed_at, each.project)]
        decided = [each for each in everything if has(each.decided_at, each.project)]
        dwelling = [each for each in everything if each.status == "dwelling"]
        names = {each.id for each in (*proposed, *decided, *dwelling)} | {each.change for each in decisions}
        recalls = (*trail.read(env.db, RecallRecord, start), *side_files.read_shown(env.data))
        recalled = sum(len(each.memories) for each in recalls if has(each.at, each.project))
        charges = [each for each in calls.since(env.db, start) if has(each.at, each.project)]
        projects = [identify(root, env.home) for root in sorted(roots) if week and os.path.isdir(root)]
        stores = tuple(_stores(env, projects))
        return Report(
            "scorecard" if week else "digest",
            start,
            env.now,
            len({each.id for root, each in entries if each.act == "run" and has(each.at, root)}),
            tally.sections([each for each in everything if each.id in names]),
            tally.tally(proposed, decided, len(dwelling), recalled),
            tally.discards(decided),
            tally.shadow(decisions),
            tuple(decisions),
            tuple(each for each in trail.read(env.db, Anomaly, start) if has(each.at, each.project)),
            len(charges),
            round(sum(each.usd for each in charges), 4),
            sum(each.tokens for each in decided if each.status == "applied"),
            _health(env),
            stores,
            (*env.diagnostics.warnings, *(each.message for each in env.diagnostics.failures)),
        )
