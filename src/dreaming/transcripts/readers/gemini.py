"""The reader for Gemini CLI's chats.

A chat is one JSON document or, in later versions, a log of messages and of edits to them.
"""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dreaming.records.events import CallKind, Origin, Trace, Usage
from dreaming.transcripts.readers.builder import Builder
from dreaming.transcripts.readers.claude_code.speech import without_command
from dreaming.transcripts.readers.documents import read_whole
from dreaming.transcripts.readers.gemini_input_log import TypedLines, typed_lines
from dreaming.transcripts.readers.loose_json import (
    Json,
    as_number,
    as_objects,
    as_parts,
    as_path,
    as_text,
    message_text,
    object_at,
    parse_object,
)

REVISION = 3  # Increase this to have transcripts read again, after a change to what is read.

_HEADER_SIZE = 4096  # Bytes that are searched for the project's hash.

_ACTIONS: dict[str, CallKind] = {
    "run_shell_command": "shell",
    "read_file": "read",
    "list_directory": "search",
    "glob": "search",
    "search_file_content": "search",
    "grep_search": "search",
    "replace": "edit",
    "write_file": "edit",
}
# In a prompt, this stands before the files that were named with @.
_REFERENCED_FILES = "--- Content from referenced files ---"

# The hash of the project's folder, in a chat's header: "projectHash": "9f86d081".
_PROJECT_HASH = re.compile(rb'"projectHash"\s*:\s*"(\w+)"')
# A line in a shell command's result: "Exit Code: 1", or "Exit Code: (none)".
_EXIT_CODE = re.compile(r"(?m)^Exit Code: (\S+)$")
# What comes before a program's own output in that result: "Command: make\nOutput: ".
_OUTPUT_LABEL = re.compile(r"(?s)\A(?:Command: .*?\n)?(?:Output|Stdout): ")
# The element that later versions put around a result: "<untrusted_context>…</untrusted_context>".
_RESULT_WRAPPER = re.compile(r"\A\s*<untrusted_context>\n?(.*)</untrusted_context>", re.DOTALL)
# A line that follows a program's own output, and says nothing of why it failed: "Process Group PGID: 412".
_PROCESS_DETAILS = re.compile(r"(?m)^(?:Exit Code|Background PIDs|Process Group PGID): .*\n?")
# What a hook adds to a prompt or a result: "<hook_context>…</hook_context>".
_HOOK_CONTEXT = re.compile(r"<hook_context>.*?(?:</hook_context>|\Z)", re.DOTALL)
# The start of a command to the CLI, or of a message from it: "/help", "System: Please continue."
_NOT_TYPED = re.compile(r"\s*(?:/\w|\?|System: |I ran the following shell command:|This is the Gemini CLI\.)")


def origin(path: Path) -> Origin:
    """Return the folder where a chat started, or failing that the folder's hash.

    A chat names no folder. Later versions record it beside the chats; earlier ones give only a hash.
    """
    with path.open("rb") as file:
        project_hash = _PROJECT_HASH.search(file.read(_HEADER_SIZE))
    for ancestor in path.parents[:2]:  # A subagent's chat is one folder further down.
        if ancestor.name == "chats":
            cwd = as_path(_project_root(ancestor.parent))
            if cwd:
                return Origin(cwd)
    if project_hash:
        return Origin(digest=project_hash[1].decode())
    return Origin()


def trace(path: Path) -> Trace:
    """Return a chat's trace, not yet redacted."""
    builder = Builder(_ACTIONS)
    chat = _Chat(_read_records(path, builder))
    if not chat.header and not chat.messages:
        raise OSError("it is not whole JSON")  # It was cut off while it was being rewritten.

    builder.delegated = chat.header.get("kind") == "subagent"
    if builder.delegated and path.parent.name != "chats":
        builder.session = path.parent.name  # The folder has the id of the parent session.
    else:
        builder.session = as_text(chat.header.get("sessionId"))
    builder.version = "gemini"
    builder.cwd = origin(path).cwd
    builder.title = as_text(chat.header.get("summary"))
    builder.set_time(chat.header.get("startTime"))

    typed = typed_lines(path, chat.header)
    for message in chat.messages.values():
        _add_message(builder, message, typed)
    return builder.build()


