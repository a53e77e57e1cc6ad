"""The fields of a transcript line that we use. The decoder skips all others without building them."""

import json
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw, Struct


class ToolInput(Struct, gc=False):
    # Any tool may use these names, for values of any type.
    command: Any = None
    file_path: Any = None
    notebook_path: Any = None
    path: Any = None
    pattern: Any = None
    url: Any = None
    skill: Any = None
    prompt: Raw = Raw()
    questions: Raw = Raw()


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str = ""
    name: str = ""
    input: ToolInput | str | None = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Raw = Raw()  # Often megabytes, and needed only for errors and answers.


class Tokens(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


Content = str | list[Block] | None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: Content = None
    usage: Tokens | None = None


class PromptSource(Struct, gc=False):
    kind: str | None = None


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: Content = None
    command_mode: str | None = None
    is_meta: bool | None = None
    origin: PromptSource | str | None = None


class Progress(Struct, gc=False):
    type: str = ""
    message: "WireRecord | str | None" = None


class WireRecord(Struct, gc=False, rename="camel"):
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


class _Envelope(Struct):
    type: Any = None


_record = msgspec.json.Decoder(WireRecord).decode
_records = msgspec.json.Decoder(WireRecord).decode_lines
_content = msgspec.json.Decoder(Content).decode
_FAULTS = (ValueError, msgspec.DecodeError, RecursionError)
_OBJECT = re.compile(rb'\{"')
_MOST_OBJECTS = 2000  # That are tried as the start of a record, in one broken line.


def decode(block: bytes) -> Sequence[WireRecord | None]:
    """The record on each line that is not blank, or None where the line is broken."""
    try:
        return _records(block)
    except _FAULTS:
        pass
    records = []
    for line in block.split(b"\n"):
        if not line.strip():
            continue
        record = _one(line)
        records.append(record)
        if record is None:
            records.extend(_after_a_cut(line))
    return records


def _after_a_cut(line: bytes) -> list[WireRecord]:
    """The whole record at the end of a broken line, if there is one: a write was cut short, and the next followed."""
    for start in islice(_OBJECT.finditer(line, 1), _MOST_OBJECTS):
        try:
            record = _record(memoryview(line)[start.start() :])
        except _FAULTS:
            continue
        if record.session_id:  # An object inside a record has none.
            return [record]
    return []


def _one(line: bytes) -> WireRecord | None:
    try:
        return _record(line)
    except _FAULTS:
        return _salvage(line)


def _salvage(line: bytes) -> WireRecord | None:
    # JavaScript writes half a surrogate pair when it cuts a string inside an emoji. Only `json` accepts that.
    try:
        loaded = json.loads(line.decode("utf-8-sig", errors="replace"))
        line = json.dumps(loaded, ensure_ascii=False).encode(errors="replace")
        kind = msgspec.json.decode(line, type=_Envelope).type
    except _FAULTS:
        return None
    try:
        return _record(line)
    except _FAULTS:
        # A kind of record that we ignore is free to use our field names in another way.
        return None if kind in ("user", "assistant", "queue-operation") else WireRecord(type=str(kind))


def text_of(content: Content | Raw) -> str:
    if isinstance(content, Raw):
        try:
            content = _content(content)
        except _FAULTS:
            return ""
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.type == "text" and block.text)
    return content or ""
