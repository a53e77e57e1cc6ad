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

from dreaming.files import MAX_BYTES, expand
from dreaming.models.model import Setup
from dreaming.records.calls import Fault, Reply

# Where installers put programs. A scheduler's PATH has none of these.
_AT_HOME = (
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

# The programs report these in prose.
_SIGNS: dict[Fault, str] = {
    "logged-out": r"not logged in|(?:log|sign) ?in again|/login|\b401\b|unauthori[sz]ed|authenticat|invalid api key",
    "rate-limit": r"\b429\b|rate.?limit|usage limit|hit your .{0,20}limit|too many requests|quota",
    "cut-off": r"output token maximum|max_output_tokens",
    "too-long": r"prompt is too long|context window|context length",
    "refusal": r"usage polic|content_filter|flagged",
}

_running: set[subprocess.Popen[bytes]] = set()


def find(name: str, setup: Setup) -> str | None:
    """An absolute path. A relative folder of PATH could be a clone's own, so it is never searched."""
    if setup.profile.program:
        chosen = expand(setup.profile.program, setup.home)
        return shutil.which(chosen) if chosen.is_absolute() else None
    folders = [folder for folder in setup.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    folders += [str(folder) for place in _AT_HOME for folder in sorted(setup.home.glob(place), reverse=True)]
    found = (shutil.which(name, path=folder) for folder in (*folders, *SYSTEM_FOLDERS))
    return next((path for path in found if path and os.path.isabs(path)), None)


def missing(name: str, setup: Setup) -> str:
    where = f"at {setup.profile.program}" if setup.profile.program else "on the PATH or in the usual folders"
    advice = f'Install it, or give its absolute path as "program" under [models.{name}-cli] in the settings.'
    return f'There is no program "{name}" {where}. {advice}'


def fault_in(message: str) -> Fault:
    return next((fault for fault, sign in _SIGNS.items() if re.search(sign, message, re.IGNORECASE)), "error")


@contextmanager
def empty_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="dreaming-call-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With its children: the program is often a launcher for another."""
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            taskkill = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()


def stop_all() -> None:
    """End the programs that other threads are waiting for."""
    for process in list(_running):
        _stop(process)


def execute(
    command: Sequence[str], given: str, folder: Path, env: Mapping[str, str], timeout: float
) -> tuple[int, str, str] | Reply:
    """Its status, stdout and stderr, or why it did not finish. Nothing that it started outlives it."""
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        stdin.write(given.encode(errors="replace"))
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                command, cwd=folder, env=env, stdin=stdin, stdout=out, stderr=err, start_new_session=True
            )
        except OSError as error:
            return Reply(f"{command[0]} could not be started: {error.strerror}. Install it again.", fault="missing")
        _running.add(process)
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            return Reply(fault="timeout")
        finally:
            _stop(process)
            _running.discard(process)
        for each in (out, err):
            each.seek(0)
        return (
            status,
            out.read(MAX_BYTES).decode(errors="replace"),
            err.read(MAX_BYTES).decode(errors="replace").strip(),
        )


def search_path(program: str, environ: Mapping[str, str]) -> str:
    """A launcher finds its interpreter beside itself."""
    return os.pathsep.join([environ.get("PATH") or os.defpath, os.path.dirname(program)])


def run(
    name: str, words: Sequence[str], given: str, folder: Path, setup: Setup, variables: Mapping[str, str]
) -> tuple[str, str] | Reply:
    """What it wrote to stdout and stderr, or why it did not finish."""
    if (path := find(name, setup)) is None:
        return Reply(missing(name, setup), fault="missing")
    env = {key: value for key, value in setup.environ.items() if key != "CLAUDECODE"}
    env |= {**variables, "PATH": search_path(path, setup.environ)}
    if isinstance(done := execute([path, *words], given, folder, env, setup.profile.timeout), Reply):
        return done
    return done[1], done[2] or f"It ended with status {done[0]} and no result."
