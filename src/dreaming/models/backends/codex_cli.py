"""The back end `codex-cli`, which runs Codex under the user's own login."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.files import decode, read_bytes
from dreaming.models.backends import codex_setup, program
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
_ACCOUNT_CATALOGUE = ("debug", "models")  # The models that the user may use.
_BUNDLED_CATALOGUE = ("debug", "models", "--bundled")  # This needs no network, and works with any config.toml.
_ANSWER_FILE = "answer.json"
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
        self._catalogue: bytes | None = None  # Codex is asked for it at the first call.

    def ask(self, request: Request) -> Reply:
        """Return the model's answer, or a reply that has a fault."""
        with program.empty_folder() as folder:
            catalogue = self._catalogue or self._ask_for_catalogue(folder)
            if isinstance(catalogue, Reply):
                return catalogue
            self._catalogue = catalogue

            arguments = self._prepare(request, catalogue, folder)
            output = self._run(arguments, folder, _SKILL_SIGN.sub(_HARMLESS_DOLLAR, request.prompt))
            if isinstance(output, Reply):
                return output
            last_message = decode(read_bytes(folder / _ANSWER_FILE) or b"")

        reply = read(output.stdout, output.complaint, last_message)
        if reply.fault == "logged-out" and codex_setup.has_key(self._setup.environ):
            return replace(reply, fault="key")
        return reply

    def _ask_for_catalogue(self, folder: Path) -> bytes | Reply:
        """Return Codex's catalogue of models without their tools, or a reply that says why there is none."""
        commands = [_ACCOUNT_CATALOGUE, _BUNDLED_CATALOGUE]
        if codex_setup.server_address(self._setup.environ):  # The key is for that server, so OpenAI is not asked.
            commands = [_BUNDLED_CATALOGUE]

        complaint = ""
        for command in commands:
            output = self._run(command, folder)
            if isinstance(output, Reply):
                return output
            catalogue = codex_setup.catalogue_without_tools(output.stdout)
            if catalogue is not None:
                return catalogue
            complaint = output.complaint
        cause = 'Its tools cannot be turned off, because "codex debug models" failed.'
        return Reply(f"{cause} Update Codex. It said: {complaint}", fault="missing")

    def _prepare(self, request: Request, catalogue: bytes, folder: Path) -> list[str]:
        """Write the files that a call needs in its folder, and return its arguments."""
        schema_path = folder / "schema.json"
        instructions_path = folder / "instructions.md"
        catalogue_path = folder / "models.json"
        schema_path.write_text(json.dumps(request.schema))
        instructions_path.write_bytes(request.system.encode())
        catalogue_path.write_bytes(catalogue)

        environ = self._setup.environ
        arguments = list(_BASE_ARGUMENTS)
        arguments += codex_setup.plain_model_arguments(instructions_path, catalogue_path)
        arguments += codex_setup.server_arguments(codex_setup.server_address(environ), environ)
        if self._setup.name:
            arguments += ["--model", self._setup.name]
        arguments += ["--output-schema", str(schema_path)]
        arguments += ["--output-last-message", str(folder / _ANSWER_FILE)]
        arguments += ["-"]  # The prompt is on stdin.
        return arguments

    def _run(self, arguments: Sequence[str], folder: Path, prompt: str = "") -> program.Output | Reply:
        variables = {}
        if codex_setup.has_key(self._setup.environ):
            # Only another home keeps the global AGENTS.md out. A login would not move with it.
            empty_home = folder / "home"
            empty_home.mkdir(exist_ok=True)
            variables["CODEX_HOME"] = str(empty_home)
        return program.run("codex", arguments, stdin_text=prompt, folder=folder, setup=self._setup, variables=variables)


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
