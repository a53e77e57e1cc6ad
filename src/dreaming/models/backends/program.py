"""Finding an agent's program, and running it once, away from any project."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from dreaming.files import MAX_BYTES, expand
from dreaming.models.model import Setup
from dreaming.records.calls import Fault, Reply

# Where installers put programs, first under the home folder and then elsewhere. A scheduler's PATH has none of these.
_HOME_FOLDERS = (
    ".local/bin",
    ".claude/local",
    ".npm-global/bin",
    ".bun/bin",
    ".volta/bin",
    ".local/share/mise/shims",
    ".asdf/shims",
    ".nvm/versions/node/*/bin",
    "AppData/Roaming/npm",
)
SYSTEM_FOLDERS: Sequence[str] = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin")

# The programs report these faults in prose. The first pattern that matches decides.
_FAULT_PATTERNS: dict[Fault, str] = {
    # As in "Not logged in · Please run /login" or "unexpected status 401 Unauthorized".
    "logged-out": r"not logged in|(?:log|sign) ?in again|/login|\b401\b|unauthori[sz]ed|authenticat|invalid api key",
    # As in "last status: 429 Too Many Requests" or "You've hit your usage limit".
    "rate-limit": r"\b429\b|rate.?limit|usage limit|hit your .{0,20}limit|too many requests|quota",
    # As in "Claude's response exceeded the 16000 output token maximum".
    "cut-off": r"output token maximum|max_output_tokens",
    # As in "Codex ran out of room in the model's context window".
    "too-long": r"prompt is too long|context window|context length",
    # As in "Incomplete response returned, reason: content_filter".
    "refusal": r"usage polic|content_filter|flagged",
    # As in "We're currently experiencing high demand", which is how Codex words a 500, or "Connection failed".
    "unreachable": r"overloaded|high demand|at capacity|connection (?:failed|error|refused)|stream disconnected",
}
# As in "unexpected status 502 Bad Gateway". Whatever words follow are the server's own, and may mislead.
_SERVER_ERROR_STATUS = r"(?:status|API Error):? 5\d\d\b"

_running_processes: set[subprocess.Popen[bytes]] = set()


class Output(NamedTuple):
    """What a program left when it ended by itself."""

    status: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """What to tell the user if stdout holds no result."""
        return self.stderr or f"It ended with status {self.status} and no result."


def run(
    name: str,
    arguments: Sequence[str],
    *,
    stdin_text: str,
    folder: Path,
    setup: Setup,
    variables: Mapping[str, str],
) -> Output | Reply:
    """Find an agent's program and run it. Return its output, or a reply that says why it did not finish.

    It gets the user's environment, with `variables` added.
    """
    path = find(name, setup)
    if path is None:
        return Reply(missing_message(name, setup), fault="missing")
    env = dict(setup.environ)
    env.pop("CLAUDECODE", None)  # It would tell Claude Code that it is inside another of its sessions.
    env.update(variables)
    env["PATH"] = search_path(path, setup.environ)
    return execute([path, *arguments], stdin_text, folder=folder, env=env, timeout=setup.profile.timeout)


def find(name: str, setup: Setup) -> str | None:
    """Return the absolute path of a program, or None if it is not found.

    If the settings give its path, no other place is tried.
    """
    if setup.profile.program:
        configured_path = expand(setup.profile.program, setup.home)
        if not configured_path.is_absolute():
            return None
        return shutil.which(str(configured_path))
    for folder in _folders_to_search(setup):
        path = shutil.which(name, path=folder)
        if path and os.path.isabs(path):
            return path
    return None


def missing_message(name: str, setup: Setup) -> str:
    """Return what to tell the user when `find` finds no program."""
    where = "on the PATH or in the usual folders"
    if setup.profile.program:
        where = f"at {setup.profile.program}"
    advice = f'Install it, or give its absolute path as "program" under [models.{name}-cli] in the settings.'
    return f'There is no program "{name}" {where}. {advice}'


def search_path(program: str, environ: Mapping[str, str]) -> str:
    """Return the PATH to run a program with. It gains the program's folder, where a launcher finds its interpreter."""
    user_path = environ.get("PATH") or os.defpath
    return os.pathsep.join([user_path, os.path.dirname(program)])


def fault_in(message: str) -> Fault:
    """Return the fault that a program's message describes, or "error" if it is none that we know."""
    if re.search(_SERVER_ERROR_STATUS, message):
        return "unreachable"
    for fault, pattern in _FAULT_PATTERNS.items():
        if re.search(pattern, message, re.IGNORECASE):
            return fault
    return "error"


@contextmanager
def empty_folder() -> Iterator[Path]:
    """Yield a temporary folder to run a program in, where it finds no project."""
    with tempfile.TemporaryDirectory(prefix="dreaming-call-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def execute(command: Sequence[str], given: str, folder: Path, env: Mapping[str, str], timeout: float) -> Output | Reply:
    """Run a command with `given` on its stdin. Return its output, or a reply that says why it did not finish.

    Nothing that it started outlives it.
    """
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(given.encode(errors="replace"))
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            return Reply(f"{command[0]} could not be started: {error.strerror}. Install it again.", fault="missing")

        _running_processes.add(process)
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            return Reply(fault="timeout")
        finally:
            _kill_with_children(process)
            _running_processes.discard(process)
        return Output(status, _read_from_start(stdout), _read_from_start(stderr).strip())


def stop_all() -> None:
    """End the programs that other threads are waiting for."""
    for process in list(_running_processes):
        _kill_with_children(process)


def _folders_to_search(setup: Setup) -> list[str]:
    folders = []
    for folder in setup.environ.get("PATH", "").split(os.pathsep):
        if os.path.isabs(folder):  # A relative folder could be a clone's own, so it is never searched.
            folders.append(folder)
    for pattern in _HOME_FOLDERS:
        for match in sorted(setup.home.glob(pattern), reverse=True):
            folders.append(str(match))
    folders.extend(SYSTEM_FOLDERS)
    return folders


def _read_from_start(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_BYTES).decode(errors="replace")


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """End a program and all that it started, because it is often only a launcher for another."""
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            windows_folder = os.environ.get("SYSTEMROOT", r"C:\Windows")
            taskkill = os.path.join(windows_folder, "System32", "taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()
