"""Where Claude Code keeps transcripts and memory, and for how long."""

import json
import os
import re
import struct
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes

_DEFAULT_DAYS_KEPT = 30
_MAX_DAYS_KEPT = 100_000
_MAX_NAME_LENGTH = 200  # Claude Code cuts a longer name here, and adds a hash of the path.
_BASE_36_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"

# What Claude Code turns into a dash, such as the "/" and "_" of "/srv/my_app".
_NOT_ALPHANUMERIC = re.compile("[^A-Za-z0-9]")


def days_kept(claude: Path) -> float:
    """Return how many days Claude Code leaves a transcript after its last write."""
    try:
        settings = json.loads(decode(read_bytes(claude / "settings.json") or b""))
        days = int(settings["cleanupPeriodDays"])
    except (DreamingError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return _DEFAULT_DAYS_KEPT
    return min(max(0, days), _MAX_DAYS_KEPT)


def folder_name(path: str) -> str:
    """Return the name under `projects/` for a working directory.

    The name is lossy, so it cannot identify a project.
    """
    # Claude Code is JavaScript: it replaces and hashes UTF-16 code units, not characters.
    encoded = unicodedata.normalize("NFC", path).encode("utf-16-le", errors="surrogatepass")
    code_units = struct.unpack(f"<{len(encoded) // 2}H", encoded)
    name = _NOT_ALPHANUMERIC.sub("-", "".join(map(chr, code_units)))
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    return f"{name[:_MAX_NAME_LENGTH]}-{_in_base_36(_hash(code_units))}"


def _hash(code_units: Sequence[int]) -> int:
    """Return Claude Code's hash of a string: the absolute value of a signed 32-bit number."""
    number = 0
    for unit in code_units:
        number = (number * 31 + unit) % 2**32
    return min(number, 2**32 - number)


def _in_base_36(number: int) -> str:
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = _BASE_36_DIGITS[digit] + digits
    return digits or "0"


def locate(name: str, start: Path | None = None) -> str:
    """Return a folder that has this name under `projects/`, or "" if none is there any more.

    The search goes down from `start`, or else from the root of the file system.
    """
    start = start or Path(Path.cwd().anchor)
    try:
        children = [child for child in start.iterdir() if _may_lead_to(child, name)]
    except OSError:
        return ""
    for child in sorted(children):
        if not os.path.isdir(child):
            continue
        if folder_name(str(child)) == name:
            return str(child)
        deeper = locate(name, child)
        if deeper:
            return deeper
    return ""


def _may_lead_to(folder: Path, name: str) -> bool:
    """Return whether this folder, or one inside it, could have this name under `projects/`."""
    return f"{name}-".startswith(f"{folder_name(str(folder))}-")
