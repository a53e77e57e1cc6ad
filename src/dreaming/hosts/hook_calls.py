"""Reads the tool call in a hook's input, however the agent spells it: what it does, and its error.

Hooks import this before every tool call, so it imports next to nothing.
"""

import json
import os
import re

from dreaming.agents.agent import Hooks
from dreaming.records.tool_arguments import edits_in, path_in

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

    from dreaming.adherence.events import ToolEvent

    Json = dict[str, Any]

_SHELL_TOOLS = ("bash", "powershell", "shell", "shell_command", "exec_command", "run_shell_command")
_EDITING_TOOLS = ("edit", "multiedit", "write", "notebookedit", "write_file", "replace", "apply_patch", "create")
_TRANSCRIPT_END_BYTES = 4 * 2**20  # Enough for the record of a call with a long output.

# An exit code other than 0, as in "Exit code: 1" or "exited with code 2".
_FAILED_EXIT = r"(?i)exit(?:ed with)? code:? -?[1-9]"


class ToolCall:
    """The tool call that an event is about."""

    def __init__(self, payload: "Json", hooks: Hooks, checkouts: tuple[str, ...]) -> None:
        """`checkouts` are the top of the session's own checkout, and then that of the main one."""
        self._payload = payload
        self._hooks = hooks
        self._checkouts = checkouts
        self._events: list[ToolEvent] | None = None

        self._tool = str(payload.get("tool_name"))
        self._is_edit = self._tool.lower() in _EDITING_TOOLS
        arguments = payload.get("tool_input")
        if isinstance(arguments, str) and self._is_edit:  # Copilot CLI gives a patch as it is.
            arguments = {"input": arguments}
        self._arguments: Json = arguments if isinstance(arguments, dict) else {}

        self.command = "" if self._is_edit else _command_in(self._arguments)
        self.is_shell = self._tool.lower() in _SHELL_TOOLS  # Any other tool may have a "command" too.
        paths = [edit.path for edit in edits_in(self._arguments)] if self._is_edit else [path_in(self._arguments)]
        self.paths = " ".join(path.removeprefix(checkouts[0]) for path in paths)
        self.text = f"{self.command} {self.paths} {self._tool}"  # What a trigger's needle is looked for in.

    def events(self) -> "list[ToolEvent]":
        """Return what the call does, as checks see it."""
        if self._events is None:
            self._events = self._read_events()
        return self._events

    def _read_events(self) -> "list[ToolEvent]":
        from dreaming.adherence import events

        cwd = os.path.realpath(self._payload.get("cwd") or os.getcwd())
        branch = _branch_of(self._checkouts[0])
        found = []
        if self.command:
            folder = self._arguments.get("workdir") or self._arguments.get("dir_path") or ""
            found += events.command_events(self.command, os.path.join(cwd, str(folder)), branch, self._checkouts)
        if self.is_shell:
            return found
        if self._is_edit:
            for edit in edits_in(self._arguments):
                path = _without_linked_folders(os.path.join(cwd, edit.path))
                is_new = edit.is_whole_file and not os.path.exists(path)
                project_path = events.project_path(path, self._checkouts)
                found.append(events.edit_event(project_path, edit.added, edit.removed, is_new=is_new, branch=branch))
            return found

        read_path = path_in(self._arguments)
        if read_path:
            read_path = events.project_path(_without_linked_folders(os.path.join(cwd, read_path)), self._checkouts)
        arguments = json.dumps(self._arguments, ensure_ascii=False)
        found += events.tool_events(self._tool, arguments, read_path=read_path, branch=branch)
        for name in _mcp_names(self._payload, self._hooks):
            found += events.tool_events(f"mcp__server__{name}", arguments, read_path="", branch=branch)
        return found


def _without_linked_folders(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _branch_of(checkout: str) -> str:
    """Return the branch that is checked out, or "" if there is none or git's files cannot be read."""
    git_folder = os.path.join(checkout, ".git")
    try:
        if os.path.isfile(git_folder):  # A worktree's names its real folder.
            with open(git_folder, encoding="utf-8") as link:
                git_folder = os.path.join(checkout, link.read().strip().removeprefix("gitdir: "))
        with open(os.path.join(git_folder, "HEAD"), encoding="utf-8") as head:
            return head.read().strip().partition("ref: refs/heads/")[2]
    except (OSError, ValueError):
        return ""


def _command_in(arguments: "Json") -> str:
    command = arguments.get("command") or arguments.get("cmd") or ""
    if isinstance(command, list):
        import shlex

        return shlex.join(command)
    return str(command)


def _mcp_names(payload: "Json", hooks: Hooks) -> list[str]:
    """Return what an MCP tool may be called without its server's name. For any other tool, return nothing."""
    if payload.get("mcp_context"):  # Gemini CLI's "mcp_my_git_create_issue" does not show where the server ends.
        return [str(payload["mcp_context"]["tool_name"])]

    tool = str(payload.get("tool_name"))
    if not hooks.mcp_separator:
        return []  # The tool's own name shows where the server's ends.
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
