"""Each run leaves a record, however it ends, and health is worked out from those."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.errors import DreamingError, describe_error
from dreaming.ledger import calls, changes, side_files, trail, transcripts
from dreaming.measure.health import HealthInput, assess, health_on_error
from dreaming.pipeline.auto import eval_history
from dreaming.pipeline.env import Env
from dreaming.policy import breaker
from dreaming.records import hook_files
from dreaming.records.calls import Failure
from dreaming.records.changes import Proposal, Run
from dreaming.records.health import Health
from dreaming.records.missing import MissingLesson
from dreaming.records.times import later
from dreaming.records.trail import Alarm, Anomaly, Gate, Resumption, RunRecord

_NOTICE_DAYS = 7  # How long before an agent deletes unread transcripts we warn of it.


def recorded(env: Env, run_id: str, work: Callable[[], Run]) -> Run:
    """Do a run's work, with a record that is written first, so that even a run that is killed leaves one."""
    record = RunRecord(env.now, run_id, env.project.root if env.project else "")
    position = trail.add(env.db, record)
    try:
        record = replace(record, mode=env.mode)  # This reads the settings, which can fail.
        trail.amend(env.db, position, record)
        run = work()
    except BaseException as error:
        record = replace(record, failures=(Failure("crash", describe_error(error)),))
        raise
    else:
        record = _with_result(record, run)
        return run
    finally:
        trail.amend(env.db, position, replace(record, ended=True))
        _raise_alarms(env)
        with suppress(OSError):  # The ledger has it all, and `status` reads that.
            publish(env)


@contextmanager
def starting(env: Env) -> Iterator[None]:
    """Record a failure that comes before a night's run has begun."""
    try:
        yield
    except DreamingError as error:
        failure = Failure("crash", str(error))
        trail.add(env.db, RunRecord(env.now, run="", project="", ended=True, failures=(failure,)))
        publish(env)
        raise


def publish(env: Env) -> None:
    """Write the health to the file that hooks read."""
    side_files.save(env.data / hook_files.HEALTH, health(env))


def health(env: Env, *, running: bool = False) -> Health:
    """Return the health as of now. With `running`, a last record that has not ended is of a run still at work."""
    try:
        settings = env.settings
        schedule = side_files.read_schedule(env.data / side_files.SCHEDULE)
    except DreamingError as error:
        return health_on_error(env.now, "settings_invalid", str(error))

    runs = trail.read(env.db, RunRecord)
    expiring = _count_expiring(env, runs, everywhere=bool(schedule))
    if running and runs and not runs[-1].ended:
        runs = runs[:-1]
    anomalies = trail.read(env.db, Anomaly)
    resumptions = trail.read(env.db, Resumption)
    job_files = (schedule.program, *schedule.files) if schedule else ()
    proposals = changes.proposals(env.db, None)
    facts = HealthInput(
        now=env.now,
        mode="" if env.options.mode else settings.mode,
        runs=runs,
        checks=trail.read(env.db, Gate),
        changes=[proposal.change for proposal in proposals if os.path.isdir(proposal.change.project)],
        charges=calls.since(env.db, later(env.now, days=-30)),
        budget=settings.caps.month,
        breaker=breaker.state(anomalies, resumptions, settings.auto, env.now),
        anomalies=breaker.unresolved(anomalies, resumptions),
        alarms=open_alarms(env),
        schedule=schedule,
        missing=[path for path in job_files if not os.path.exists(path)],
        expiring=expiring,
        hook_fault=side_files.read_hook_fault(env.data),
        evaluations=eval_history.history(env),
        missing_lessons=missing_lessons(env, proposals),
    )
    return assess(facts)


def missing_lessons(env: Env, proposals: Sequence[Proposal]) -> list[MissingLesson]:
    """Return the applied lessons among the proposals that agents no longer get, less those that were acknowledged."""
    if not any(proposal.change.status == "applied" for proposal in proposals):
        return []
    from dreaming.pipeline.missing import Watch

    return Watch(env, proposals, env.project).missing()


def count_breaker_trips(env: Env, start: str) -> int:
    """Return how often automatic writing was suspended after a time. The breaker is one for all projects."""
    times = breaker.trip_times(trail.read(env.db, Anomaly), trail.read(env.db, Resumption), env.settings.auto)
    return len([time for time in times if start < time <= env.now])


def open_alarms(env: Env) -> list[Alarm]:
    """Return the alarms that nobody has acknowledged."""
    latest = {alarm.message: alarm for alarm in trail.read(env.db, Alarm)}
    return [alarm for alarm in latest.values() if not alarm.acknowledged]


def _with_result(record: RunRecord, run: Run) -> RunRecord:
    if run.breaker and record.mode == "propose":
        record = replace(record, mode="auto")  # A store's own setting asked for it.
    return replace(
        record,
        sessions=run.sessions,
        failures=run.failures,
        unread=run.incomplete,
        gate=run.gate,
        verdicts=run.verdicts,
    )


def _raise_alarms(env: Env) -> None:
    """Add an alarm for each sign of a changed transcript format that has not had one."""
    known = {alarm.message for alarm in trail.read(env.db, Alarm)}
    for message in sorted(set(env.diagnostics.drift) - known):
        trail.add(env.db, Alarm(env.now, message))


def _count_expiring(env: Env, runs: Sequence[RunRecord], *, everywhere: bool) -> int:
    """Return how many unread transcripts Claude Code will soon delete, of this project or `everywhere`."""
    claude = CLAUDE.folder(env.home, env.environ)
    days_kept = claude_folders.days_kept(claude)
    cutoff = later(env.now, days=min(_NOTICE_DAYS, days_kept / 2) - days_kept)
    root = env.project.root if env.project and not everywhere else ""
    for run in runs:
        if run.at > cutoff and run.sessions and run.project in ("", root):
            return 0  # That run has read whatever is old enough to expire.
    projects_folder = os.path.realpath(claude / "projects")
    if env.options.transcripts or env.settings.transcripts or not os.path.isdir(projects_folder):
        return 0

    from dreaming.pipeline.ingest.attribution import is_up_to_date
    from dreaming.transcripts.discovery import TranscriptSource, discover

    prefix = os.path.join(projects_folder, claude_folders.folder_name(root) if root else "", "")
    cutoff_seconds = datetime.fromisoformat(cutoff).timestamp()
    old_files = []
    for file in discover(TranscriptSource(Path(projects_folder), CLAUDE), []):
        if file.modified / 1e9 < cutoff_seconds and file.path.startswith(prefix):
            old_files.append(file)
    if not old_files:
        return 0
    heads = transcripts.heads(env.db)
    return len([file for file in old_files if not is_up_to_date(heads.get(file.path), file)])
