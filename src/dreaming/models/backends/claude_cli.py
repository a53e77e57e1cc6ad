"""The back end `claude-cli`, which runs Claude Code under the user's own login."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.models.backends import program, sdk
from dreaming.models.backends.anthropic_api import FAULTS_BY_STOP_REASON, Usage
from dreaming.models.model import Setup
from dreaming.records.calls import Fault, Reply, Request

# This keeps the user's hooks, memory and MCP servers out of a call. --bare would drop the login too.
_SAFE_MODE = ("--safe-mode",)
# The same, for a Claude Code from before it had that option.
_OLDER_ISOLATION = (
    "--settings",
    '{"disableAllHooks":true,"autoMemoryEnabled":false}',
    "--strict-mcp-config",
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or a quoted "@path" is replaced by that file.
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
_FAULTS_BY_STATUS: dict[int | None, Fault] = {401: "logged-out", 429: "rate-limit"}


class _Result(Struct):
    """One message of Claude Code's JSON output. The one that matters has the type "result"."""

    type: str = ""
    subtype: str = ""
    is_error: bool = False
    result: str | None = None
    structured_output: Any = None
    errors: tuple[str, ...] = ()
    stop_reason: str | None = None
    api_error_status: int | None = None
    total_cost_usd: float | None = None
    usage: Usage | None = None


class ClaudeCli:
    """A model behind the `claude` program."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._isolation: tuple[str, ...] = _SAFE_MODE

    def ask(self, request: Request) -> Reply:
        """Return the model's answer, or a reply that has a fault."""
        isolation = self._isolation  # Read once, because a call in another thread may change it.
        max_output = str(self._setup.profile.max_output)
        with program.empty_folder() as folder:
            output = program.run(
                "claude",
                self._arguments(request, isolation),
                stdin_text=request.prompt,
                folder=folder,
                setup=self._setup,
                variables=_VARIABLES | {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": max_output},
            )
        if isinstance(output, Reply):
            return output

        reply = read(output.stdout)
        if reply is not None:
            return reply
        if isolation == _SAFE_MODE and "--safe-mode" in output.complaint:
            self._isolation = _OLDER_ISOLATION
            return self.ask(request)
        fault = program.fault_in(f"{output.stdout} {output.complaint}")
        return Reply(f"{output.complaint} {output.stdout}", fault=fault)

    def _arguments(self, request: Request, isolation: Sequence[str]) -> list[str]:
        arguments = ["-p", *isolation]
        arguments += ["--tools", ""]
        arguments += ["--system-prompt", request.system]
        arguments += ["--json-schema", json.dumps(request.schema)]
        arguments += ["--output-format", "json"]
        arguments += ["--no-session-persistence"]
        arguments += ["--model", self._setup.name]
        return arguments


def read(output: str) -> Reply | None:
    """Return the reply in Claude Code's JSON output, or None if the output holds no result."""
    # A launcher may print a line before the JSON. So if the whole is not JSON, each line is tried.
    for text in (output, *reversed(output.splitlines())):
        result = _parse_result(text)
        if result is not None:
            return _to_reply(result)
    return None


def _parse_result(text: str) -> _Result | None:
    """Return the result in a JSON document, or None. With `verbose` set, it is the last of a list of messages."""
    try:
        document: _Result | list[_Result] = msgspec.json.decode(text, type=_Result | list[_Result])
    except (msgspec.MsgspecError, RecursionError):
        return None
    messages = document if isinstance(document, list) else [document]
    for message in reversed(messages):
        if message.type == "result":
            return message
    return None


def _fault_for(status: int | None, message: str) -> Fault:
    if status is not None and sdk.is_server_fault(status):
        return "unreachable"
    return _FAULTS_BY_STATUS.get(status) or program.fault_in(message)


def _to_reply(result: _Result) -> Reply:
    usage = result.usage or Usage()
    text = " ".join([result.result or "", *result.errors]).strip()
    reply = Reply(
        text=text,
        input_tokens=usage.all_input_tokens,
        output_tokens=usage.output_tokens,
        usd=result.total_cost_usd,
    )
    if result.stop_reason in FAULTS_BY_STOP_REASON:
        return replace(reply, fault=FAULTS_BY_STOP_REASON[result.stop_reason])
    if result.subtype == "error_max_structured_output_retries":
        return replace(reply, fault="invalid")
    if result.is_error:
        return replace(reply, text=text or result.subtype, fault=_fault_for(result.api_error_status, text))
    if result.structured_output is not None:
        return replace(reply, text=json.dumps(result.structured_output))
    return reply
