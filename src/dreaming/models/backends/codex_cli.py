"""`codex-cli`: Codex, under the user's own login."""

import json
import re

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import decode, read_bytes
from dreaming.models.backends import program
from dreaming.models.model import Setup
from dreaming.records.calls import Reply, Request

_FLAGS = "exec --json --ephemeral --ignore-user-config --ignore-rules --skip-git-repo-check --sandbox read-only"
# Codex has no one switch for its tools. Given with -c, a feature that this version lacks is no error.
_FEATURES = (
    "shell_tool unified_exec view_image apps plugins tool_suggest multi_agent goals "
    "browser_use computer_use image_generation hooks codex_hooks memories"
)
_SETTINGS = (
    *(f"features.{name}=false" for name in _FEATURES.split()),
    'web_search="disabled"',
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
)
_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")
_SKILL = re.compile(r"\$(?=[a-z])")  # "$name" loads the skill of that name.


class _Part(Struct):
    type: str = ""
    text: str = ""
    message: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


class _Event(Struct):
    type: str
    message: str = ""
    item: _Part | None = None
    error: _Part | None = None
    usage: _Part | None = None


def _events(output: str) -> list[_Event]:
    events = []
    for line in output.split("\n"):
        try:
            events.append(msgspec.json.decode(line, type=_Event))
        except (msgspec.MsgspecError, RecursionError):
            continue  # A launcher's line. If the turn's end is missing too, that is reported.
    return events


def read(output: str, complaint: str, last_message: str = "", *, tools: bool = False) -> Reply:
    events = _events(output)
    used = next((event.usage for event in events if event.usage), _Part())
    items = [event.item for event in events if event.item]
    said = last_message or next((item.text for item in reversed(items) if item.type == "agent_message"), "")
    reply = Reply(said, used.input_tokens, used.output_tokens)
    if tool := next((item.type for item in items if item.type in _TOOLS and not tools), None):
        return replace(
            reply, text=f"It used a tool ({tool}) though all were off, so its answer is not used.", fault="error"
        )
    if any(event.type == "turn.completed" for event in events):
        return reply  # Any error before that was retried.
    errors = [event.error.message if event.error else event.message for event in events]
    message = next(filter(None, reversed(errors)), complaint)
    return replace(reply, text=message, fault=program.fault_in(message))


class CodexCli:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def ask(self, request: Request) -> Reply:
        given = _SKILL.sub("$\u200b", f"{request.system}\n\n{request.prompt}")
        with program.empty_folder() as folder:
            schema, answer = folder / "schema.json", folder / "answer.json"
            schema.write_text(json.dumps(request.schema))
            words = [*_FLAGS.split(), *(word for setting in _SETTINGS for word in ("-c", setting))]
            words += ["--model", self._setup.name] if self._setup.name else []
            words += ["--output-schema", str(schema), "--output-last-message", str(answer), "-"]
            output = program.run("codex", words, given, folder, self._setup, {})
            if isinstance(output, Reply):
                return output
            return read(*output, decode(read_bytes(answer) or b""))
