"""Reads the tool call in a hook's input, however the agent spells it: its command, its paths and its error.

Hooks import this before every tool call, so it imports next to nothing.
"""

import json
import os
import re

from dreaming.agents.agent import Hooks
from dreaming.records.trigger_matching import tool_name

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

_EDITING_TOOLS = ("edit", "multiedit", "write", "notebookedit", "write_file", "replace", "apply_patch")
_PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_TRANSCRIPT_END_BYTES = 4 * 2**20  # Enough for the record of a call with a long output.

# A line of a patch that names a file, as in "*** Update File: src/app.ts" or "*** Move to: src/main.ts".
_PATCHED_FILE = r"(?m)^\*\*\* \w+ (?:File|to): (.+)"
# An exit code other than 0, as in "Exit code: 1" or "exited with code 2".
_FAILED_EXIT = r"(?i)exit(?:ed with)? code:? -?[1-9]"


class ToolCall:
    """What triggers look at in the tool call that an event is about. Paths start at the top of `checkout`."""

    def __init__(self, payload: "Json", hooks: Hooks, checkout: str) -> None:
        tool = str(payload.get("tool_name")).lower()
        arguments = payload.get("tool_input")
        if isinstance(arguments, str) and tool in _EDITING_TOOLS:  # Copilot CLI gives a patch as it is.
            tool = "apply_patch"
            arguments = {"command": arguments}
        if not isinstance(arguments, dict):
            arguments = {}

        self.is_edit = tool in _EDITING_TOOLS
        if tool == "apply_patch":  # Its "command" is the patch.
            self.command = ""
            paths = re.findall(_PATCHED_FILE, arguments.get("patchText") or _command_in(arguments))
        else:
            self.command = " ".join([_command_in(arguments), *_mcp_names(payload, hooks)]).strip()
            paths = [_path_in(arguments)]
        self.paths = " ".join(path.removeprefix(checkout) for path in paths)


def _command_in(arguments: "Json") -> str:
    command = arguments.get("command") or arguments.get("cmd") or ""
    if isinstance(command, list):
        return " ".join(command)
    return str(command)


def _path_in(arguments: "Json") -> str:
    for name in _PATH_ARGUMENTS:
        if arguments.get(name):
            return str(arguments[name])
    return ""


def _mcp_names(payload: "Json", hooks: Hooks) -> list[str]:
    """Return what an MCP tool may be called without its server's name. For any other tool, return nothing."""
    if payload.get("mcp_context"):  # Gemini CLI's "mcp_my_git_create_issue" does not show where the server ends.
        return [str(payload["mcp_context"]["tool_name"])]

    tool = str(payload.get("tool_name"))
    if not hooks.mcp_separator:
        return [tool_name(tool)]
    # The server's name and the tool's may both hold the separator, so the tool's may start after any.
    names = []
    while hooks.mcp_separator in tool:
        tool = tool.partition(hooks.mcp_separator)[2]
        names.append(tool)
    return names


def tool_error(payload: "Json") -> str:
    """Return the error that the tool itself gave, or "". To most agents, a command's exit code is not one."""
    error = payload.get("error")
    response = payload.get("tool_response")
    if not error and isinstance(response, dict):
        error = response.get("error")
    if isinstance(error, dict):
        error = error.get("message") or error
    return str(error or "")


def error_in(payload: "Json", hooks: Hooks) -> str:
    """Return the error or the output of a tool call that failed, or "" if it did not fail."""
    error = tool_error(payload)
    if error:
        return error
    response = payload.get("tool_response") or payload.get("tool_result") or ""
    if hooks.outcome_is_in_transcript:
        # With no record to go by, a needless reminder costs less than a missed one.
        if _recorded_status(payload) == "completed":
            return ""
        return str(response)

    if isinstance(response, dict):
        response = response.get("llmContent") or response.get("text_result_for_llm") or ""
    output = str(response)
    if re.search(_FAILED_EXIT, output):
        return output
    return ""


def _recorded_status(payload: "Json") -> str:
    """Return the status that Codex's transcript gives the call, such as "failed", or "" if it has none."""
    call_id = payload.get("tool_use_id")
    path = payload.get("transcript_path")
    if not call_id or not path or not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TRANSCRIPT_END_BYTES))
        transcript_end = file.read()

    position = transcript_end.rfind(f'"id":"{call_id}"'.encode())
    if position < 0:
        return ""
    line_start = transcript_end.rfind(b"\n", 0, position) + 1
    line = transcript_end[line_start:].partition(b"\n")[0]
    try:
        return str(json.loads(line)["payload"]["item"]["status"])
    except (ValueError, KeyError):  # The line is still being written, or it is another kind of record.
        return ""