def _read_records(path: Path, builder: Builder) -> Iterable[Json]:
    """Return the records of a chat's log. A chat that is one document is one record."""
    data = read_whole(path)
    document = parse_object(data)
    if document:
        return [document]
    return builder.parse_records(io.BytesIO(data))


def _project_root(data_folder: Path) -> str:
    """Return the project that the CLI keeps this folder for, or "" if that is not on record."""
    marker = _read_if_possible(data_folder / ".project_root")
    marked_root = marker.decode(errors="replace").strip()
    if marked_root:
        return marked_root

    index = parse_object(_read_if_possible(data_folder.parent.parent / "projects.json")) or {}
    for root, folder_name in object_at(index, "projects").items():
        if folder_name == data_folder.name:
            return root
    return ""


def _read_if_possible(path: Path) -> bytes:
    try:
        if path.is_file():
            return read_whole(path)
    except OSError:
        pass
    return b""


class _Chat:
    """The header and the messages that result from replaying a chat's records.

    What was rewound or compacted away was said all the same, so it stays. What compacting wrote in its place, a
    summary and copies of the last messages under new ids, does not.
    """

    def __init__(self, records: Iterable[Json]) -> None:
        self.header: dict[str, Any] = {}
        self.messages: dict[str | int, Json] = {}  # By id, or by position for one that has none.
        # The ids of the messages since the chat was last opened again, until the model next replies.
        self._since_reopening: list[str] | None = None
        for record in records:
            self._drop_compacted_history(record)
            self._replay(record)

    def _drop_compacted_history(self, record: Json) -> None:
        """Take out the messages that compacting wrote, once this record shows that it did.

        To compact, the CLI opens the chat again, writes the new history, and then removes the old one.
        """
        if "sessionId" in object_at(record, "$set"):
            self._since_reopening = []
        elif self._since_reopening is None:
            return
        elif "model" in record:
            self._since_reopening = None  # The conversation goes on, so it was only resumed.
        elif "type" in record:
            message_id = as_text(record.get("id"))
            if message_id not in self.messages:
                self._since_reopening.append(message_id)
        elif self._removes_earlier_reply(object_at(record, "$patch").get("removeIds")):
            for message_id in self._since_reopening:
                self.messages.pop(message_id, None)
            self._since_reopening = None

    def _removes_earlier_reply(self, removed_ids: object) -> bool:
        if not isinstance(removed_ids, list):
            return False
        removed = [self.messages.get(as_text(message_id), {}) for message_id in removed_ids]
        return any(message.get("type") == "gemini" for message in removed)

    def _replay(self, record: Json) -> None:
        header_fields = object_at(record, "$set")
        if not header_fields and "sessionId" in record:
            header_fields = record
        self.header.update(header_fields)

        for message in as_objects(header_fields.get("messages")):
            self._merge_message(message)
        if "type" in record:
            self._merge_message(record)

        patch = object_at(record, "$patch")
        for update in (patch, *as_objects(patch.get("updates"))):
            self._update_tool_calls(update)

    def _merge_message(self, message: Json) -> None:
        key = as_text(message.get("id")) or len(self.messages)
        self.messages[key] = {**self.messages.get(key, {}), **message}

    def _update_tool_calls(self, update: Json) -> None:
        """Merge an update's tool calls into those of the message that it names."""
        message_id = as_text(update.get("id"))
        if message_id not in self.messages:
            return
        message = self.messages[message_id]
        new_calls = {as_text(call.get("id")): call for call in as_objects(update.get("toolCalls"))}
        calls: list[Json] = []
        for call in as_objects(message.get("toolCalls")):
            new_fields = new_calls.pop(as_text(call.get("id")), {})
            calls.append({**call, **new_fields})
        calls.extend(new_calls.values())
        self.messages[message_id] = {**message, "toolCalls": calls}


