"""Gemini CLI's chats: one JSON document, or in later versions a log of messages and edits to them."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dreaming.records.events import CallKind, Origin, Trace, Usage
from dreaming.transcripts.readers.documents import (
    Builder,
    Json,
    contents,
    folder,
    loaded,
    number,
    prose,
    table,
    tables,
    text,
)

REVISION = 1

_ACTIONS: dict[str, CallKind] = {
    "run_shell_command": "shell",
    "read_file": "read",
    **dict.fromkeys(("list_directory", "glob", "search_file_content", "grep_search"), "search"),
    **dict.fromkeys(("replace", "write_file"), "edit"),
}
_HASH = re.compile(rb'"projectHash"\s*:\s*"(\w+)"')
_EXIT = re.compile(r"(?m)^Exit Code: (\S+)$")
# What the CLI adds to a prompt: the files named with @, and what hooks gave.
_ADDED = re.compile(r"--- Content from referenced files ---.*|<hook_context>.*?(?:</hook_context>|\Z)", re.DOTALL)
_NOT_TYPED = re.compile(r"\s*(?:/\w|\?|System: |I ran the following shell command:|This is the Gemini CLI\.)")


def _small(path: Path) -> bytes:
    try:
        return contents(path) if path.is_file() else b""
    except OSError:
        return b""


def origin(path: Path) -> Origin:
    """A chat names no folder. Later versions keep it beside the chats; earlier ones give only its hash."""
    with path.open("rb") as file:
        found = _HASH.search(file.read(4096))
    for own in (each.parent for each in path.parents[:2] if each.name == "chats"):
        listed = table(table(loaded(_small(own.parent.parent / "projects.json"))).get("projects"))
        marked = _small(own / ".project_root").decode(errors="replace").strip()
        if cwd := folder(marked or next((root for root, slug in listed.items() if slug == own.name), "")):
            return Origin(cwd)
    return Origin(digest=found[1].decode() if found else "")


def _replayed(records: Iterable[Json]) -> tuple[Json, list[Json]]:
    """The header and the messages. What was rewound or compacted away was said all the same, so it stays."""
    head: dict[str, Any] = {}
    messages: dict[object, Json] = {}
    for record in records:
        header, patch = (
            table(record.get("$set")) or (record if "sessionId" in record else {}),
            table(record.get("$patch")),
        )
        head |= header
        for each in (*tables(header.get("messages")), *[record] * ("type" in record)):
            name = text(each.get("id")) or len(messages)
            messages[name] = {**messages.get(name, {}), **each}
        for each in (each for each in (patch, *tables(patch.get("updates"))) if text(each.get("id")) in messages):
            old = messages[each["id"]]
            calls = {text(call.get("id")): call for call in tables(each.get("toolCalls"))}
            merged = [{**call, **calls.pop(text(call.get("id")), {})} for call in tables(old.get("toolCalls"))]
            messages[each["id"]] = {**old, "toolCalls": [*merged, *calls.values()]}
    return head, list(messages.values())


def _call(built: Builder, call: Json) -> None:
    ref, status = text(call.get("id")), call.get("status")
    action = built.calls(ref, text(call.get("name")), table(call.get("args"))).action
    parts = tables(call.get("result") if isinstance(call.get("result"), list) else [call.get("result")])
    response = next((table(table(each.get("functionResponse")).get("response")) for each in parts), {})
    output = text(response.get("error") or response.get("output") or call.get("result") or call.get("resultDisplay"))
    codes = _EXIT.findall(output) if action == "shell" else []
    if status == "cancelled":
        built.ends(ref, "stopped")
    elif status == "error" or codes[-1:] not in ([], ["0"], ["(none)"]):
        built.ends(ref, "failed", re.sub(r"(?s)\A(?:Command: .*?\n)?(?:Output|Stdout): ", "", output))
    elif status == "success" or output:
        built.ends(ref, "ok")


def trace(path: Path) -> Trace:
    built, data = Builder(_ACTIONS), contents(path)
    whole = loaded(data)
    head, messages = _replayed([whole] if whole else built.records(io.BytesIO(data)))
    built.delegated = head.get("kind") == "subagent"
    built.session = path.parent.name if built.delegated and path.parent.name != "chats" else text(head.get("sessionId"))
    built.version, built.title = "gemini", text(head.get("summary"))
    built.clock(head.get("startTime"))
    for message in messages:
        name, kind, words = text(message.get("id")) or None, message.get("type"), prose(message.get("content"))
        built.clock(message.get("timestamp"))
        built.counts["messages"] += kind not in ("info", "warning", "error")
        if kind == "user" and "content" in message:
            words = _ADDED.sub("", prose(message.get("displayContent")) or words)
            built.says(name, "" if _NOT_TYPED.match(words) else words)
        elif kind == "gemini" and "content" in message:
            built.replies(name, words)
            for call in tables(message.get("toolCalls")):
                _call(built, call)
            if used := table(message.get("tokens")):
                read, cached = number(used.get("input")), number(used.get("cached"))
                built.usage[name or built.at] = Usage(max(0, read - cached), number(used.get("output")), 0, cached)
    if not head and not messages:  # A document that was cut off while it was being rewritten.
        raise OSError("it is not whole JSON")
    return built.trace()
