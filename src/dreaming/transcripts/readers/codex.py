"""The reader for Codex's rollouts: one record a line, compressed once they are a week old."""

import io
import math
import re
import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dreaming.records.events import Call, CallKind, Origin, Trace, Usage
from dreaming.transcripts.readers.builder import Builder
from dreaming.transcripts.readers.documents import MAX_SESSION, read_lines
from dreaming.transcripts.readers.loose_json import (
    Json,
    as_number,
    as_object,
    as_objects,
    as_path,
    as_text,
    first_text,
    message_text,
    object_at,
    parse_object,
)

REVISION = 4  # Increase this to have transcripts read again, after a change to what is read.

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
# `exec` runs a script that calls the other tools, and `wait` fetches the rest of a slow script's output.
_SCRIPT_TOOLS = ("exec", "wait")
# How the output of a script that threw starts, and what stands before the error.
_SCRIPT_FAILED = "Script failed"
_SCRIPT_ERROR = "Script error:\n"
_PATCH_ERROR = "apply_patch verification failed"
# In an answer to the agent's question, this opens what the person typed.
_TYPED_NOTE = "user_note: "
# What stands between a shell and its script, as in ["bash", "-lc", "make test"].
_SCRIPT_OPTIONS = (["-lc"], ["-c"], ["-Command"])
# An editor puts its context before this heading, and the person's words after it.
_REQUEST_HEADING = "## My request for Codex:"
# How the output starts when a call fails without an exit code.
_TOOL_ERRORS = (_PATCH_ERROR, "failed to parse function")

# What Codex itself files under the user's role: "<environment_context>".
_INJECTED = re.compile(r"\s*(?:# AGENTS\.md instructions|<[a-z]|Warning: apply_patch)")
# What Codex sends for `/init`, and when a plan is approved: "Implement the plan."
# It records these exactly as it does a typed prompt, so only their words tell them apart.
_CANNED_PROMPT = re.compile(
    r"Generate a file named AGENTS\.md that serves as a contributor guide|Implement the plan\.\Z"
    r"|Read the approved plan at [^\n]+ and implement it\.\Z"
)
# A line in the header of a command's output: "Process exited with code 2".
_EXIT_CODE = re.compile(r"(?m)^(?:Exit code:|Process exited with code) (-?\d+)$")
# The output of a call that a person refused or interrupted: "exec command rejected by user".
_STOPPED = re.compile(r"(?:Wall time:.*\n)?(?:(?:exec command |patch )?rejected by user|aborted)")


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
    """Return a call's arguments. A patch or a script is the argument "input"."""
    if "input" in call:
        return {"input": call["input"]}
    return _with_command_as_typed(parse_object(call.get("arguments")) or object_at(call, "action"))


