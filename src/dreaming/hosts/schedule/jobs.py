"""The nightly job in each scheduler's own words. Nothing here touches the machine."""

import plistlib
import shlex
import subprocess
from collections.abc import Sequence
from xml.sax.saxutils import escape

from msgspec import Struct


class Job(Struct, frozen=True):
    name: str
    command: Sequence[str]
    hour: int
    minute: int
    log: str


def launchd(job: Job) -> bytes:
    """launchd starts a job that fell due during sleep. RunAtLoad covers a machine that was off."""
    return plistlib.dumps(
        {
            "Label": job.name,
            "ProgramArguments": list(job.command),
            "StartCalendarInterval": {"Hour": job.hour, "Minute": job.minute},
            "RunAtLoad": True,
            "ProcessType": "Background",
            "StandardErrorPath": job.log,
        }
    )


def systemd_service(job: Job) -> bytes:
    def quoted(word: str, *, expands: bool) -> str:
        word = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
        return f'"{word.replace("$", "$$") if expands else word}"'

    command = " ".join(quoted(word, expands=bool(at)) for at, word in enumerate(job.command))
    body = f"Type=oneshot\nExecStart={command}\nNice=10\nTimeoutStartSec=6h\n"
    return f"[Unit]\nDescription=A night of dreaming\n\n[Service]\n{body}".encode()


def systemd_timer(job: Job) -> bytes:
    body = f"OnCalendar=*-*-* {job.hour:02}:{job.minute:02}:00\nPersistent=true\n"
    return f"[Unit]\nDescription=Dream each night\n\n[Timer]\n{body}\n[Install]\nWantedBy=timers.target\n".encode()


def cron(job: Job) -> str:
    """cron never catches up, so the job starts every hour and sees for itself whether a night is due."""
    command = f"{shlex.join(job.command)} >/dev/null 2>>{shlex.quote(job.log)}".replace("%", "\\%")
    return f"{job.minute} * * * * {command} # {job.name}"


def task(job: Job) -> bytes:
    return f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>A night of dreaming</Description></RegistrationInfo>
  <Triggers>
    <CalendarTrigger>
      <StartBoundary>2026-01-01T{job.hour:02}:{job.minute:02}:00</StartBoundary>
      <ScheduleByDay><DaysInterval>1</DaysInterval></ScheduleByDay>
    </CalendarTrigger>
  </Triggers>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT6H</ExecutionTimeLimit>
  </Settings>
  <Actions>
    <Exec>
      <Command>"{escape(job.command[0])}"</Command>
      <Arguments>{escape(subprocess.list2cmdline(job.command[1:]))}</Arguments>
    </Exec>
  </Actions>
</Task>
""".encode("utf-16")
