"""The back end `codex-cli`, which runs Codex under the user's own login."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import decode, read_bytes
from dreaming.models.backends import program
from dreaming.models.model import Setup
from dreaming.records.calls import Reply, Request

_BASE_ARGUMENTS = (
    "exec",
    "--json",
    "--ephemeral",
    "--ignore-user-config",
    "--ignore-rules",
    "--skip-git-repo-check",
    "--sandbox",
    "read-only",
)
# Codex has no one switch for its tools. Each is turned off with -c, where a feature that it lacks is no error.
_DISABLED_FEATURES = (
    "shell_tool",
    "unified_exec",
    "view_image",
    "apps",
    "plugins",
    "tool_suggest",
    "multi_agent",
    "goals",
    "browser_use",
    "computer_use",
    "image_generation",
    "hooks",
    "codex_hooks",
    "memories",
)
_SETTINGS = ('web_search="disabled"', "project_doc_max_bytes=0", "skills.include_instructions=false")
_TOOL_ITEM_TYPES = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")

# The dollar sign of "$deploy", which would make Codex load the skill of that name.
_SKILL_SIGN = re.compile(r"\$(?=[a-z])")
_HARMLESS_DOLLAR = "$\N{ZERO WIDTH SPACE}"


class _Part(Struct):
    """An event's item, error or usage. Each of those has some of these fields."""

    type: str = ""
    text: str = ""
    message: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


class _Event(Struct):
    """One line of Codex's JSON output."""

    type: str
    message: str = ""
    item: _Part | None = None
    error: _Part | None = None
    usage: _Part | None = None


class CodexCli:
    """A model behind the `codex` program."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def ask(self, request: Request) -> Reply:
        """Return the model's answer, or a reply that has a fault."""
        prompt = _SKILL_SIGN.sub(_HARMLESS_DOLLAR, f"{request.system}\n\n{request.prompt}")
        with program.empty_folder() as folder:
            schema_path = folder / "schema.json"
            answer_path = folder / "answer.json"
            schema_path.write_text(json.dumps(request.schema))
            output = program.run(
                "codex",
                self._arguments(schema_path, answer_path),
                stdin_text=prompt,
                folder=folder,
                setup=self._setup,
                variables={},
            )
            if isinstance(output, Reply):
                return output
            last_message = decode(read_bytes(answer_path) or b"")
            return read(output.stdout, output.complaint, last_message)

    def _arguments(self, schema_path: Path, answer_path: Path) -> list[str]:
        arguments = list(_BASE_ARGUMENTS)
        for feature in _DISABLED_FEATURES:
            arguments += ["-c", f"features.{feature}=false"]
        for setting in _SETTINGS:
            arguments += ["-c", setting]
        if self._setup.name:
            arguments += ["--model", self._setup.name]
        arguments += ["--output-schema", str(schema_path)]
        arguments += ["--output-last-message", str(answer_path)]
        arguments += ["-"]  # The prompt is on stdin.
        return arguments


def read(output: str, complaint: str, last_message: str = "", *, tools: bool = False) -> Reply:
    """Return the reply in Codex's JSON output.

    The answer is `last_message` if that is given. `complaint` is what to say if the turn failed and no event says why.
    Unless `tools` is set, an answer that was made with a tool is a fault.
    """
    events = _parse_events(output)
    items = [event.item for event in events if event.item is not None]
    usage = _first_usage(events)
    reply = Reply(
        text=last_message or _last_agent_message(items),
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
    )
    if not tools:
        for item in items:
            if item.type in _TOOL_ITEM_TYPES:
                message = f"It used a tool ({item.type}) though all were off, so its answer is not used."
                return replace(reply, text=message, fault="error")
    if any(event.type == "turn.completed" for event in events):
        return reply  # Any error before that was retried.
    message = _last_error(events) or complaint
    return replace(reply, text=message, fault=program.fault_in(message))


def _parse_events(output: str) -> list[_Event]:
    events = []
    for line in output.split("\n"):
        try:
            events.append(msgspec.json.decode(line, type=_Event))
        except (msgspec.MsgspecError, RecursionError):
            continue  # A launcher's line. If the end of the turn is missing too, that is reported.
    return events


def _first_usage(events: Sequence[_Event]) -> _Part:
    for event in events:
        if event.usage is not None:
            return event.usage
    return _Part()


def _last_agent_message(items: Sequence[_Part]) -> str:
    for item in reversed(items):
        if item.type == "agent_message":
            return item.text
    return ""


def _last_error(events: Sequence[_Event]) -> str:
    for event in reversed(events):
        message = event.message
        if event.error is not None:
            message = event.error.message
        if message:
            return message
    return ""
