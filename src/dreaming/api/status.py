"""Whether it is running, and what it did."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import LedgerError
from dreaming.ledger import calls, changes, locks, side_files, trail
from dreaming.measure import tally
from dreaming.measure.health import health_on_error
from dreaming.pipeline.auto import run_log
from dreaming.pipeline.env import Env, open_env
from dreaming.planning import decay
from dreaming.records.calls import Charge
from dreaming.records.contents import StoreContents
from dreaming.records.events import stamp
from dreaming.records.health import Health, Report, StoreHealth
from dreaming.records.times import later
from dreaming.records.trail import Anomaly, Decision, RecallRecord, RunRecord
from dreaming.settings import Options
from dreaming.transcripts.projects import identify


def status(options: Options | None = None, *, acknowledge: bool = False) -> Health:
    """Return the health of all projects' runs, as of now. `acknowledge` clears alarms and missing lessons."""
    try:
        with open_env(options, writing=False) as env:
            if acknowledge:
                for alarm in run_log.open_alarms(env):
                    trail.add(env.db, replace(alarm, at=env.now, acknowledged=True))
                _acknowledge_missing_lessons(env)
                run_log.publish(env)
            return _health(env)
    except LedgerError as error:
        return health_on_error(stamp(datetime.now(UTC)), "ledger_failed", str(error))


def report(options: Options | None = None, *, week: bool = False) -> Report:
    """Return the last 24 hours, or the last week with each store's health. For all projects, unless one is named."""
    options = options or Options()
    if not options.project:
        options = replace(options, all_projects=True)
    with open_env(options, writing=False) as env:
        entries = changes.rooted_entries(env.db, env.project)
        roots = {root for root, _ in entries}
        if env.project:
            roots.add(env.project.root)
        start = env.since or later(env.now, days=-7 if week else -1)
        period = _Period(start, env.now, roots=roots if env.project else None)

        all_changes = changes.all_changes(env.db, env.project)
        proposed = [change for change in all_changes if period.has(change.proposed_at, change.project)]
        decided = [change for change in all_changes if period.has(change.decided_at, change.project)]
        dwelling = [change for change in all_changes if change.status == "dwelling"]
        decisions = period.select(trail.read(env.db, Decision, start))
        listed_ids = {change.id for change in (*proposed, *decided, *dwelling)}
        listed_ids.update(decision.change for decision in decisions)

        run_ids = {entry.id for root, entry in entries if entry.act == "run" and period.has(entry.at, root)}
        recalls = period.select([*trail.read(env.db, RecallRecord, start), *side_files.read_shown(env.data)])
        charges = period.select(calls.since(env.db, start))
        stores = _store_health(env, sorted(roots)) if week else []
        return Report(
            kind="scorecard" if week else "digest",
            start=start,
            end=env.now,
            runs=len(run_ids),
            projects=tally.sections([change for change in all_changes if change.id in listed_ids]),
            tally=tally.tally(proposed, decided, len(dwelling), sum(len(recall.memories) for recall in recalls)),
            discards=tally.discards(decided),
            shadow=tally.shadow(decisions),
            decisions=tuple(decisions),
            anomalies=tuple(period.select(trail.read(env.db, Anomaly, start))),
            calls=len(charges),
            usd=round(sum(charge.usd for charge in charges), 4),
            net_tokens=sum(change.tokens for change in decided if change.status == "applied"),
            health=_health(env),
            stores=tuple(stores),
            warnings=env.diagnostics.messages(),
            breaker_trips=run_log.count_breaker_trips(env, start),
        )


_Record = TypeVar("_Record", Decision, Anomaly, RecallRecord, Charge)


class _Period(Struct, frozen=True):
    """The time and the projects that a report covers."""

    start: str
    end: str
    roots: set[str] | None  # None is every project.

    def has(self, at: str, root: str) -> bool:
        return self.start < at <= self.end and (self.roots is None or root in self.roots)

    def select(self, records: Sequence[_Record]) -> list[_Record]:
        return [record for record in records if self.has(record.at, record.project)]


def _acknowledge_missing_lessons(env: Env) -> None:
    from dreaming.pipeline import missing

    missing.acknowledge(env, run_log.missing_lessons(env, changes.proposals(env.db, None)))


def _health(env: Env) -> Health:
    recent_runs = trail.read(env.db, RunRecord, later(env.now, days=-2))
    is_running = bool(recent_runs) and not recent_runs[-1].ended and locks.is_locked(env.data)
    return run_log.health(env, running=is_running)


def _store_health(env: Env, roots: Sequence[str]) -> list[StoreHealth]:
    """Return the health of each store of these projects that holds something."""
    from dreaming.pipeline.load import load  # `status` needs no store, and should not wait for them.

    stores = []
    for root in roots:
        if not os.path.isdir(root):
            continue
        project = identify(root, env.home)
        with env.isolate_failure(project):
            for name, contents in load(env, project).by_name.items():
                if contents.memories or contents.unread:
                    stores.append(_health_of(name, contents, project.root, env.now))
    return stores


def _health_of(store: str, contents: StoreContents, root: str, now: str) -> StoreHealth:
    rules = contents.store_settings.decay
    return StoreHealth(
        project=root,
        store=store,
        memories=len(contents.memories),
        faded=len([memory for memory in contents.memories if not decay.is_shown(memory, rules, now)]),
        contested=len([memory for memory in contents.memories if memory.contested]),
        defects=len(contents.defects),
        unread=len(contents.unread),
    )
