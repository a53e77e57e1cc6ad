"""Which agent wrote a transcript, by its content, and the one way in to each reader."""

import hashlib
import os
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dreaming.records.events import Call, Cursor, Origin, Trace
from dreaming.transcripts.readers import etienne, line_logs
from dreaming.transcripts.readers.claude_code import reader as claude_code

if TYPE_CHECKING:
    from dreaming.transcripts.readers.documents import DocumentReader

# Matched against the start of a file. A quote inside a JSON string has a backslash, so no message can pass for these.
_SIGNS = {
    "opencode": rb'\ASQLite format 3\0|\A[^{]{0,9}\{\s*"id"\s*:\s*"ses_',
    "codex": rb'\A\x28\xb5\x2f\xfd|\A[^\n]*?(?<!\\)"type"\s*:\s*"(?:session_meta|response_item|event_msg)"',
    "gemini": rb'\A[^{]{0,9}\{[^{]*?(?<!\\)"projectHash"\s*:',
}


def agent_of(path: str) -> str:
    """Empty for the agents whose files only grow, and for what is nobody's."""
    try:
        if not os.path.isfile(path):
            return "opencode" * os.path.isfile(os.path.dirname(path))
        with open(path, "rb") as file:
            start = file.read(1024)
    except OSError:
        return ""
    found = next((agent for agent, sign in _SIGNS.items() if re.search(sign, start)), "")
    return found or "codex" * bool(re.fullmatch(r"rollout-\d{4}-.*\.jsonl", os.path.basename(path)))


def _appended(path: str) -> line_logs.LineReader:
    return etienne if etienne.is_chat(path) else claude_code


def _reader(agent: str) -> "DocumentReader":
    module: DocumentReader = import_module(f"dreaming.transcripts.readers.{agent}")
    return module


def revision(agent: str) -> int:
    """Of the reader for the agent that a trace names."""
    return _reader(agent).REVISION if agent and agent != "claude" else claude_code.REVISION


def peek(path: str) -> Origin:
    return (
        _reader(agent).origin(Path(path)) if (agent := agent_of(path)) else line_logs.peek(_appended(path), Path(path))
    )


def read(path: str, cursor: Cursor, waiting: Sequence[Call], listed: tuple[int, int]) -> tuple[Trace, Cursor, bool]:
    """`listed` is its size and time as they were found. The flag says whether this continues the earlier trace."""
    if not (agent := agent_of(path)):
        trace, cursor, resumed = line_logs.read_from(_appended(path), Path(path), cursor, waiting)
        return replace(trace, agent="etienne" if etienne.is_chat(path) else "claude"), cursor, resumed
    whole = _reader(agent)
    trace = replace(whole.trace(Path(path)), agent=agent)
    digest = hashlib.sha256(repr((trace.events, trace.counts)).encode(errors="replace")).hexdigest()[:32]
    return trace, Cursor(*listed, 0, digest, whole.REVISION), False
