"""When a hand-written rule came to stand as it does."""

import os
import re
import subprocess
from datetime import UTC, datetime

from dreaming.records.events import stamp
from dreaming.records.memories import Memory


def written_at(memory: Memory) -> str:
    """An ISO time, or "" when nothing says. A date alone counts from its end."""
    if memory.written:
        return f"{memory.written}T23:59:59.999Z"
    if memory.kind == "note":
        return ""
    folder, name = os.path.split(os.path.realpath(memory.file))
    command = ["git", "-c", "core.fsmonitor=false", "-C", folder, "blame", "--porcelain", "--no-textconv"]
    try:
        result = subprocess.run([*command, f"-L{memory.line},+1", "--", name], capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    seconds = re.search(rb"^author-time (\d+)$", result.stdout, re.MULTILINE)
    # An uncommitted line has no date, and one from the first commit may be older than the history.
    if not seconds or result.stdout.startswith(b"0" * 40) or b"\nboundary\n" in result.stdout:
        return ""
    return stamp(datetime.fromtimestamp(int(seconds[1]), UTC))
