"""What the scheduler starts: a run over all projects, and then the reports."""

import os
from datetime import datetime, time, timedelta
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import side_files, trail
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.secrets import secrets
from dreaming.records.changes import Run
from dreaming.records.events import stamp
from dreaming.records.health import Schedule
from dreaming.records.times import later
from dreaming.records.trail import RunRecord
from dreaming.settings import Options

LOG = "night.log"


def _is_due(env: Env, schedule: Schedule) -> bool:
    """Once for each time that the clock has passed the job's hour, however often the job is started."""
    now = datetime.fromisoformat(env.now).astimezone().replace(tzinfo=None)
    today = datetime.combine(now, time.fromisoformat(schedule.at))
    due = stamp(today if today <= now else today - timedelta(days=1))
    done = any(not each.project and each.at <= env.now for each in trail.read(env.db, RunRecord, due))
    return schedule.installed_at < due and not done


def _keep_reports(options: Options) -> None:
    from dreaming.api.status import report
    from dreaming.reports.digest import markdown

    with open_env(options, writing=False) as env:
        folder, now = env.data / "reports", env.now
        last = max((each.name[:10] for each in folder.glob("????-??-??-scorecard.md")), default="")
        for week in (False, *[True] * (not last or last <= later(now, days=-7)[:10])):
            found = report(options, week=week)
            side_files.put(folder / f"{now[:10]}-{found.kind}.md", markdown(found).encode())
        before = later(now, days=-env.settings.auto.retention_days)[:10]
        for old in (each for each in folder.glob("????-??-??-*.md") if each.name < before):
            old.unlink()


def run(options: Options, job: str | None) -> Run | None:
    """With a job's file, only if a night is due. This is the process's own entry, so it sets the environment."""
    import dreaming
    from dreaming.pipeline.auto import run_log

    options, schedule = replace(options, all_projects=True), side_files.read_schedule(Path(job)) if job else None
    if job and not schedule:
        raise DreamingError(f'{job} is gone. Run "dreaming init --schedule" again, or remove the job.')
    os.environ.update(schedule.environ if schedule else {})
    with open_env(options, writing=False) as env:
        if schedule and not _is_due(env, schedule):
            return None
        with run_log.starting(env):
            os.environ.update(secrets(env))
            refreshes = env.settings.eval.refresh and env.mode == "auto"
    try:
        if refreshes:
            from dreaming.evals import suite

            suite.refresh(options)
        return dreaming.run(options)
    finally:
        _keep_reports(options)
