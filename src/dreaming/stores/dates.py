"""When a hand-written rule came to stand as it does."""

import os
import re
from datetime import UTC, datetime

from dreaming.records.events import stamp
from dreaming.records.memories import Memory
from dreaming.repository.history import git


def written_at(memory: Memory) -> str:
    """An ISO time, or "" when nothing says. A date alone counts from its end."""
    if memory.written:
        return f"{memory.written}T23:59:59.999Z"
    if memory.kind == "note":
        return ""
    folder, name = os.path.split(os.path.realpath(memory.file))
    blame = git(folder, "blame", "--porcelain", "--no-textconv", f"-L{memory.line},+1", "--", name) or b""
    seconds = re.search(rb"^author-time (\d+)$", blame, re.MULTILINE)
    # An uncommitted line has no date, and one from the first commit may be older than the history.
    if not seconds or blame.startswith(b"0" * 40) or b"\nboundary\n" in blame:
        return ""
    return stamp(datetime.fromtimestamp(int(seconds[1]), UTC))
