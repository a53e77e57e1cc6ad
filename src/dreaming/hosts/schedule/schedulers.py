"""Hands a job to the system's scheduler, and takes it back. Each scheduler has a small adapter."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.hosts.schedule import job_files
from dreaming.hosts.schedule.job_files import Job
from dreaming.records.health import Scheduler

PROGRAMS: dict[Scheduler, str] = {
    "launchd": "launchctl",
    "systemd": "systemctl",
    "cron": "crontab",
    "schtasks": "schtasks",
}

_TIMEOUT_SECONDS = 60
_MAX_QUOTED_CHARACTERS = 300  # Of what a program said when it failed.


class Host(Struct, frozen=True):
    """The machine that a job is installed on."""

    home: Path
    data: Path  # The folder of the ledger.
    environ: Mapping[str, str]

    def find(self, scheduler: Scheduler) -> str | None:
        """Return the path of a scheduler's program, or None if it is not on the PATH."""
        return shutil.which(PROGRAMS[scheduler], path=self.environ.get("PATH", ""))

    def call(
        self, scheduler: Scheduler, *arguments: str, stdin: bytes = b"", check: bool = True
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a scheduler's program, and return its result. With `check`, raise if its exit code is not 0."""
        program = self.find(scheduler)
        if not program:
            raise DreamingError(f"{PROGRAMS[scheduler]} is not on PATH. Install it, or choose another --scheduler.")
        try:
            result = subprocess.run(
                [program, *arguments],
                input=stdin,
                capture_output=True,
                env={**self.environ, "LC_ALL": "C"},  # Some of its messages are read, so they must be in English.
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise DreamingError(f"{program} did not answer in a minute. Check it, and try again.") from error
        if check and result.returncode != 0:
            raise _error_for(result)
        return result


def _error_for(result: subprocess.CompletedProcess[bytes]) -> DreamingError:
    command = " ".join(result.args)
    output = (result.stderr or result.stdout).decode(errors="replace")
    complaint = " ".join(output.split())[:_MAX_QUOTED_CHARACTERS]
    return DreamingError(f'"{command}" failed: {complaint}. Fix that, or choose another --scheduler.')


class Adapter(Protocol):
    """What it takes to install a job with one scheduler."""

    def files(self, host: Host, job: Job) -> dict[Path, bytes]:
        """Return the files to write before `start`, and to delete after `stop`."""

    def start(self, host: Host, job: Job) -> None:
        """Have the scheduler run the job from now on."""

    def stop(self, host: Host, job: Job) -> None:
        """Have the scheduler forget the job. It is no error if it does not know the job."""


class _Launchd:
    """A launch agent, on macOS."""

    def files(self, host: Host, job: Job) -> dict[Path, bytes]:
        return {self._plist_path(host, job): job_files.launchd_plist(job)}

    def start(self, host: Host, job: Job) -> None:
        host.call("launchd", "bootstrap", self._user_domain(), str(self._plist_path(host, job)))

    def stop(self, host: Host, job: Job) -> None:
        host.call("launchd", "bootout", f"{self._user_domain()}/{job.name}", check=False)

    def _plist_path(self, host: Host, job: Job) -> Path:
        return host.home / "Library/LaunchAgents" / f"{job.name}.plist"

    def _user_domain(self) -> str:
        if sys.platform == "win32":  # It has no `getuid`.
            return "gui/0"
        return f"gui/{os.getuid()}"


class _Systemd:
    """A service and a timer in the user's own systemd session."""

    def files(self, host: Host, job: Job) -> dict[Path, bytes]:
        config = Path(host.environ.get("XDG_CONFIG_HOME") or host.home / ".config")
        folder = config / "systemd/user"
        return {
            folder / f"{job.name}.service": job_files.systemd_service(job),
            folder / f"{job.name}.timer": job_files.systemd_timer(job),
        }

    def start(self, host: Host, job: Job) -> None:
        host.call("systemd", "--user", "daemon-reload")
        host.call("systemd", "--user", "enable", "--now", f"{job.name}.timer")

    def stop(self, host: Host, job: Job) -> None:
        host.call("systemd", "--user", "disable", "--now", f"{job.name}.timer", check=False)


class _Cron:
    """A line in the user's crontab."""

    def files(self, host: Host, job: Job) -> dict[Path, bytes]:
        return {}

    def start(self, host: Host, job: Job) -> None:
        old_table = self._read_table(host)
        table = self._without_job(old_table, job)
        if table and not table.endswith(b"\n"):
            table += b"\n"
        table += job_files.cron_line(job).encode() + b"\n"
        if table != old_table:
            host.call("cron", "-", stdin=table)

    def stop(self, host: Host, job: Job) -> None:
        old_table = self._read_table(host)
        table = self._without_job(old_table, job)
        if table != old_table:
            host.call("cron", "-", stdin=table)

    def _read_table(self, host: Host) -> bytes:
        """Return the user's crontab. One that cannot be read is never taken for empty: writing would wipe it."""
        result = host.call("cron", "-l", check=False)
        if result.returncode == 0:
            return result.stdout
        complaint = result.stderr.lower()
        if b"no crontab" in complaint or b"no such file" in complaint:
            return b""
        raise _error_for(result)

    def _without_job(self, table: bytes, job: Job) -> bytes:
        comment = f" # {job.name}".encode()
        lines = table.splitlines(keepends=True)
        return b"".join(line for line in lines if not line.rstrip().endswith(comment))


class _TaskScheduler:
    """A scheduled task, on Windows."""

    def files(self, host: Host, job: Job) -> dict[Path, bytes]:
        return {self._xml_path(host): job_files.windows_task(job)}

    def start(self, host: Host, job: Job) -> None:
        host.call("schtasks", "/Create", "/TN", job.name, "/XML", str(self._xml_path(host)), "/F")

    def stop(self, host: Host, job: Job) -> None:
        host.call("schtasks", "/Delete", "/TN", job.name, "/F", check=False)

    def _xml_path(self, host: Host) -> Path:
        return host.data / "task.xml"


ADAPTERS: dict[Scheduler, Adapter] = {
    "launchd": _Launchd(),
    "systemd": _Systemd(),
    "cron": _Cron(),
    "schtasks": _TaskScheduler(),
}


def native_scheduler(host: Host) -> Scheduler:
    """Return the scheduler to use when the user names none. Raise if the machine has none."""
    if sys.platform == "darwin":
        return "launchd"
    if sys.platform == "win32":
        return "schtasks"
    if _has_systemd_session(host):
        return "systemd"
    if host.find("cron"):
        return "cron"
    raise DreamingError(
        "There is neither a systemd user session nor a crontab program. Nothing was installed. "
        'Install cron, or have a scheduler of your own start "dreaming night".'
    )


def _has_systemd_session(host: Host) -> bool:
    if not host.find("systemd"):
        return False
    return host.call("systemd", "--user", "show-environment", check=False).returncode == 0
