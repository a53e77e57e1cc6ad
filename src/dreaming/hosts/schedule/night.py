"""What the scheduler starts: a run over all projects, and then the reports."""

import os
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from pathlib import Path

from msgspec.structs import replace

import dreaming
from dreaming.errors import DreamingError
from dreaming.hosts.schedule import start_times
from dreaming.hosts.schedule.start_times import OwnTimes
from dreaming.ledger import side_files, trail
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.secrets import secrets
from dreaming.records.changes import Run
from dreaming.records.events import stamp
from dreaming.records.health import Schedule
from dreaming.records.times import day_of, later
from dreaming.records.trail import RunRecord
from dreaming.settings import Options

LOG = "night.log"

_DAYS_BETWEEN_SCORECARDS = 7


def run(options: Options, job: str | None) -> Run | None:
    """Run over all projects, save the reports, and return the run.

    `job` is the path of the installed job's schedule, if a scheduler started this. Then return None unless a night is
    due, or a project whose store names its own time. This is the entry point of its own process, so it sets the
    process's environment.
    """
    from dreaming.pipeline.auto import run_log

    options = replace(options, all_projects=True)
    schedule = None
    if job:
        schedule = side_files.read_schedule(Path(job))
        if not schedule:
            raise DreamingError(f'{job} is gone. Run "dreaming init --schedule" again, or remove the job.')
        os.environ.update(schedule.environ)

    with open_env(options, writing=False) as env:
        own_times = start_times.read(env) if schedule else OwnTimes(due=[], waiting=[], faults=[])
        is_night = not schedule or _is_due(env, schedule)
        if not is_night and not own_times.due:
            return None
        with run_log.starting(env):
            os.environ.update(secrets(env))
            refreshes_eval = env.settings.eval.refresh and env.mode == "auto"

    if not is_night:
        return _run_at_their_own_time(options, own_times.due)
    try:
        if refreshes_eval:
            from dreaming.evals import suite

            suite.refresh(options)
        result = dreaming.run(replace(options, leave_out=own_times.waiting))
        return replace(result, warnings=(*result.warnings, *own_times.faults))
    finally:
        _save_reports(options)


def _run_at_their_own_time(options: Options, roots: Sequence[str]) -> Run:
    """Run on each of these projects, and return the last run. The first failure is raised once all have had a turn."""
    results = []
    errors = []
    for root in roots:
        try:
            results.append(dreaming.run(replace(options, all_projects=False, project=root)))
        except DreamingError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return results[-1]


def _is_due(env: Env, schedule: Schedule) -> bool:
    """Return whether the clock has passed the job's hour since it was installed, with no run over all projects since.

    So there is one run a night, however often the job is started.
    """
    local_now = datetime.fromisoformat(env.now).astimezone().replace(tzinfo=None)
    last_due = datetime.combine(local_now, time.fromisoformat(schedule.at))
    if last_due > local_now:
        last_due -= timedelta(days=1)
    due_at = stamp(last_due)

    for record in trail.read(env.db, RunRecord, due_at):
        if not record.project and record.at <= env.now:
            return False
    return schedule.installed_at < due_at


def _save_reports(options: Options) -> None:
    """Save today's digest, and a scorecard once a week. Delete the reports that are past their retention."""
    with open_env(options, writing=False) as env:
        folder = env.data / "reports"
        _save_report(options, folder, env.now, week=False)
        if _is_scorecard_due(folder, env.now):
            _save_report(options, folder, env.now, week=True)

        first_day_kept = day_of(later(env.now, days=-env.settings.auto.retention_days))
        for path in folder.glob("????-??-??-*.md"):
            if path.name < first_day_kept:
                path.unlink()


def _save_report(options: Options, folder: Path, now: str, *, week: bool) -> None:
    from dreaming.api.status import report
    from dreaming.reports.digest import markdown

    contents = report(options, week=week)
    side_files.put(folder / f"{day_of(now)}-{contents.kind}.md", markdown(contents).encode())


def _is_scorecard_due(folder: Path, now: str) -> bool:
    week_ago = day_of(later(now, days=-_DAYS_BETWEEN_SCORECARDS))
    return all(day_of(path.name) <= week_ago for path in folder.glob("????-??-??-scorecard.md"))
