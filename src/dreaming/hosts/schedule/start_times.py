"""The projects whose stores name their own time for a dream, as Etienne's settings do with a cron expression."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dreaming.errors import DreamingError
from dreaming.ledger import changes, trail, transcripts
from dreaming.pipeline.env import Env
from dreaming.records.events import Project, stamp
from dreaming.records.trail import RunRecord
from dreaming.stores.registry import FORMATS
from dreaming.stores.store import StartTime


class OwnTimes(NamedTuple):
    """The roots of the projects that have a time of their own."""

    due: list[str]
    waiting: list[str]
    faults: list[str]  # A message for each time that cannot be read. Such a project keeps to the usual night.


def read(env: Env) -> OwnTimes:
    """Return which of the projects that the ledger knows have passed their own time since their last run."""
    runs = trail.read(env.db, RunRecord)
    own_times = OwnTimes(due=[], waiting=[], faults=[])
    for project in transcripts.projects(env.db):
        start_time = _start_time_of(project)
        if start_time is None:
            continue
        try:
            due_at = _last_time(start_time, env.now)
        except DreamingError as error:
            own_times.faults.append(str(error))
            continue
        if _last_run_at(env, project, runs) < due_at:
            own_times.due.append(project.root)
        else:
            own_times.waiting.append(project.root)
    return own_times


def has_any(env: Env) -> bool:
    """Return whether any project that the ledger knows, or the project at hand, has a time of its own."""
    projects = transcripts.projects(env.db)
    if env.project:
        projects.append(env.project)
    return any(map(_start_time_of, projects))


def _start_time_of(project: Project) -> StartTime | None:
    for store_format in FORMATS.values():
        start_time = store_format.start_time(Path(project.root))
        if start_time:
            return start_time
    return None


def _last_time(start_time: StartTime, now: str) -> str:
    """Return the latest time up to now that a cron expression names, or "" if it names none."""
    from cronsim import CronSim, CronSimError

    try:
        local_now = datetime.fromisoformat(now).astimezone(ZoneInfo(start_time.zone))
        earlier_times = CronSim(start_time.cron, local_now + timedelta(seconds=1), reverse=True)
        latest = next(earlier_times, None)
    except (CronSimError, ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise DreamingError(
            f'{start_time.settings} starts dreams at "{start_time.cron}" in "{start_time.zone}", which is not a cron '
            "expression in a known time zone. The project keeps to the usual night until you correct that."
        ) from error
    return stamp(latest) if latest else ""


def _last_run_at(env: Env, project: Project, runs: Sequence[RunRecord]) -> str:
    """Return when a run last began on a project. One that failed counts, or it would be tried again every hour."""
    times = [run.at for run in runs if run.project == project.root and run.at <= env.now]
    entry = changes.last_run(env.db, project)
    if entry and entry.at <= env.now:
        times.append(entry.at)
    return max(times, default="")
