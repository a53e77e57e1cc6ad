"""The reader for Codex's rollouts: one record a line, compressed once they are a week old."""

import io
import math
import re
import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dreaming.records.events import CallKind, Origin, Trace, Usage
from dreaming.transcripts.readers.builder import Builder
from dreaming.transcripts.readers.documents import MAX_SESSION, read_lines
from dreaming.transcripts.readers.loose_json import (
    Json,
    as_number,
    as_object,
    as_path,
    as_text,
    first_text,
    message_text,
    object_at,
    parse_object,
)

REVISION = 2

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ORIGIN_LINES = 50  # How far into a rollout its folder is looked for.
_EXIT_CODE_DIGITS = 9  # Python refuses to convert a very long number.

_ACTIONS: dict[str, CallKind] = {
    "shell": "shell",
    "shell_command": "shell",
    "exec_command": "shell",
    "container.exec": "shell",
    "local_shell": "shell",
    "apply_patch": "edit",
}
# What stands between a shell and its script, as in ["bash", "-lc", "make test"].
_SCRIPT_OPTIONS = (["-lc"], ["-c"], ["-Command"])
# An editor puts its context before this heading, and the person's words after it.
_REQUEST_HEADING = "## My request for Codex:"
# How the output starts when a call fails without an exit code.
_TOOL_ERRORS = ("apply_patch verification failed", "failed to parse function")

# What Codex itself files under the user's role: "<environment_context>".
_INJECTED = re.compile(r"\s*(?:# AGENTS\.md instructions|<[a-z]|Warning: apply_patch)")
# What Codex sends for `/init`, and when a plan is approved: "Implement the plan."
_CANNED_PROMPT = re.compile(
    r"Generate a file named AGENTS\.md that serves as a contributor guide|Implement the plan\.\Z"
)
# A line in the header of a command's output: "Process exited with code 2".
_EXIT_CODE = re.compile(r"(?m)^(?:Exit code:|Process exited with code) (-?\d+)$")
# The output of a call that a person refused or interrupted: "exec command rejected by user".
_STOPPED = re.compile(r"(?:Wall time:.*\n)?(?:(?:exec command |patch )?rejected by user|aborted)")
# The line of a patch that names its file: "*** Update File: src/app.py".
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)")


def origin(path: Path) -> Origin:
    """Return the folder and branch of the first record that names a folder."""
    for line in islice(_read_lines(path), _ORIGIN_LINES):
        payload = object_at(parse_object(line) or {}, "payload")
        cwd = as_path(payload.get("cwd"))
        if cwd:
            return Origin(cwd, _branch(payload))
    return Origin()


def trace(path: Path) -> Trace:
    """Return a rollout's trace, not yet redacted.

    Prompts are taken from their own events, which hold nothing that Codex injected. A rollout with
    no such event is read a second time, for the messages under the user's role.
    """
    rollout = _Rollout(prompts_from_messages=False)
    rollout.read(path)
    if not rollout.has_prompts:
        rollout = _Rollout(prompts_from_messages=True)
        rollout.read(path)
    return rollout.build()


def _read_lines(path: Path) -> Iterator[bytes]:
    """Yield a rollout's lines, unpacking it if it is compressed."""
    with path.open("rb") as file:
        if not file.peek(len(_ZSTD_MAGIC)).startswith(_ZSTD_MAGIC):
            yield from read_lines(file, max_bytes=math.inf)
            return

        import zstandard

        try:
            unpacked = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            yield from read_lines(io.BufferedReader(unpacked), max_bytes=MAX_SESSION)
        except zstandard.ZstdError as error:
            raise OSError(str(error)) from error


def _branch(payload: Json) -> str:
    return as_text(object_at(payload, "git").get("branch"))


def _arguments_of(call: Json) -> Json:
    """Return a call's arguments. For a patch, that is the path of its first file."""
    arguments = parse_object(call.get("arguments")) or object_at(call, "action")
    patch = as_text(call.get("input") or arguments.get("input"))
    patched_file = _PATCHED_FILE.search(patch)
    if patched_file:
        return {"path": patched_file[1]}
    return _with_command_as_typed(arguments)


def _with_command_as_typed(arguments: Json) -> Json:
    """Return a call's arguments with its command as one line, less the shell started for it."""
    command = arguments.get("command")
    if not isinstance(command, list):
        return arguments
    words = [as_text(word) for word in command]
    if words[1:-1] in _SCRIPT_OPTIONS:
        return {"command": words[-1]}
    return {"command": shlex.join(words)}


def _split_output(output: str) -> tuple[object, str]:
    """Return a call's exit code, or None if it has none, and what the program printed.

    The code is read only from what Codex puts around the output: a program can print anything.
    """
    if output.startswith("{"):
        wrapper = parse_object(output) or {}
        if wrapper.get("metadata"):
            return object_at(wrapper, "metadata").get("exit_code"), as_text(wrapper.get("output"))

    header, separator, printed = output.partition("Output:\n")
    if not separator:
        header = output.partition("\n")[0]
    match = _EXIT_CODE.search(header)
    if not match:
        return None, printed
    return int(match[1][:_EXIT_CODE_DIGITS]), printed


