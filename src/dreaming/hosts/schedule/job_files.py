"""The nightly job, written in each scheduler's own format. Nothing here touches the machine."""

import plistlib
import shlex
import subprocess
from collections.abc import Sequence
from xml.sax.saxutils import escape

from msgspec import Struct


class Job(Struct, frozen=True):
    """A command to start once a day."""

    name: str
    command: Sequence[str]
    hour: int  # On the user's clock.
    minute: int
    log: str  # The file for its stderr, under a scheduler that keeps no log.
    is_hourly: bool = False  # It also starts at this minute of every other hour, for projects with a time of their own.

    @property
    def time_of_day(self) -> str:
        """The hour and the minute, as HH:MM."""
        return f"{self.hour:02}:{self.minute:02}"


def launchd_plist(job: Job) -> bytes:
    """Return the job as a property list for launchd."""
    start = {"Minute": job.minute} if job.is_hourly else {"Hour": job.hour, "Minute": job.minute}
    properties = {
        "Label": job.name,
        "ProgramArguments": list(job.command),
        "StartCalendarInterval": start,
        # launchd starts a job that fell due during sleep. This covers a machine that was off.
        "RunAtLoad": True,
        "ProcessType": "Background",
        "StandardErrorPath": job.log,
    }
    return plistlib.dumps(properties)


def systemd_service(job: Job) -> bytes:
    """Return the systemd unit that runs the job's command."""
    program, *arguments = job.command
    words = [_quote_for_systemd(program)]
    for argument in arguments:
        # systemd expands variables in the arguments, but not in the program's path.
        words.append(_quote_for_systemd(argument.replace("$", "$$")))
    return f"""\
[Unit]
Description=A night of dreaming

[Service]
Type=oneshot
ExecStart={" ".join(words)}
Nice=10
TimeoutStartSec=6h
""".encode()


def _quote_for_systemd(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'


def systemd_timer(job: Job) -> bytes:
    """Return the systemd unit that starts the service each night, or as soon as it can after a missed one."""
    start = f"*:{job.minute:02}" if job.is_hourly else job.time_of_day
    return f"""\
[Unit]
Description=Dream each night

[Timer]
OnCalendar=*-*-* {start}:00
Persistent=true

[Install]
WantedBy=timers.target
""".encode()


def cron_line(job: Job) -> str:
    """Return the job as a line of a crontab, which ends with its name in a comment.

    cron never catches up, so the job starts every hour and sees for itself whether a night is due.
    """
    command = f"{shlex.join(job.command)} >/dev/null 2>>{shlex.quote(job.log)}"
    escaped_command = command.replace("%", "\\%")  # To cron, a bare "%" ends the command.
    return f"{job.minute} * * * * {escaped_command} # {job.name}"


def windows_task(job: Job) -> bytes:
    """Return the job as XML for Windows' Task Scheduler."""
    program, *arguments = job.command
    repetition = ""
    if job.is_hourly:
        repetition = "\n      <Repetition><Interval>PT1H</Interval><Duration>P1D</Duration></Repetition>"
    return f"""\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>A night of dreaming</Description></RegistrationInfo>
  <Triggers>
    <CalendarTrigger>{repetition}
      <StartBoundary>2026-01-01T{job.time_of_day}:00</StartBoundary>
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
      <Command>"{escape(program)}"</Command>
      <Arguments>{escape(subprocess.list2cmdline(arguments))}</Arguments>
    </Exec>
  </Actions>
</Task>
""".encode("utf-16")
