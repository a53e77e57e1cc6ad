"""`claude-cli`: Claude Code, under the user's own login."""

import json
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreaming.models.backends import program
from dreaming.models.backends.anthropic_api import STOPS, Usage
from dreaming.models.model import Setup
from dreaming.records.calls import Fault, Reply, Request

# Not --bare, which drops the login too.
_SAFE = ("--safe-mode",)
_SAFE_BEFORE_THAT = ("--settings", '{"disableAllHooks":true,"autoMemoryEnabled":false}', "--strict-mcp-config")
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or a quoted "@path" is replaced by that file.
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
_STATUS: dict[int | None, Fault] = {401: "logged-out", 429: "rate-limit"}


class _Result(Struct):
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


def _result(output: str) -> _Result | None:
    """With `verbose` set, it is the last of a list. A launcher may print a line before it."""
    for text in (output, *reversed(output.splitlines())):
        try:
            found = msgspec.json.decode(text, type=_Result | list[_Result])
        except (msgspec.MsgspecError, RecursionError):
            continue
        if results := [each for each in (found if isinstance(found, list) else [found]) if each.type == "result"]:
            return results[-1]
    return None


def _reply(result: _Result) -> Reply:
    used = result.usage or Usage()
    said = " ".join([result.result or "", *result.errors]).strip()
    reply = Reply(said, used.read, used.output_tokens, result.total_cost_usd)
    if fault := STOPS.get(result.stop_reason):
        return replace(reply, fault=fault)
    if result.subtype == "error_max_structured_output_retries":
        return replace(reply, fault="invalid")
    if result.is_error:
        fault = _STATUS.get(result.api_error_status) or program.fault_in(said)
        return replace(reply, text=said or result.subtype, fault=fault)
    return reply if result.structured_output is None else replace(reply, text=json.dumps(result.structured_output))


def read(output: str) -> Reply | None:
    return _reply(result) if (result := _result(output)) else None


class ClaudeCli:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._isolation: tuple[str, ...] = _SAFE

    def ask(self, request: Request) -> Reply:
        isolation = self._isolation
        words = [
            *("-p", *isolation, "--tools", "", "--system-prompt", request.system),
            *("--json-schema", json.dumps(request.schema), "--output-format", "json"),
            *("--no-session-persistence", "--model", self._setup.name),
        ]
        variables = _VARIABLES | {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(self._setup.profile.max_output)}
        with program.empty_folder() as folder:
            output = program.run("claude", words, request.prompt, folder, self._setup, variables)
        if isinstance(output, Reply):
            return output
        if reply := read(output[0]):
            return reply
        if isolation == _SAFE and "--safe-mode" in output[1]:
            self._isolation = _SAFE_BEFORE_THAT
            return self.ask(request)
        return Reply(f"{output[1]} {output[0]}", fault=program.fault_in(" ".join(output)))
