"""Installing and removing the nightly job."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.hosts.schedule import night
from dreaming.hosts.schedule.jobs import Job
from dreaming.hosts.schedule.schedulers import ADAPTERS, Host, native
from dreaming.ledger import side_files
from dreaming.pipeline import secrets as keys
from dreaming.pipeline.auto import run_log
from dreaming.pipeline.env import Env, open_env
from dreaming.records.health import Schedule, Scheduler
from dreaming.records.signals import short_id
from dreaming.settings import Options
from dreaming.stores.registry import FORMATS

_ADDRESSES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL")
_PLAIN_ADDRESS = re.compile(r"https?://[^/@?#]+(?:/\w{0,10}){0,3}")  # With no room for a credential.


class Installed(Struct, frozen=True):
    schedule: Schedule | None
    mode: str = ""
    warnings: tuple[str, ...] = ()


def _job(env: Env, at: str) -> Job:
    """Named after the ledger, so that two of them never share a job. With -P, no folder's modules can shadow ours."""
    if not (time := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", at)):
        raise DreamingError(f'--at is "{at}", which is not a time of day. Write it as 03:00.')
    command = [sys.executable, "-P", "-m", "dreaming", "night", "--job", str(env.data / side_files.SCHEDULE)]
    if odd := next((each for each in command if not each.isprintable()), None):
        raise DreamingError(f"No scheduler can take the path {odd!a}. Set DREAMING_HOME to a plainer one.")
    name = f"dreaming-{short_id(str(env.data))[:6]}"
    return Job(name, command, int(time[1]), int(time[2]), str(env.data / night.LOG))


def _place_variables() -> list[str]:
    """Return the variables that say where things are. A scheduler starts a job with almost no environment."""
    names = ["HOME", "DREAMING_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"]
    for agent in AGENTS.values():
        names += agent.variables
    for store_format in FORMATS.values():
        names += store_format.variables
    return names


def _environ(env: Env) -> dict[str, str]:
    given, secrets = env.environ, keys.secrets(env)
    kept = {name: os.path.abspath(given[name]) for name in _place_variables() if given.get(name)} | {
        "PATH": given.get("PATH", "")
    }
    for name in (name for name in _ADDRESSES if given.get(name) and name not in secrets):
        if _PLAIN_ADDRESS.fullmatch(given[name]):
            kept[name] = given[name]
        elif name.partition("_")[0].lower() in _vendors(env):  # Else the job would send to the vendor instead.
            raise DreamingError(
                f"{name} may hold a secret. Nothing was installed. Put it in {keys.secrets_file(env)} first."
            )
    return kept


def _vendors(env: Env) -> set[str]:
    settings = env.settings
    return {name.partition(":")[0] for name in (settings.model, settings.reduce_model)} & {"anthropic", "openai"}


def _advice(env: Env) -> Iterator[str]:
    for vendor in sorted(_vendors(env)):
        key = f"{vendor.upper()}_API_KEY"
        if key not in keys.secrets(env) and (key in env.environ or f"{vendor.upper()}_BASE_URL" not in env.environ):
            yield f"The job is given no key. Write {key}=… in {keys.secrets_file(env)}, readable by you alone."
    if (days := claude_folders.days_kept(CLAUDE.folder(env.home, env.environ))) < 3:
        yield f"Claude Code's cleanupPeriodDays is {days:g}, so a missed night can lose sessions. Raise it."


def _delete(env: Env, schedule: Schedule) -> None:
    for file in (*map(Path, schedule.files), env.data / side_files.SCHEDULE):
        file.unlink(missing_ok=True)


def _remove(env: Env, schedule: Schedule) -> None:
    ADAPTERS[schedule.scheduler].stop(Host(env.home, env.data, env.environ), _job(env, schedule.at))
    _delete(env, schedule)


def _put(env: Env, schedule: Schedule) -> None:
    host, job, adapter = (
        Host(env.home, env.data, env.environ),
        _job(env, schedule.at),
        ADAPTERS[schedule.scheduler],
    )
    try:
        side_files.save(env.data / side_files.SCHEDULE, schedule)
        for path, data in adapter.files(host, job).items():
            side_files.put(path, data)
        adapter.start(host, job)
    except BaseException:
        _delete(env, schedule)
        raise


def install(options: Options, at: str, scheduler: Scheduler | None) -> Installed:
    """In the place of any earlier job of ours."""
    with open_env(options, writing=True) as env:
        host, job = Host(env.home, env.data, env.environ), _job(env, at)
        scheduler, warnings = scheduler or native(host), tuple(_advice(env))
        files, at = tuple(map(str, ADAPTERS[scheduler].files(host, job))), f"{job.hour:02}:{job.minute:02}"
        schedule = Schedule(scheduler, at, env.now, sys.executable, files, _environ(env))
        if old := side_files.read_schedule(env.data / side_files.SCHEDULE):
            _remove(env, old)
        try:
            _put(env, schedule)
        except DreamingError:
            if old:
                with suppress(DreamingError):
                    _put(env, old)
            raise
        run_log.publish(env)
        return Installed(schedule, env.mode, warnings)


def uninstall(options: Options) -> Installed:
    """Memory and the ledger stay."""
    with open_env(options, writing=True) as env:
        if schedule := side_files.read_schedule(env.data / side_files.SCHEDULE):
            _remove(env, schedule)
            run_log.publish(env)
        return Installed(schedule)
