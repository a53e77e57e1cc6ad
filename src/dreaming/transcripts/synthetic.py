"""Writing invented sessions in Claude Code's format."""

import json
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from dreaming.agents.claude_folders import folder_name
from dreaming.records.events import stamp

_REJECTED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


class Transcript:
    def __init__(self, name: str, cwd: Path, start: datetime) -> None:
        self.id = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
        self.cwd = cwd
        self.records: list[dict[str, Any]] = []
        self._start = start

    def record(self, kind: str, **fields: object) -> Self:
        number = len(self.records)
        envelope = {
            "type": kind,
            "uuid": str(uuid.uuid5(uuid.UUID(self.id), str(number))),
            "sessionId": self.id,
            "cwd": str(self.cwd),
            "version": "2.1.0",
            "timestamp": stamp(self._start + timedelta(seconds=20 * number)),
        }
        self.records.append(envelope | fields)
        return self

    def says(self, content: object, **fields: object) -> Self:
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def _reply(self, block: dict[str, object]) -> Self:
        usage = {"input_tokens": 900, "output_tokens": 60}
        message = {"id": f"msg_{self.id}_{len(self.records)}", "role": "assistant", "content": [block], "usage": usage}
        return self.record("assistant", message=message)

    def replies(self, text: str) -> Self:
        return self._reply({"type": "text", "text": text})

    def calls(self, tool: str, given: dict[str, str], result: str = "ok", *, failed: bool = False) -> Self:
        ref = f"toolu_{self.id}_{len(self.records)}"
        self._reply({"type": "tool_use", "id": ref, "name": tool, "input": given})
        return self.says([{"type": "tool_result", "tool_use_id": ref, "content": result, "is_error": failed}])

    def runs(self, command: str, result: str = "ok", *, failed: bool = False) -> Self:
        return self.calls("Bash", {"command": command}, result, failed=failed)

    def reads(self, path: str, *, missing: bool = False) -> Self:
        result = "<tool_use_error>File does not exist.</tool_use_error>" if missing else "ok"
        return self.calls("Read", {"file_path": str(self.cwd / path)}, result, failed=missing)

    def is_refused(self, command: str, reason: str) -> Self:
        return self.runs(command, _REJECTED + reason, failed=True)

    def save(self, home: Path) -> Path:
        path = home / ".claude" / "projects" / folder_name(str(self.cwd)) / f"{self.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(json.dumps(record).encode() + b"\n" for record in self.records))
        return path
