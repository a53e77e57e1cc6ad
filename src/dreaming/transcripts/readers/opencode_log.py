"""Finding the slash commands in OpenCode's log.

OpenCode stores a command's template exactly as it stores a typed prompt. Only its log says that a command ran.
"""

import math
import re
from collections import defaultdict
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from dreaming.records.events import instant
from dreaming.transcripts.readers.documents import read_lines

# The line for a command: "timestamp=2026-03-01T09:00:00.000Z level=INFO run=5d message=command session.id=ses_4f2a".
# No field before the message is quoted, so text that the log quotes cannot pass for such a line.
_COMMAND = re.compile(rb'timestamp=([\w:.+-]+) [^"]*?\bmessage=command session\.id=([\w-]+)')


def command_times(data_folder: Path, session_id: str) -> list[int]:
    """Return when each of a session's commands started, in milliseconds since 1970."""
    log = data_folder / "log/opencode.log"
    if not log.is_file():
        return []
    status = log.stat()
    return _commands_by_session(log, (status.st_size, status.st_mtime_ns)).get(session_id, [])


@lru_cache(maxsize=1)
def _commands_by_session(log: Path, _version: tuple[int, int]) -> dict[str, list[int]]:
    """Return the times of all the commands. One log serves every session, so it is read once for each version."""
    times = defaultdict(list)
    with log.open("rb") as file:
        for line in read_lines(file, max_bytes=math.inf):
            command = _COMMAND.match(line) if b"message=command" in line else None
            if not command:
                continue
            started = instant(command[1].decode())
            if started:
                times[command[2].decode()].append(round(datetime.fromisoformat(started).timestamp() * 1000))
    return times
