"""Codex's rollouts: one record a line, compressed once they are a week old."""

import io
import math
import re
import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dreaming.records.events import CallKind, Origin, Trace, Usage
from dreaming.transcripts.readers.documents import (
    MAX_SESSION,
    Builder,
    Json,
    folder,
    lines,
    loaded,
    number,
    prose,
    table,
    text,
)

REVISION = 2
ZSTD = b"\x28\xb5\x2f\xfd"

_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")
_ACTIONS: dict[str, CallKind] = {**dict.fromkeys(_SHELLS, "shell"), "apply_patch": "edit"}
_REQUEST = "## My request for Codex:"  # An editor's context comes before it.
_INJECTED = re.compile(r"\s*(?:# AGENTS\.md instructions|<[a-z]|Warning: apply_patch)")
# What Codex sends for `/init`, and when a plan is approved.
_CANNED = re.compile(r"Generate a file named AGENTS\.md that serves as a contributor guide|Implement the plan\.\Z")
_EXIT = re.compile(r"(?m)^(?:Exit code:|Process exited with code) (-?\d+)$")
_STOPPED = re.compile(r"(?:Wall time:.*\n)?(?:(?:exec command |patch )?rejected by user|aborted)")
_PATCHED = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)")


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        if file.peek(4)[:4] != ZSTD:
            yield from lines(file, math.inf)
            return
        import zstandard

        try:
            unpacked = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            yield from lines(io.BufferedReader(unpacked), MAX_SESSION)
        except zstandard.ZstdError as error:
            raise OSError(str(error)) from error


def origin(path: Path) -> Origin:
    for line in islice(_lines(path), 50):
        if cwd := folder((payload := table(table(loaded(line)).get("payload"))).get("cwd")):
            return Origin(cwd, text(table(payload.get("git")).get("branch")))
    return Origin()


def _command(given: Json) -> Json:
    """As it would be typed, without the shell that was started for it."""
    if not isinstance(words := given.get("command"), list):
        return given
    words = list(map(text, words))
    return {"command": words[-1] if words[1:-1] in (["-lc"], ["-c"], ["-Command"]) else shlex.join(words)}


class _Rollout(Builder):
    def __init__(self, records_prompts: bool) -> None:
        super().__init__(_ACTIONS)
        self._records_prompts = records_prompts  # As events, apart from what is injected under the user's role.
        self._turn = self._last_turn = self._last_prompt = ""
        self._refs: set[str] = set()
        self._is_scripted = self.has_prompts = False

    def meta(self, payload: Json) -> None:
        """A fork or a subagent is one more thread of the session that it came from, whose header it may copy."""
        source = payload.get("source")
        spawn = table(table(table(source).get("subagent")).get("thread_spawn"))
        if not self.session:
            self.delegated = "subagent" in table(source) or bool(payload.get("parent_thread_id"))
            self._is_scripted = source in ("exec", "mcp")
            self.version = f"codex {text(payload.get('cli_version'))}".strip()
            self.cwd, self.branch = folder(payload.get("cwd")), text(table(payload.get("git")).get("branch"))
        names = (spawn.get("parent_thread_id"), *map(payload.get, ("parent_thread_id", "forked_from_id", "id")))
        self.session = next(filter(None, map(text, names)), self.session)

    def take(self, kind: str, payload: Json) -> None:
        self._turn = text(payload.get("turn_id")) or self._turn
        if kind == "session_meta":
            self.meta(payload)
        elif kind == "event_msg":
            self._event(text(payload.get("type")), payload)
        elif kind == "response_item":
            self.counts["messages"] += 1
            self._item(text(payload.get("type")), payload)

    def _prompt(self, words: str) -> None:
        words, self.has_prompts = words.rpartition(_REQUEST)[2], True
        if (self._turn, words) != (self._last_turn, self._last_prompt) or not self._turn:
            is_typed = not self._is_scripted and not _CANNED.match(words.strip())
            self.says(self._turn if self._turn != self._last_turn else None, words if is_typed else "")
        self._last_turn, self._last_prompt = self._turn, words

    def _event(self, kind: str, payload: Json) -> None:
        item = table(payload.get("item")) if kind == "item_completed" else {}
        if kind == "user_message" or item.get("type") == "UserMessage":
            self._prompt(text(payload.get("message")) or prose(item.get("content")))
        elif item.get("type") == "CommandExecution":  # The only record of a command that a script ran.
            if (ref := text(item.get("id"))) not in self._refs:
                self.calls(ref, "exec_command", _command(item))
            failed, output = item.get("exit_code") not in (0, None), text(item.get("aggregated_output"))
            self.ends(ref, "stopped" if item.get("status") == "declined" else "failed" if failed else "ok", output)
            self._refs.discard(ref)
        elif kind == "token_count" and (used := table(table(payload.get("info")).get("total_token_usage"))):
            read, cached = number(used.get("input_tokens")), number(used.get("cached_input_tokens"))
            self.usage[self.session] = Usage(max(0, read - cached), number(used.get("output_tokens")), 0, cached)

    def _item(self, kind: str, payload: Json) -> None:
        ref, words = text(payload.get("call_id")), prose(payload.get("content"))
        if kind == "message" and payload.get("role") == "assistant":
            self.replies(None, words)
        elif kind == "message" and payload.get("role") == "user":
            if not self._records_prompts and not _INJECTED.match(words):
                self._prompt(words)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            given = table(loaded(payload.get("arguments")) or payload.get("action"))
            patched = _PATCHED.search(text(payload.get("input") or given.get("input")))
            self.calls(
                ref, text(payload.get("name")) or "local_shell", {"path": patched[1]} if patched else _command(given)
            )
            self._refs.add(ref)
        elif kind.endswith("_call_output") and ref in self._refs:
            self._result(ref, prose(payload.get("output")))

    def _result(self, ref: str, output: str) -> None:
        """The exit code is read from the header alone: a program can print anything."""
        head, mark, body = output.partition("Output:\n")
        code = int(found[1][:9]) if (found := _EXIT.search(head if mark else head.partition("\n")[0])) else None
        if output.startswith("{") and (wrapped := table(loaded(output))).get("metadata"):
            code, body = table(wrapped["metadata"]).get("exit_code"), text(wrapped.get("output"))
        if code is None and _STOPPED.match(output):
            self.ends(ref, "stopped")
        else:
            failed = code or output.startswith(("apply_patch verification failed", "failed to parse function"))
            self.ends(ref, "failed" if failed else "ok", body or output)


def _read(path: Path, *, records_prompts: bool) -> _Rollout:
    rollout = _Rollout(records_prompts)
    for record in rollout.records(_lines(path)):
        rollout.clock(record.get("timestamp"))
        rollout.take(text(record.get("type")), table(record.get("payload")))
    return rollout


def trace(path: Path) -> Trace:
    rollout = _read(path, records_prompts=True)
    return (rollout if rollout.has_prompts else _read(path, records_prompts=False)).trace()