class _Rollout(Builder):
    """One pass over a rollout's records."""

    def __init__(self, *, prompts_from_messages: bool) -> None:
        super().__init__(_ACTIONS)
        self.has_prompts = False
        self._prompts_from_messages = prompts_from_messages
        self._is_scripted = False  # A program sent the prompts.
        self._turn_id = ""
        self._last_prompt = ""
        self._last_prompt_turn_id = ""
        self._awaiting_output: set[str] = set()  # The refs of calls.

    def read(self, path: Path) -> None:
        for record in self.parse_records(_read_lines(path)):
            self.set_time(record.get("timestamp"))
            payload = object_at(record, "payload")
            self._turn_id = as_text(payload.get("turn_id")) or self._turn_id

            kind = record.get("type")
            if kind == "session_meta":
                self._read_header(payload)
            elif kind == "event_msg":
                self._read_event(payload)
            elif kind == "response_item":
                self.counts["messages"] += 1
                self._read_response_item(payload)

    def _read_header(self, header: Json) -> None:
        """Note what session this is.

        A fork or a subagent is one more thread of the session that it came from. It may copy that
        session's header after its own, so only the first header describes this rollout.
        """
        source = header.get("source")
        if not self.session:
            self.delegated = "subagent" in as_object(source) or bool(header.get("parent_thread_id"))
            self._is_scripted = source in ("exec", "mcp")
            self.version = f"codex {as_text(header.get('cli_version'))}".strip()
            self.cwd = as_path(header.get("cwd"))
            self.branch = _branch(header)

        spawn = object_at(header, "source", "subagent", "thread_spawn")
        session_ids = (
            spawn.get("parent_thread_id"),
            header.get("parent_thread_id"),
            header.get("forked_from_id"),
            header.get("id"),
        )
        self.session = first_text(session_ids) or self.session

    def _read_event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "user_message":
            self._add_prompt(as_text(event.get("message")))
        elif kind == "token_count":
            self._read_token_totals(object_at(event, "info", "total_token_usage"))
        elif kind == "item_completed":
            item = object_at(event, "item")
            if item.get("type") == "UserMessage":
                self._add_prompt(as_text(event.get("message")) or message_text(item.get("content")))
            elif item.get("type") == "CommandExecution":
                self._read_command_execution(item)

    def _read_token_totals(self, totals: Json) -> None:
        if not totals:
            return
        all_input = as_number(totals.get("input_tokens"))
        cached_input = as_number(totals.get("cached_input_tokens"))
        self.usage[self.session] = Usage(
            input=max(0, all_input - cached_input),
            output=as_number(totals.get("output_tokens")),
            cache_read=cached_input,
        )

    def _read_command_execution(self, execution: Json) -> None:
        ref = as_text(execution.get("id"))
        if ref not in self._awaiting_output:
            # This is the only record of a command that a script ran.
            self.start_call(ref, "exec_command", _with_command_as_typed(execution))
        self._awaiting_output.discard(ref)

        if execution.get("status") == "declined":
            self.end_call(ref, "stopped")
        elif execution.get("exit_code") in (0, None):
            self.end_call(ref, "ok")
        else:
            self.end_call(ref, "failed", as_text(execution.get("aggregated_output")))

    def _read_response_item(self, item: Json) -> None:
        kind = as_text(item.get("type"))
        ref = as_text(item.get("call_id"))
        if kind == "message":
            self._read_message(item)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._read_call(ref, item)
        elif kind.endswith("_call_output") and ref in self._awaiting_output:
            self._read_call_output(ref, message_text(item.get("output")))

    def _read_message(self, message: Json) -> None:
        role = message.get("role")
        text = message_text(message.get("content"))
        if role == "assistant":
            self.add_reply(None, text)
        elif role == "user" and self._prompts_from_messages and not _INJECTED.match(text):
            self._add_prompt(text)

    def _read_call(self, ref: str, item: Json) -> None:
        tool = as_text(item.get("name")) or "local_shell"
        self.start_call(ref, tool, _arguments_of(item))
        self._awaiting_output.add(ref)

    def _read_call_output(self, ref: str, output: str) -> None:
        exit_code, printed = _split_output(output)
        if exit_code is None and _STOPPED.match(output):
            self.end_call(ref, "stopped")
        elif exit_code or output.startswith(_TOOL_ERRORS):
            self.end_call(ref, "failed", printed or output)
        else:
            self.end_call(ref, "ok")

    def _add_prompt(self, text: str) -> None:
        """Add a prompt, unless it is a second record of the last one."""
        self.has_prompts = True
        prompt = text.rpartition(_REQUEST_HEADING)[2]
        is_same_turn = self._turn_id == self._last_prompt_turn_id
        if self._turn_id and is_same_turn and prompt == self._last_prompt:
            return
        self._last_prompt = prompt
        self._last_prompt_turn_id = self._turn_id

        # A turn's id can stand for only one of its prompts.
        message_id = None if is_same_turn else self._turn_id
        if self._is_scripted or _CANNED_PROMPT.match(prompt.strip()):
            prompt = ""  # It counts as a turn, but no person typed it.
        self.add_turn(message_id, prompt)
