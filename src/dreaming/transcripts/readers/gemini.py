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
from dreaming.transcripts.readers.documents import read_whole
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

REVISION = 1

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

# The hash of the project's folder, in a chat's header: "projectHash": "9f86d081".
_PROJECT_HASH = re.compile(rb'"projectHash"\s*:\s*"(\w+)"')
# A line in a shell command's result: "Exit Code: 1", or "Exit Code: (none)".
_EXIT_CODE = re.compile(r"(?m)^Exit Code: (\S+)$")
# What comes before a program's own output in that result: "Command: make\nOutput: ".
_OUTPUT_LABEL = re.compile(r"(?s)\A(?:Command: .*?\n)?(?:Output|Stdout): ")
# What the CLI adds to a prompt: the files named with @, and "<hook_context>…</hook_context>".
_ADDED_TO_PROMPT = re.compile(
    r"--- Content from referenced files ---.*|<hook_context>.*?(?:</hook_context>|\Z)",
    re.DOTALL,
)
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
    builder.title = as_text(chat.header.get("summary"))
    builder.set_time(chat.header.get("startTime"))

    for message in chat.messages.values():
        _add_message(builder, message)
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

    What was rewound or compacted away was said all the same, so it stays.
    """

    def __init__(self, records: Iterable[Json]) -> None:
        self.header: dict[str, Any] = {}
        self.messages: dict[str | int, Json] = {}  # By id, or by position for one that has none.
        for record in records:
            self._replay(record)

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


def _add_message(builder: Builder, message: Json) -> None:
    builder.set_time(message.get("timestamp"))
    kind = message.get("type")
    is_conversation = kind not in ("info", "warning", "error")
    builder.counts["messages"] += int(is_conversation)
    if "content" not in message:
        return

    message_id = as_text(message.get("id")) or None
    if kind == "user":
        builder.add_turn(message_id, _typed_part(message))
    elif kind == "gemini":
        builder.add_reply(message_id, message_text(message["content"]))
        for tool_call in as_objects(message.get("toolCalls")):
            _add_call(builder, tool_call)
        tokens = object_at(message, "tokens")
        if tokens:
            builder.usage[message_id or builder.at] = _usage(tokens)


def _typed_part(message: Json) -> str:
    """Return a prompt less what the CLI added, or "" if no person wrote it to the agent."""
    text = message_text(message.get("displayContent")) or message_text(message["content"])
    text = _ADDED_TO_PROMPT.sub("", text)
    if _NOT_TYPED.match(text):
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


def _add_call(builder: Builder, tool_call: Json) -> None:
    ref = as_text(tool_call.get("id"))
    call = builder.start_call(ref, as_text(tool_call.get("name")), object_at(tool_call, "args"))
    status = tool_call.get("status")
    output = _output_of(tool_call)
    if status == "cancelled":
        builder.end_call(ref, "stopped")
    elif status == "error" or (call.action == "shell" and _exited_with_error(output)):
        builder.end_call(ref, "failed", _OUTPUT_LABEL.sub("", output))
    elif status == "success" or output:
        builder.end_call(ref, "ok")


def _output_of(tool_call: Json) -> str:
    result = tool_call.get("result")
    response: Json = {}
    parts = as_parts(result)
    if parts:
        response = object_at(parts[0], "functionResponse", "response")
    output = response.get("error") or response.get("output")
    return as_text(output or result or tool_call.get("resultDisplay"))


def _exited_with_error(output: str) -> bool:
    """Return whether the last exit code in a command's result is a failure's."""
    exit_codes = _EXIT_CODE.findall(output)
    return bool(exit_codes) and exit_codes[-1] not in ("0", "(none)")
