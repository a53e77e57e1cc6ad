"""Writing invented sessions in Claude Code's format, for the demo, the evals and the self-test."""

import json
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from dreaming.agents.claude_folders import folder_name
from dreaming.records.events import stamp

_TIME_BETWEEN_RECORDS = timedelta(seconds=20)
_REJECTION = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
_MISSING_FILE = "<tool_use_error>File does not exist.</tool_use_error>"


class Transcript:
    """An invented session. Each step returns the transcript, so that steps can be chained.

    Transcript("demo", project, start).says("Run the tests").runs("pytest").save(home)
    """

    def __init__(self, name: str, cwd: Path, start: datetime) -> None:
        """Start an empty session. The same name always gives the same ids."""
        self.id = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
        self.cwd = cwd
        self.records: list[dict[str, Any]] = []
        self._start = start

    def record(self, kind: str, **fields: object) -> Self:
        """Add a record of any type. `fields` add to those that every record has, or replace them."""
        position = len(self.records)
        common_fields = {
            "type": kind,
            "uuid": str(uuid.uuid5(uuid.UUID(self.id), str(position))),
            "sessionId": self.id,
            "cwd": str(self.cwd),
            "version": "2.1.0",
            "timestamp": stamp(self._start + position * _TIME_BETWEEN_RECORDS),
        }
        self.records.append(common_fields | fields)
        return self

    def says(self, content: object, **fields: object) -> Self:
        """Add a message under the user's role: a string, or a list of blocks."""
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def replies(self, text: str) -> Self:
        """Add a reply from the agent."""
        return self._add_reply({"type": "text", "text": text})

    def calls(
        self,
        tool: str,
        arguments: dict[str, str],
        result: str = "ok",
        *,
        failed: bool = False,
    ) -> Self:
        """Add a tool call and its result."""
        ref = f"toolu_{self.id}_{len(self.records)}"
        self._add_reply({"type": "tool_use", "id": ref, "name": tool, "input": arguments})
        block = {"type": "tool_result", "tool_use_id": ref, "content": result, "is_error": failed}
        return self.says([block])

    def runs(self, command: str, result: str = "ok", *, failed: bool = False) -> Self:
        """Add a shell command and its result."""
        return self.calls("Bash", {"command": command}, result, failed=failed)

    def reads(self, path: str, *, missing: bool = False) -> Self:
        """Add a read of a file under the session's folder, which fails if the file is `missing`."""
        arguments = {"file_path": str(self.cwd / path)}
        if missing:
            return self.calls("Read", arguments, _MISSING_FILE, failed=True)
        return self.calls("Read", arguments)

    def is_refused(self, command: str, reason: str) -> Self:
        """Add a shell command that the person rejects, with their reason."""
        return self.runs(command, _REJECTION + reason, failed=True)

    def save(self, home: Path) -> Path:
        """Write the session where Claude Code would keep it under `home`, and return the path."""
        path = home / ".claude" / "projects" / folder_name(str(self.cwd)) / f"{self.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = [json.dumps(record) + "\n" for record in self.records]
        path.write_bytes("".join(lines).encode())
        return path

    def _add_reply(self, block: dict[str, object]) -> Self:
        message = {
            "id": f"msg_{self.id}_{len(self.records)}",
            "role": "assistant",
            "content": [block],
            "usage": {"input_tokens": 900, "output_tokens": 60},
        }
        return self.record("assistant", message=message)
