"""Where Claude Code keeps transcripts and memory."""

import json
import os
import re
import struct
import unicodedata
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes

_LONGEST = 200
_DAYS_KEPT = 30


def days_kept(claude: Path) -> float:
    """How long Claude Code leaves a transcript after its last write."""
    try:
        days = json.loads(decode(read_bytes(claude / "settings.json") or b""))["cleanupPeriodDays"]
        return min(max(0, int(days)), 100_000)
    except (DreamingError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return _DAYS_KEPT


def folder_name(path: str) -> str:
    """The name under `projects/` for a working directory. It is lossy, so it cannot identify a project."""
    # Claude Code is JavaScript: it replaces and hashes UTF-16 code units, not characters.
    encoded = unicodedata.normalize("NFC", path).encode("utf-16-le", errors="surrogatepass")
    units = struct.unpack(f"<{len(encoded) // 2}H", encoded)
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _LONGEST:
        return name
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, suffix = min(number, 2**32 - number), ""
    while number or not suffix:
        number, digit = divmod(number, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{name[:_LONGEST]}-{suffix}"


def locate(name: str, start: Path | None = None) -> str:
    """A folder that has this name under `projects/`, if one is still there."""
    start = start or Path(Path.cwd().anchor)
    try:
        children = sorted(each for each in start.iterdir() if f"{name}-".startswith(f"{folder_name(str(each))}-"))
    except OSError:
        return ""
    found = (
        str(each) if folder_name(str(each)) == name else locate(name, each) for each in children if os.path.isdir(each)
    )
    return next(filter(None, found), "")
