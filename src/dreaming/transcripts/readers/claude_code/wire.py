"""Decoding the lines of a Claude Code transcript.

The records here list only the fields that we use. The decoder skips all others without building
them, and leaves a `Raw` field as bytes until it is needed.
"""

import json
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw, Struct, field


class Block(Struct, gc=False):
    """One part of a message: text, a tool call or a tool's result."""

    type: str = ""
    text: str | None = None
    id: str = ""
    name: str = ""
    input: dict[str, Any] | str | None = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Raw = Raw()  # Often megabytes, and needed only for errors and answers.


class Tokens(Struct, gc=False):
    """The tokens that a reply has used so far."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


Content = str | list[Block] | None


class Message(Struct, gc=False):
    """The message in a user or assistant record."""

    id: str | None = None
    model: str | None = None
    content: Content = None
    usage: Tokens | None = None


class PromptSource(Struct, gc=False):
    """Who or what sent a prompt."""

    kind: str | None = None


class Attachment(Struct, gc=False, rename="camel"):
    """Something handed to the agent in the middle of a turn, such as a queued prompt."""

    type: str = ""
    prompt: Content = None
    command_mode: str | None = None
    is_meta: bool | None = None
    origin: PromptSource | str | None = None


class Progress(Struct, gc=False):
    """News from a running tool. A subagent's news holds one of the subagent's own records."""

    type: str = ""
    message: "WireRecord | str | None" = None
    hook_name: str | None = field(default=None, name="hookName")  # Such as "PreToolUse:Bash".
    command: str | None = None  # That the hook runs.


class WireRecord(Struct, gc=False, rename="camel"):
    """One line of a transcript. Which fields are set depends on its `type`."""

    type: str = ""
    uuid: str | None = None
    parent_uuid: Raw = Raw()
    timestamp: str | float | None = None
    session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    version: str | None = None
    ai_title: str | None = None
    message: Message | str | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    plan_content: Raw = Raw()
    origin: PromptSource | str | None = None
    prompt_source: str | None = None
    entrypoint: str | None = None
    tool_use_result: Raw = Raw()
    hook_errors: list[Any] | None = None
    prevented_continuation: bool | None = None
    stop_reason: str | None = None
    operation: str | None = None
    content: Raw = Raw()
    attachment: Attachment | None = None
    data: Progress | str | None = None
    pr_url: str | None = None
    tool_use_id: str | None = field(default=None, name="toolUseID")


class _Envelope(Struct):
    """The one field that every kind of record uses in the same way."""

    type: Any = None


_decode_record = msgspec.json.Decoder(WireRecord).decode
_decode_records = msgspec.json.Decoder(WireRecord).decode_lines
_decode_content = msgspec.json.Decoder(Content).decode
_DECODE_ERRORS = (ValueError, msgspec.DecodeError, RecursionError)

# The start of a JSON object, as in {"type":"user"}.
_OBJECT_START = re.compile(rb'\{"')
_MAX_OBJECTS_TRIED = 2000  # As the start of a record, in one broken line.


def decode(block: bytes) -> Sequence[WireRecord | None]:
    """Return the record on each line that is not blank, with None for each broken line."""
    try:
        return _decode_records(block)
    except _DECODE_ERRORS:
        return _decode_line_by_line(block)


def text_of(content: Content | Raw) -> str:
    """Return the text in a message's or a result's content, or "" if it has none."""
    if isinstance(content, Raw):
        try:
            content = _decode_content(content)
        except _DECODE_ERRORS:
            return ""
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.type == "text" and block.text)
    return content or ""


def _decode_line_by_line(block: bytes) -> list[WireRecord | None]:
    records = []
    for line in block.split(b"\n"):
        if not line.strip():
            continue
        record = _decode_line(line)
        records.append(record)
        if record is None:
            last_record = _record_after_cut(line)
            if last_record is not None:
                records.append(last_record)
    return records


def _decode_line(line: bytes) -> WireRecord | None:
    try:
        return _decode_record(line)
    except _DECODE_ERRORS:
        return _decode_leniently(line)


def _decode_leniently(line: bytes) -> WireRecord | None:
    """Return the record on a line that msgspec refused, or None if the line is really broken."""
    # JavaScript writes half a surrogate pair when it cuts a string inside an emoji.
    # Only `json` accepts that.
    try:
        value = json.loads(line.decode("utf-8-sig", errors="replace"))
        clean_line = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        kind = msgspec.json.decode(clean_line, type=_Envelope).type
    except _DECODE_ERRORS:
        return None

    try:
        return _decode_record(clean_line)
    except _DECODE_ERRORS:
        if kind in ("user", "assistant", "queue-operation"):
            return None
        # A kind of record that we ignore is free to use our field names in another way.
        return WireRecord(type=str(kind))


def _record_after_cut(line: bytes) -> WireRecord | None:
    """Return the whole record at the end of a broken line, or None if there is none.

    There is one when a write was cut short, and the next write followed on the same line.
    """
    object_starts = _OBJECT_START.finditer(line, pos=1)
    for match in islice(object_starts, _MAX_OBJECTS_TRIED):
        try:
            record = _decode_record(memoryview(line)[match.start() :])
        except _DECODE_ERRORS:
            continue
        if record.session_id:  # An object inside a record has none.
            return record
    return None
