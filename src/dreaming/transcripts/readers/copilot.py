"""The reader for Copilot CLI's sessions: one event a line, with those of its subagents among them."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from dreaming.records.events import Call, CallKind, Origin, Trace, Usage
from dreaming.transcripts.readers.builder import Builder
from dreaming.transcripts.readers.claude_code.speech import without_command
from dreaming.transcripts.readers.documents import read_lines
from dreaming.transcripts.readers.loose_json import (
    Json,
    as_number,
    as_object,
    as_objects,
    as_path,
    as_text,
    object_at,
    parse_object,
)

REVISION = 2  # Increase this to have transcripts read again, after a change to what is read.

_ACTIONS: dict[str, CallKind] = {
    "bash": "shell",
    "powershell": "shell",
    "view": "read",
    "grep": "search",
    "rg": "search",
    "glob": "search",
    "create": "edit",
    "edit": "edit",
    "apply_patch": "edit",
}
# The tools that fetch the output of a command which is running in the background.
_SHELL_READERS = ("read_bash", "read_powershell")
# A system prompt is logged after the message that it goes with. So a message is held back until one of these events,
# by which time it is known whether a person typed it.
_EVENTS_AFTER_SYSTEM_PROMPT = ("user.message", "assistant.message", "tool.execution_start", "session.resume")
# No field marks `copilot --prompt`. Only the first line of its system prompt does, with these words.
_NOBODY_AT_THE_KEYBOARD = "non-interactive mode"

# The last line of a command's output, once it has ended: "<shellId: 0 completed with exit code 3>".
_SHELL_ENDED = re.compile(r"<shellId: (\S+) completed with exit code (-?\d{1,10})>")
# In the last line of a command that goes on running: "<command with shellId: 0 is still running…>".
_SHELL_ID = re.compile(r"shellId: ([\w-]+)")


def origin(path: Path) -> Origin:
    """Return the folder and branch that the session's first event names."""
    with path.open("rb") as file:
        first_line = next(read_lines(file, max_bytes=math.inf), b"")
    context = object_at(parse_object(first_line) or {}, "data", "context")
    return Origin(as_path(context.get("cwd")), as_text(context.get("branch")))


def trace(path: Path) -> Trace:
    """Return a session's trace, not yet redacted."""
    session = _Session()
    with path.open("rb") as file:
        session.read(read_lines(file, max_bytes=math.inf))
    return session.build()


def _typed_part(message: Json) -> str:
    """Return what a person typed in a message, or "" if Copilot wrote it.

    A message has the text that was shown and the text that was sent. For a command such as `/review`,
    Copilot shows a caption of its own, and sends a template.
    """
    if message.get("source") not in (None, "user") or message.get("isAutopilotContinuation"):
        return ""
    shown = as_text(message.get("content")).strip()
    sent = as_text(message.get("transformedContent"))
    if shown.startswith("/"):
        return without_command(shown)
    if sent and shown not in sent:
        return ""
    return shown


def _arguments_of(call: Json) -> Json:
    """Return a call's arguments, under the names that other agents use."""
    arguments = call.get("arguments")
    if isinstance(arguments, str):
        return {"input": arguments}  # A patch.
    arguments = as_object(arguments)
    return {"path": arguments.get("paths"), **arguments}


def _offered_values(field: Json) -> set[str]:
    """Return the answers that the agent itself worded, for one field of its form."""
    values = [field.get("default")]
    if isinstance(field.get("enum"), list):
        values.extend(field["enum"])
    for option in as_objects(field.get("oneOf")):
        values.append(option.get("const"))
    return {value for value in values if isinstance(value, str)}


def _usage(tokens: Json) -> Usage:
    cache_write = as_number(tokens.get("cacheWriteTokens"))
    cache_read = as_number(tokens.get("cacheReadTokens"))
    return Usage(
        input=max(0, as_number(tokens.get("inputTokens")) - cache_write - cache_read),
        output=as_number(tokens.get("outputTokens")),
        cache_write=cache_write,
        cache_read=cache_read,
    )