def _with_command_as_typed(arguments: Json) -> Json:
    """Return a call's arguments with its command as one line, less the shell started for it."""
    command = arguments.get("command")
    if not isinstance(command, list):
        return arguments
    words = [as_text(word) for word in command]
    if words[1:-1] in _SCRIPT_OPTIONS:
        return {**arguments, "command": words[-1]}
    return {**arguments, "command": shlex.join(words)}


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
        self._source: object = None  # What started the session, such as "cli" or "exec".
        self._trigger: object = None  # What started this turn, such as "user" or "exec". Older versions do not say.
        self._expects_template = False  # The next prompt is Codex's own request for a review.
        self._turn_id = ""
        self._last_prompt = ""
        self._last_prompt_turn_id = ""
        self._awaiting_output: dict[str, Call] = {}  # By ref, as are the next two.
        self._scripts: dict[str, Json] = {}  # The call of each script that has no output yet.
        self._questions: dict[str, list[Json]] = {}
        self._script_made_calls = False  # This and the next are about the latest script.
        self._patch_error = ""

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
            self._source = source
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
        elif kind == "turn_aborted":
            self.end_turn(was_finished=False)
        elif kind == "task_started":
            self._trigger = object_at(event, "turn_attribution").get("turn_trigger")
        elif kind == "item_completed":
            self._read_item(object_at(event, "item"), as_text(event.get("message")))
        elif kind == "entered_review_mode":
            self._enter_review(event)
        elif kind == "exited_review_mode":
            self._expects_template = False

    def _read_item(self, item: Json, message: str) -> None:
        kind = item.get("type")
        if kind == "UserMessage":
            self._add_prompt(message or message_text(item.get("content")))
        elif kind == "CommandExecution" and item.get("source") != "user_shell":
            self._read_command_execution(item)
        elif kind == "FileChange":
            self._read_file_change(item)
        elif kind == "EnteredReviewMode":
            self._enter_review(item)
        elif kind == "ExitedReviewMode":
            self._expects_template = False

    def _enter_review(self, review: Json) -> None:
        """Note the start of `/review`. Its prompt is a template, unless the person gave instructions of their own."""
        self._expects_template = object_at(review, "target").get("type") != "custom"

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
        self._awaiting_output.pop(ref, None)

        output = as_text(execution.get("aggregated_output"))
        if execution.get("status") == "declined":
            self.end_call(ref, "stopped")
        elif execution.get("exit_code") in (0, None):
            self.end_call(ref, "ok")
        else:
            self.end_call(ref, "failed", output)
        self._script_made_calls = True

    def _read_file_change(self, change: Json) -> None:
        """Add an edit for each file of a patch. A patch that was not applied counts once."""
        ref = as_text(change.get("id"))
        paths = list(object_at(change, "changes"))
        error = as_text(change.get("stderr")).strip()
        status = change.get("status")
        if status != "completed":
            blamed_paths = [path for path in paths if path in error]
            paths = (blamed_paths or paths)[:1]
        self._script_made_calls = True
        self._patch_error = error

        # A patch that no script applied has its call already, for its first file.
        direct_call = self._awaiting_output.pop(ref, None)
        refs = [ref] if direct_call else []
        for path in paths:
            if direct_call and (path == direct_call.target or status != "completed"):
                continue
            refs.append(f"{ref}/{len(refs)}")
            self.start_call(refs[-1], "apply_patch", {**object_at(change, "changes", path), "path": path})

        for edit_ref in refs:
            if status == "declined":
                self.end_call(edit_ref, "stopped")
            elif status == "failed":
                self.end_call(edit_ref, "failed", error)
            else:
                self.end_call(edit_ref, "ok")

    def _read_response_item(self, item: Json) -> None:
        kind = as_text(item.get("type"))
        ref = as_text(item.get("call_id"))
        if kind == "message":
            self._read_message(item)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._read_call(ref, item)
        elif kind.endswith("_call_output") and ref in self._scripts:
            self._read_script_output(ref, message_text(item.get("output")))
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
        if tool in _SCRIPT_TOOLS:
            self._scripts[ref] = item
            self._script_made_calls = False
            self._patch_error = ""
            return
        arguments = _arguments_of(item)
        self._awaiting_output[ref] = self.start_call(ref, tool, arguments)
        if tool == "request_user_input":
            self._questions[ref] = as_objects(arguments.get("questions"))

    def _read_script_output(self, ref: str, output: str) -> None:
        """Add a script as a call, unless the calls that it made tell all that happened."""
        script = self._scripts.pop(ref)
        tool = as_text(script.get("name"))
        if not output.startswith(_SCRIPT_FAILED):
            if not self._script_made_calls:
                self.start_call(ref, tool, {})
                self.end_call(ref, "stopped" if _STOPPED.match(output) else "ok")
            return

        error = output.rpartition(_SCRIPT_ERROR)[2]
        if self._patch_error and self._patch_error in error:
            return
        if error.startswith(_PATCH_ERROR):
            # A patch that does not fit its file has no record but the script, which has it in a string.
            patch = as_text(script.get("input")).replace("\\n", "\n")
            self.start_call(ref, "apply_patch", {"input": patch})
        else:
            self.start_call(ref, tool, {})
        self.end_call(ref, "stopped" if _STOPPED.match(error) else "failed", error)

    def _read_call_output(self, ref: str, output: str) -> None:
        exit_code, printed = _split_output(output)
        if exit_code is None and _STOPPED.match(output):
            self.end_call(ref, "stopped")
        elif exit_code or output.startswith(_TOOL_ERRORS):
            self.end_call(ref, "failed", printed or output)
        else:
            self.end_call(ref, "ok")
            for question in self._questions.pop(ref, []):
                self._read_answer(question, parse_object(output) or {})

    def _read_answer(self, question: Json, result: Json) -> None:
        answers = object_at(result, "answers", as_text(question.get("id"))).get("answers")
        if not isinstance(answers, list):
            return
        for answer in map(as_text, answers):
            if answer.startswith(_TYPED_NOTE):
                self.add_answer(self._turn_id or None, question, answer.removeprefix(_TYPED_NOTE))

    def _is_scripted(self) -> bool:
        """Return whether a program started this turn. A script can resume a person's session, and the reverse."""
        if self._source == "exec":
            return self._trigger != "user"
        return self._source == "mcp" or self._trigger == "exec"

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
        if self._is_scripted() or self._expects_template or _CANNED_PROMPT.match(prompt.strip()):
            prompt = ""  # It counts as a turn, but no person typed it.
        self._expects_template = False
        self.add_turn(message_id, prompt)
