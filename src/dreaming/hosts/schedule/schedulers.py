"""Handing a job to the system's scheduler, and taking it back."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.hosts.schedule import jobs
from dreaming.hosts.schedule.jobs import Job
from dreaming.records.health import Scheduler

PROGRAMS: dict[Scheduler, str] = {
    "launchd": "launchctl",
    "systemd": "systemctl",
    "cron": "crontab",
    "schtasks": "schtasks",
}


class Host(Struct, frozen=True):
    home: Path
    data: Path
    environ: Mapping[str, str]

    def find(self, scheduler: Scheduler) -> str | None:
        return shutil.which(PROGRAMS[scheduler], path=self.environ.get("PATH", ""))

    def call(
        self, scheduler: Scheduler, *words: str, given: bytes = b"", needed: bool = True
    ) -> subprocess.CompletedProcess[bytes]:
        if not (program := self.find(scheduler)):
            raise DreamingError(f"{PROGRAMS[scheduler]} is not on PATH. Install it, or choose another --scheduler.")
        try:
            environ = {**self.environ, "LC_ALL": "C"}
            done = subprocess.run([program, *words], input=given, capture_output=True, env=environ, timeout=60)
        except subprocess.TimeoutExpired as error:
            raise DreamingError(f"{program} did not answer in a minute. Check it, and try again.") from error
        if done.returncode and needed:
            raise _refusal(done)
        return done


def _refusal(done: subprocess.CompletedProcess[bytes]) -> DreamingError:
    said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[:300]
    return DreamingError(f'"{" ".join(done.args)}" failed: {said}. Fix that, or choose another --scheduler.')


class Adapter(Struct, frozen=True):
    files: Callable[[Host, Job], dict[Path, bytes]]
    start: Callable[[Host, Job], object]
    stop: Callable[[Host, Job], object]


def _domain() -> str:
    return f"gui/{0 if sys.platform == 'win32' else os.getuid()}"


def _plist(host: Host, job: Job) -> Path:
    return host.home / "Library/LaunchAgents" / f"{job.name}.plist"


def _units(host: Host, job: Job) -> dict[Path, bytes]:
    folder = Path(host.environ.get("XDG_CONFIG_HOME") or host.home / ".config") / "systemd/user"
    return {
        folder / f"{job.name}.service": jobs.systemd_service(job),
        folder / f"{job.name}.timer": jobs.systemd_timer(job),
    }


def _start_timer(host: Host, job: Job) -> None:
    host.call("systemd", "--user", "daemon-reload")
    host.call("systemd", "--user", "enable", "--now", f"{job.name}.timer")


def _set_crontab(host: Host, job: Job, line: str) -> None:
    """A table that cannot be read is never taken for an empty one: writing would wipe it."""
    listed = host.call("cron", "-l", needed=False)
    if listed.returncode and not any(each in listed.stderr.lower() for each in (b"no crontab", b"no such file")):
        raise _refusal(listed)
    old, mark = b"" if listed.returncode else listed.stdout, f" # {job.name}".encode()
    new = b"".join(each for each in old.splitlines(keepends=True) if not each.rstrip().endswith(mark))
    if line:
        new += b"\n" * (new[-1:] not in b"\n") + line.encode() + b"\n"
    if new != old:
        host.call("cron", "-", given=new)


ADAPTERS: dict[Scheduler, Adapter] = {
    "launchd": Adapter(
        lambda host, job: {_plist(host, job): jobs.launchd(job)},
        lambda host, job: host.call("launchd", "bootstrap", _domain(), str(_plist(host, job))),
        lambda host, job: host.call("launchd", "bootout", f"{_domain()}/{job.name}", needed=False),
    ),
    "systemd": Adapter(
        _units,
        _start_timer,
        lambda host, job: host.call("systemd", "--user", "disable", "--now", f"{job.name}.timer", needed=False),
    ),
    "cron": Adapter(
        lambda host, job: {},
        lambda host, job: _set_crontab(host, job, jobs.cron(job)),
        lambda host, job: _set_crontab(host, job, ""),
    ),
    "schtasks": Adapter(
        lambda host, job: {host.data / "task.xml": jobs.task(job)},
        lambda host, job: host.call("schtasks", "/Create", "/TN", job.name, "/XML", str(host.data / "task.xml"), "/F"),
        lambda host, job: host.call("schtasks", "/Delete", "/TN", job.name, "/F", needed=False),
    ),
}


def native(host: Host) -> Scheduler:
    own: dict[str, Scheduler] = {"darwin": "launchd", "win32": "schtasks"}
    if sys.platform in own:
        return own[sys.platform]
    if host.find("systemd") and not host.call("systemd", "--user", "show-environment", needed=False).returncode:
        return "systemd"
    if host.find("cron"):
        return "cron"
    raise DreamingError(
        "There is neither a systemd user session nor a crontab program. Nothing was installed. "
        'Install cron, or have a scheduler of your own start "dreaming night".'
    )
