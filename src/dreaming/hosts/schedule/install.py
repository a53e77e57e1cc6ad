"""Installs and removes the nightly job."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.hosts.schedule import night, start_times
from dreaming.hosts.schedule.job_files import Job
from dreaming.hosts.schedule.schedulers import ADAPTERS, Host, native_scheduler
from dreaming.ledger import side_files
from dreaming.pipeline.auto import run_log
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.secrets import secrets, secrets_file
from dreaming.records.health import Schedule, Scheduler
from dreaming.records.signals import short_id
from dreaming.settings import Options
from dreaming.stores.registry import FORMATS

# For each vendor with an API, the variable that sends its requests to another address.
_ADDRESS_VARIABLES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}

# An address with no room for a credential, as in "http://localhost:8080/v1".
_PLAIN_ADDRESS = re.compile(r"https?://[^/@?#]+(?:/\w{0,10}){0,3}")
# An hour and a minute, as in "03:00" or "4:30".
_TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")

_JOB_ID_LENGTH = 6
_MIN_DAYS_OF_TRANSCRIPTS = 3  # If Claude Code keeps fewer, a missed night can lose sessions.


class Installed(Struct, frozen=True):
    """The job that was installed or removed, if any."""

    schedule: Schedule | None
    mode: str = ""  # That it will run in.
    warnings: tuple[str, ...] = ()


def install(options: Options, at: str, scheduler: Scheduler | None) -> Installed:
    """Install a job for the time of day `at`, in the place of any earlier job of ours, and return it.

    If the scheduler refuses it, the earlier job is put back.
    """
    with open_env(options, writing=True) as env:
        host = _host(env)
        job = _job(env, at)
        scheduler = scheduler or native_scheduler(host)
        warnings = (*_missing_key_warnings(env), *_cleanup_warnings(env))
        files = ADAPTERS[scheduler].files(host, job)
        schedule = Schedule(
            scheduler=scheduler,
            at=job.time_of_day,
            installed_at=env.now,
            program=sys.executable,
            files=tuple(str(path) for path in files),
            environ=_job_environ(env),
        )

        earlier = side_files.read_schedule(_schedule_file(env))
        if earlier:
            _stop_job(env, earlier)
        try:
            _start_job(env, schedule)
        except DreamingError:
            if earlier:
                with suppress(DreamingError):
                    _start_job(env, earlier)
            raise
        run_log.publish(env)
        return Installed(schedule, env.mode, warnings)


def uninstall(options: Options) -> Installed:
    """Remove the job, if there is one, and return it. Memory and the ledger stay."""
    with open_env(options, writing=True) as env:
        schedule = side_files.read_schedule(_schedule_file(env))
        if schedule:
            _stop_job(env, schedule)
            run_log.publish(env)
        return Installed(schedule)


def _host(env: Env) -> Host:
    return Host(env.home, env.data, env.environ)


def _schedule_file(env: Env) -> Path:
    return env.data / side_files.SCHEDULE


def _job(env: Env, at: str) -> Job:
    """Return this ledger's job for a time of day. Raise if the time or a path cannot be used."""
    time_of_day = _TIME_OF_DAY.fullmatch(at)
    if not time_of_day:
        raise DreamingError(f'--at is "{at}", which is not a time of day. Write it as 03:00.')

    # With -P, no folder's modules can shadow ours.
    command = [sys.executable, "-P", "-m", "dreaming", "night", "--job", str(_schedule_file(env))]
    for word in command:
        if not word.isprintable():
            raise DreamingError(f"No scheduler can take the path {word!a}. Set DREAMING_HOME to a plainer one.")

    ledger_id = short_id(str(env.data))[:_JOB_ID_LENGTH]  # So that two ledgers never share a job.
    return Job(
        name=f"dreaming-{ledger_id}",
        command=command,
        hour=int(time_of_day[1]),
        minute=int(time_of_day[2]),
        log=str(env.data / night.LOG),
        is_hourly=start_times.has_any(env),
    )


def _start_job(env: Env, schedule: Schedule) -> None:
    """Write the job's files, and hand it to its scheduler. If that fails, no file is left."""
    host = _host(env)
    job = _job(env, schedule.at)
    adapter = ADAPTERS[schedule.scheduler]
    try:
        side_files.save(_schedule_file(env), schedule)
        for path, data in adapter.files(host, job).items():
            side_files.put(path, data)
        adapter.start(host, job)
    except BaseException:
        _delete_files(env, schedule)
        raise


def _stop_job(env: Env, schedule: Schedule) -> None:
    """Take the job back from its scheduler, and delete its files."""
    ADAPTERS[schedule.scheduler].stop(_host(env), _job(env, schedule.at))
    _delete_files(env, schedule)


def _delete_files(env: Env, schedule: Schedule) -> None:
    for file in schedule.files:
        Path(file).unlink(missing_ok=True)
    _schedule_file(env).unlink(missing_ok=True)


def _job_environ(env: Env) -> dict[str, str]:
    """Return the variables to save for the job, which a scheduler starts with almost none. They hold no secret."""
    variables = {}
    for name in _folder_variables():
        if env.environ.get(name):
            variables[name] = os.path.abspath(env.environ[name])
    variables["PATH"] = env.environ.get("PATH", "")

    saved_secrets = secrets(env)
    for vendor, name in _ADDRESS_VARIABLES.items():
        address = env.environ.get(name)
        if not address or name in saved_secrets:
            continue
        if _PLAIN_ADDRESS.fullmatch(address):
            variables[name] = address
        elif vendor in _vendors_in_use(env):  # Without the address, the job would send to the vendor instead.
            raise DreamingError(
                f"{name} may hold a secret. Nothing was installed. Put it in {secrets_file(env)} first."
            )
    return variables


def _folder_variables() -> list[str]:
    """Return the names of the variables that say where things are."""
    names = ["HOME", "DREAMING_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"]
    for agent in AGENTS.values():
        names += agent.variables
    for store_format in FORMATS.values():
        names += store_format.variables
    return names


def _vendors_in_use(env: Env) -> list[str]:
    """Return the vendors whose API the models in the settings call."""
    models = (env.settings.model, env.settings.reduce_model)
    back_ends = {model.partition(":")[0] for model in models}
    return sorted(back_ends.intersection(_ADDRESS_VARIABLES))


def _missing_key_warnings(env: Env) -> list[str]:
    warnings = []
    for vendor in _vendors_in_use(env):
        key = f"{vendor.upper()}_API_KEY"
        # A server at another address may need no key, unless the user has one set for it.
        needs_key = key in env.environ or _ADDRESS_VARIABLES[vendor] not in env.environ
        if key not in secrets(env) and needs_key:
            warnings.append(f"The job is given no key. Write {key}=… in {secrets_file(env)}, readable by you alone.")
    return warnings


def _cleanup_warnings(env: Env) -> list[str]:
    days = claude_folders.days_kept(CLAUDE.folder(env.home, env.environ))
    if days < _MIN_DAYS_OF_TRANSCRIPTS:
        return [f"Claude Code's cleanupPeriodDays is {days:g}, so a missed night can lose sessions. Raise it."]
    return []