class _Session(Builder):
    """One pass over a session's events."""

    def __init__(self) -> None:
        super().__init__(_ACTIONS)
        self._is_scripted = False  # By the latest system prompt, which is recorded only when it changes.
        self._held_message: Json = {}  # The user's message that is held back.
        self._started: dict[str, Call] = {}  # By the call's id.
        self._in_background: dict[str, str] = {}  # The call id of each command that still runs, by its shell's id.

    def read(self, lines: Iterator[bytes]) -> None:
        for event in self.parse_records(lines):
            if event.get("type") in _EVENTS_AFTER_SYSTEM_PROMPT:
                self._add_held_message()
            self.set_time(event.get("timestamp"))
            self.delegated = bool(event.get("agentId"))
            self._read_session_event(event)
            self._read_message_event(event)
            self._read_tool_event(event)
        self._add_held_message()

    def _read_session_event(self, event: Json) -> None:
        kind = event.get("type")
        data = object_at(event, "data")
        if kind == "session.start":
            self.session = as_text(data.get("sessionId"))
            self.version = f"copilot {as_text(data.get('copilotVersion'))}".strip()
            self.branch = as_text(object_at(data, "context").get("branch"))
        if kind in ("session.start", "session.resume"):
            self.cwd = as_path(object_at(data, "context").get("cwd")) or self.cwd
        elif kind == "session.usage_record":
            self.usage[as_text(event.get("id")) or self.at] = _usage(object_at(data, "usage"))

    def _read_message_event(self, event: Json) -> None:
        kind = as_text(event.get("type"))
        data = object_at(event, "data")
        if kind.startswith(("user.", "assistant.")):
            self.counts["messages"] += 1
        if "content" not in data:
            return

        content = as_text(data["content"])
        if kind == "assistant.message":
            # A subagent's prose is no reply to the person.
            self.add_reply(_id_of(event), "" if self.delegated else content)
        elif kind == "user.message" and not self.delegated:
            self._held_message = event
        elif kind == "system.message" and data.get("role") == "system" and not self.delegated:
            self._is_scripted = _NOBODY_AT_THE_KEYBOARD in content.partition("\n")[0]

    def _add_held_message(self) -> None:
        event = self._held_message
        if not event:
            return
        self._held_message = {}
        self.set_time(event.get("timestamp"))
        self.delegated = False
        text = "" if self._is_scripted else _typed_part(object_at(event, "data"))
        self.add_turn(_id_of(event), text)

    def _read_tool_event(self, event: Json) -> None:
        kind = event.get("type")
        data = object_at(event, "data")
        ref = as_text(data.get("toolCallId"))
        if kind == "tool.execution_start":
            self._started[ref] = self.start_call(ref, as_text(data.get("toolName")), _arguments_of(data))
        elif ref not in self._started:
            return  # Such as a command that the person ran with "!".
        elif kind == "tool.execution_complete":
            self._read_result(self._started[ref], data)
        elif kind == "permission.completed":
            decision = object_at(data, "result")
            if decision.get("kind") == "denied-interactively-by-user":
                reason = as_text(decision.get("feedback"))
                self.add_turn(_id_of(event), reason, via="rejection", about=self._started[ref].describe())
        elif kind == "human_response.recorded" and data.get("actor") == "human_response":
            self._read_answers(_id_of(event), object_at(data, "response"))

    def _read_result(self, call: Call, result: Json) -> None:
        error = object_at(result, "error")
        output = as_text(object_at(result, "result").get("content"))
        if error.get("code") in ("denied", "rejected"):
            self.end_call(call.ref, "stopped")
        elif result.get("success") is False:
            self.end_call(call.ref, "failed", as_text(error.get("message")))
        elif call.action == "shell":
            self._read_command_result(call.ref, object_at(result, "shellExecution"), output)
        else:
            self.end_call(call.ref, "ok")
            if call.tool in _SHELL_READERS:
                self._read_background_output(output)

    def _read_command_result(self, ref: str, execution: Json, output: str) -> None:
        """End a command, or note that it goes on in the background."""
        last_line = output.rpartition("\n")[2]
        shell_id = _SHELL_ID.search(last_line)
        if execution:
            self._end_command(ref, execution.get("exitCode"), output)
        elif shell_id:
            self._in_background[shell_id[1]] = ref
            self._read_background_output(output)
        else:
            self.end_call(ref, "ok")

    def _read_background_output(self, output: str) -> None:
        """End a command in the background, if this output says that it has ended. No field says so."""
        ended = _SHELL_ENDED.fullmatch(output.rpartition("\n")[2])
        if ended and ended[1] in self._in_background:
            self._end_command(self._in_background.pop(ended[1]), int(ended[2]), output)

    def _end_command(self, ref: str, exit_code: object, output: str) -> None:
        if exit_code in (0, None):
            self.end_call(ref, "ok")
        else:
            printed = _SHELL_ENDED.sub("", output).strip()
            self.end_call(ref, "failed", printed or f"Exit code {exit_code}")

    def _read_answers(self, event_id: str | None, response: Json) -> None:
        """Add what a person typed into the agent's form. A value that they only picked is the agent's wording."""
        question = as_text(response.get("message"))
        for name, answer in object_at(response, "content").items():
            offered = _offered_values(object_at(response, "requestedSchema", "properties", name))
            if isinstance(answer, str) and answer not in offered:
                self.add_turn(event_id, answer, via="answer", about=question)


def _id_of(event: Json) -> str | None:
    """Return an event's id. A forked session keeps the ids of the events that it copies."""
    return as_text(event.get("id")) or None