def _add_message(builder: Builder, message: Json, typed: TypedLines | None) -> None:
    builder.set_time(message.get("timestamp"))
    kind = message.get("type")
    is_conversation = kind not in ("info", "warning", "error")
    builder.counts["messages"] += int(is_conversation)
    if "content" not in message:
        return

    message_id = as_text(message.get("id")) or None
    if kind == "user":
        builder.add_turn(message_id, _typed_part(message, builder.at, typed))
    elif kind == "gemini":
        builder.add_reply(message_id, message_text(message["content"]))
        for tool_call in as_objects(message.get("toolCalls")):
            _add_call(builder, message_id, tool_call)
        tokens = object_at(message, "tokens")
        if tokens:
            builder.usage[message_id or builder.at] = _usage(tokens)


def _typed_part(message: Json, sent: str, typed: TypedLines | None) -> str:
    """Return a prompt less what the CLI added, or "" if no person wrote it to the agent."""
    shown = message_text(message.get("displayContent"))
    text = _HOOK_CONTEXT.sub("", shown or message_text(message["content"]))
    text = text.partition(_REFERENCED_FILES)[0].strip()
    if typed is not None and not typed.take(text, sent):
        return ""
    if shown.startswith("/"):
        return without_command(text)  # The content is the command's template.
    if typed is None and _NOT_TYPED.match(text):
        return ""
    return text


def _usage(tokens: Json) -> Usage:
    all_input = as_number(tokens.get("input"))
    cached_input = as_number(tokens.get("cached"))
    return Usage(
        input=max(0, all_input - cached_input),
        output=as_number(tokens.get("output")),
        cache_read=cached_input,
    )


def _add_call(builder: Builder, message_id: str | None, tool_call: Json) -> None:
    ref = as_text(tool_call.get("id"))
    arguments = object_at(tool_call, "args")
    call = builder.start_call(ref, as_text(tool_call.get("name")), arguments)
    status = tool_call.get("status")
    output = _output_of(tool_call)
    if status == "cancelled":
        builder.end_call(ref, "stopped")
    elif call.action == "shell" and _exited_with_error(output):
        builder.end_call(ref, "failed", _printed_by_command(output))
    elif status == "error":
        builder.end_call(ref, "failed", _OUTPUT_LABEL.sub("", output))
    elif status == "success" or output:
        builder.end_call(ref, "ok")
        if call.tool == "ask_user" and not builder.delegated:
            _add_answers(builder, message_id, as_objects(arguments.get("questions")), output)


def _add_answers(builder: Builder, message_id: str | None, questions: list[Json], output: str) -> None:
    """Add what a person typed in answer to each question of a call of `ask_user`."""
    result = parse_object(output) or {}
    for position, question in enumerate(questions):
        answer = as_text(object_at(result, "answers").get(str(position)))
        is_a_pick = question.get("type") == "yesno" and answer in ("Yes", "No")
        if not is_a_pick:
            builder.add_answer(message_id, question, answer)


def _output_of(tool_call: Json) -> str:
    """Return a call's result, less the element around it and what hooks added."""
    result = tool_call.get("result")
    response: Json = {}
    for part in as_parts(result):
        # An edit to the chat gives each call the results of all the calls that ran with it.
        function_response = object_at(part, "functionResponse")
        if not response or function_response.get("id") == tool_call.get("id"):
            response = object_at(function_response, "response")
    output = as_text(response.get("error") or response.get("output") or result or tool_call.get("resultDisplay"))
    unwrapped = _RESULT_WRAPPER.sub(r"\1", output)
    return _HOOK_CONTEXT.sub("", unwrapped).strip()


def _printed_by_command(output: str) -> str:
    """Return what a failed command printed, or its exit code if it printed nothing."""
    printed = _PROCESS_DETAILS.sub("", _OUTPUT_LABEL.sub("", output)).strip()
    if printed in ("", "(empty)"):
        return f"Exit code {_EXIT_CODE.findall(output)[-1]}"
    return printed


def _exited_with_error(output: str) -> bool:
    """Return whether the last exit code in a command's result is a failure's."""
    exit_codes = _EXIT_CODE.findall(output)
    return bool(exit_codes) and exit_codes[-1] not in ("0", "(none)")
