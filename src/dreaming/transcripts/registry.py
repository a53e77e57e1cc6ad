"""Which agent wrote a transcript, and the one way in to each agent's reader."""

import hashlib
import os
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dreaming.agents.agent import Agent
from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS
from dreaming.records.events import Call, Cursor, Origin, Trace
from dreaming.transcripts.readers import line_logs

if TYPE_CHECKING:
    from dreaming.transcripts.readers.documents import DocumentReader

_START_BYTES = 1024


def claimant(path: str) -> Agent | None:
    """Return the agent that a file's start or name points to, or None if there is no such sign."""
    if not os.path.isfile(path):
        is_in_a_database = os.path.isfile(os.path.dirname(path))
        return claimant(os.path.dirname(path)) if is_in_a_database else None
    try:
        with open(path, "rb") as file:
            start = file.read(_START_BYTES)
    except OSError:
        return None  # Reading it will say why.
    for agent in AGENTS.values():
        if agent.transcript_start and re.search(agent.transcript_start, start):
            return agent
    for agent in AGENTS.values():
        if agent.transcript_name and re.fullmatch(agent.transcript_name, os.path.basename(path)):
            return agent
    return None


def agent_of(path: str) -> Agent:
    """Return the agent whose reader takes this transcript."""
    return claimant(path) or CLAUDE


def reader_of(agent: Agent) -> Any:
    """Return the agent's reader, a `LineReader` or a `DocumentReader`. It is imported when it is first needed."""
    return import_module(f"dreaming.transcripts.readers.{agent.reader}")


def revision(agent_name: str) -> int:
    """Return the revision of the reader for the agent that a trace names. The oldest traces name none."""
    number: int = reader_of(AGENTS.get(agent_name, CLAUDE)).REVISION
    return number


def peek(path: str) -> Origin:
    """Return where the session started, without reading all of it."""
    agent = agent_of(path)
    if agent.only_appends:
        return line_logs.peek(reader_of(agent), Path(path))
    reader: DocumentReader = reader_of(agent)
    return reader.origin(Path(path))


def read(path: str, cursor: Cursor, waiting: Sequence[Call], listed: tuple[int, int]) -> tuple[Trace, Cursor, bool]:
    """Return what is new in a transcript, the cursor after it, and whether this continues the earlier trace.

    `waiting` are the calls that had no result at `cursor`. `listed` is the file's size and time when it was found.
    """
    agent = agent_of(path)
    if agent.only_appends:
        trace, cursor, is_continued = line_logs.read_from(reader_of(agent), Path(path), cursor, waiting)
        return replace(trace, agent=agent.name), cursor, is_continued
    reader: DocumentReader = reader_of(agent)
    trace = replace(reader.trace(Path(path)), agent=agent.name)
    content = repr((trace.events, trace.counts)).encode(errors="replace")
    return trace, Cursor(*listed, 0, hashlib.sha256(content).hexdigest()[:32], reader.REVISION), False
