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

from dreaming.files import expand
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


def find(name: str, setup: Setup) -> str | None:
    """An absolute path. A relative folder of PATH could be a clone's own, so it is never searched."""
    if setup.profile.program:
        chosen = expand(setup.profile.program, setup.home)
        return shutil.which(chosen) if chosen.is_absolute() else None
    folders = [folder for folder in setup.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    folders += [str(folder) for place in _AT_HOME for folder in sorted(setup.home.glob(place), reverse=True)]
    found = (shutil.which(name, path=folder) for folder in (*folders, *SYSTEM_FOLDERS))
    return next((path for path in found if path and os.path.isabs(path)), None)


def fault_in(message: str) -> Fault:
    return next((fault for fault, sign in _SIGNS.items() if re.search(sign, message, re.IGNORECASE)), "error")


@contextmanager
def empty_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="dreaming-call-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With its children: the program is often a launcher for another."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def run(
    name: str, words: Sequence[str], given: str, folder: Path, setup: Setup, variables: Mapping[str, str]
) -> tuple[str, str] | Reply:
    """What it wrote to stdout and stderr, or why it did not finish."""
    if (path := find(name, setup)) is None:
        where = f"at {setup.profile.program}" if setup.profile.program else "on the PATH or in the usual folders"
        advice = f'Install it, or give its absolute path as "program" under [models.{name}-cli] in the settings.'
        return Reply(f'There is no program "{name}" {where}. {advice}', fault="missing")
    # A launcher finds its interpreter beside itself.
    search = os.pathsep.join([setup.environ.get("PATH") or os.defpath, os.path.dirname(path)])
    env = {key: value for key, value in setup.environ.items() if key != "CLAUDECODE"} | {**variables, "PATH": search}
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            [path, *words], cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        return Reply(f"{path} could not be started: {error.strerror}. Install it again.", fault="missing")
    with process:
        try:
            out, err = process.communicate(given.encode(errors="replace"), setup.profile.timeout)
        except subprocess.TimeoutExpired:
            _stop(process)
            return Reply(fault="timeout")
        except BaseException:
            _stop(process)
            raise
    silent = f"It ended with status {process.returncode} and no result."
    return out.decode(errors="replace"), err.decode(errors="replace").strip() or silent
