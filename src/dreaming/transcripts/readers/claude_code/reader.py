"""Turning the lines of a Claude Code transcript into events."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.events import Call, CallKind, Event, Origin, Remark, Trace, Turn, TurnBreak, Usage, Via, instant
from dreaming.transcripts.readers import call_details
from dreaming.transcripts.readers.claude_code import questions, speech
from dreaming.transcripts.readers.claude_code.wire import (
    Block,
    Message,
    Progress,
    WireRecord,
    decode,
    text_of,
)
from dreaming.transcripts.readers.line_logs import TOO_LONG
from dreaming.transcripts.readers.loose_json import Json, as_object, as_text, first_text, message_text

REVISION = 4  # Increase this to have transcripts read again, after a change to what is read.

_ACTIONS: dict[str, CallKind] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Read": "read",
    "Grep": "search",
    "Glob": "search",
    "Edit": "edit",
    "MultiEdit": "edit",
    "NotebookEdit": "edit",
    "Write": "edit",
}
# The arguments that may name what a call acts on. The first that is set counts.
_TARGET_ARGUMENTS = ("command", "file_path", "notebook_path", "path", "url", "skill")
# The tools by which the agent sends itself a prompt later.
_SCHEDULING_TOOLS = ("ScheduleWakeup", "CronCreate")
# Where the "Z" stands in a time that is already in our form.
_ZONE_POSITION = len("2026-03-01T09:00:00.000")


def origin(blocks: Iterable[bytes], path: Path) -> Origin:
    """Return the folder and branch of the first record that names a folder."""
    for block in blocks:
        if b'"cwd"' not in block:
            continue
        for record in decode(block):
            if record and record.cwd and "\0" not in record.cwd:
                return Origin(record.cwd, record.git_branch or "")
    return Origin()


def parse(blocks: Iterable[bytes], waiting: Sequence[Call], path: Path) -> Trace:
    """Return the trace of these blocks, not yet redacted, starting with the `waiting` calls."""
    parser = _Parser(waiting)
    for block in blocks:
        parser.read_lines(block)
    return parser.build()


class _Parser:
    """Collects one file's events, and the counts that the alarm for format drift judges."""

    def __init__(self, waiting: Sequence[Call]) -> None:
        self.events: list[Event] = list(waiting)
        # The calls that have no result yet, by ref, with their places in `events`.
        self.open_calls = {call.ref: (index, call) for index, call in enumerate(waiting)}
        self.counts: defaultdict[str, int] = defaultdict(int)
        self.usage: dict[str, Usage] = {}
        self.pull_requests: list[str] = []
        self.breaks: list[TurnBreak] = []
        self.is_mid_call = bool(waiting)  # The last thing that the agent itself did was to call a tool.

        # Each of these is from the latest record that had it.
        self.session = ""
        self.version = ""
        self.cwd = ""
        self.at = ""
        self.title = ""
        self.branch = ""

        self.offered_labels: set[str] = set()  # Of the options in the agent's questions.
        self.scheduled_prompts: set[str] = set()  # That the agent has set to be sent to itself.

        # These two tell `claude -p` from a person, in versions that do not mark it.
        self.opened_by_queue = False  # The first record queued a prompt, and none has come since.
        self.saw_first_message = False  # So these lines are not the rest of a file read before.

    def read_lines(self, lines: bytes) -> None:
        if lines == TOO_LONG or lines.endswith(b"\n" + TOO_LONG):  # The stand-in is always last in its block.
            self.counts["oversized"] += 1
            lines = lines.removesuffix(TOO_LONG)
        records = decode(lines)
        for record in records:
            if record is None:
                self.counts["broken"] += 1
                continue
            if self.opened_by_queue and bytes(record.parent_uuid) == b"null":
                self.saw_first_message = True
            if record.type != "progress":
                self._read_record(record, nested=False)
            elif isinstance(record.data, Progress) and isinstance(record.data.message, WireRecord):
                self._read_record(record.data.message, nested=True)
            elif isinstance(record.data, Progress) and record.data.hook_name == "PreToolUse:Bash":
                self._note_hook(record.tool_use_id or "", record.data.command or "")

        if records and records[-1] is None:
            after_last_newline = lines.rpartition(b"\n")[2]
            if after_last_newline.startswith(b"{"):  # The agent is still writing that line.
                self.counts["broken"] -= 1
                self.counts["unfinished"] = 1

    def build(self) -> Trace:
        # A turn with no text is one that `_retract_queued` took back.
        events = [event for event in self.events if not isinstance(event, Turn) or event.text]
        return Trace(
            session=self.session,
            version=self.version,
            events=tuple(events),
            usage=self.usage,
            pull_requests=tuple(self.pull_requests),
            counts=dict(self.counts),
            title=self.title,
            branch=self.branch,
            breaks=tuple(self.breaks),
        )

    def _read_record(self, record: WireRecord, *, nested: bool) -> None:
        """Read one record. A nested one is a subagent's, from inside a progress record."""
        self.counts["records"] += 1
        if record.session_id and not nested:
            self.session = record.session_id
        self._read_common_fields(record)

        kind = record.type
        if kind in ("user", "assistant"):
            self._read_message(record, delegated=nested or bool(record.is_sidechain))
        elif kind in ("queue-operation", "attachment"):
            self._read_queued(record)
        elif kind == "system":
            self._read_hook_errors(record)
        elif kind == "pr-link":
            if record.pr_url:
                self.pull_requests.append(record.pr_url)
        elif kind == "ai-title":
            self.title = record.ai_title or self.title
        elif kind == "file-history-snapshot":
            self.opened_by_queue = False  # Only a session with a person at it keeps these.
        elif kind != "summary":
            self.counts["unknown"] += 1
            self.counts["renamed"] += int(record.message is not None)
            self.counts["foreign"] += int(record.session_id is None)

    def _note_hook(self, ref: str, command: str) -> None:
        """Note that a hook ran before an open call. The transcript has the call as it was before any hook."""
        is_ours = "dreaming" in command and " hook " in command
        if ref not in self.open_calls or is_ours or command in ("", "callback"):
            return
        index, call = self.open_calls[ref]
        call = replace(call, hooks=(*call.hooks, command))
        self.open_calls[ref] = (index, call)
        self.events[index] = call

    def _read_common_fields(self, record: WireRecord) -> None:
        self.version = record.version or self.version
        self.cwd = record.cwd or self.cwd
        self.branch = record.git_branch or self.branch
        timestamp = record.timestamp
        if type(timestamp) is str and timestamp[_ZONE_POSITION:] == "Z":
            self.at = timestamp  # Nearly all are in our form, and parsing them is slow.
        else:
            self.at = instant(str(timestamp)) or self.at

    def _read_message(self, record: WireRecord, *, delegated: bool) -> None:
        message = record.message
        if not isinstance(message, Message) or message.content is None:
            self.counts["empty"] += 1
            return
        self.counts["turns"] += 1
        blocks = message.content
        if isinstance(blocks, str):
            blocks = [Block(type="text", text=blocks)]

        if record.type == "assistant":
            self._read_reply(record, message, blocks, delegated=delegated)
            return
        for block in blocks:
            if block.type == "tool_result":
                self._read_result(record, block, delegated=delegated)
        # Even a record with results may hold a prompt: what a person typed while the tool ran.
        if not delegated:
            self._read_prompt(record, message, blocks)

    def _read_prompt(self, record: WireRecord, message: Message, blocks: list[Block]) -> None:
        texts = [block.text for block in blocks if block.text]
        text = "\n".join(map(speech.typed_text, texts)).strip()
        if texts and not record.is_meta and not record.is_compact_summary:
            self._read_turn_break(record, texts, is_typed=bool(text))
        is_scripted = self._is_unmarked_print_mode(record, message)
        self.opened_by_queue = False
        if not text:
            return
        if speech.is_typed(record) and not is_scripted:
            self._add_turn(record, text, via="prompt")
        else:
            self._retract_queued(text)

    def _read_turn_break(self, record: WireRecord, texts: list[str], *, is_typed: bool) -> None:
        """Note the end of a turn, if a message marks that. A notice from a task or a teammate does not."""
        if any(map(speech.is_interruption, texts)):
            self.breaks.append(TurnBreak(self.at, was_finished=False))
            return
        command = speech.command_in(texts[-1])
        plan = texts[-1] if speech.is_approved_plan(texts[-1]) else ""
        if is_typed or command or plan:
            message_id = (record.uuid or "") if command else ""
            self.breaks.append(TurnBreak(self.at, not self.is_mid_call, command, plan, message_id))

    def _is_unmarked_print_mode(self, record: WireRecord, message: Message) -> bool:
        """Return whether a prompt came by `claude -p`, in a version that records no `entrypoint`.

        Such a prompt opens its file from the queue. An editor's extension queues its first prompt
        too, but as a list of blocks.
        """
        if not self.opened_by_queue or not self.saw_first_message:
            return False
        return record.entrypoint is None and isinstance(message.content, str)

    def _read_reply(
        self,
        record: WireRecord,
        message: Message,
        blocks: list[Block],
        *,
        delegated: bool,
    ) -> None:
        if record.is_api_error_message:
            return
        self.counts["replies"] += 1
        self._read_usage(record, message)
        for block in blocks:
            if not delegated and block.type in ("tool_use", "text"):
                self.is_mid_call = block.type == "tool_use"
            if block.type == "tool_use":
                self._read_call(record, block, delegated=delegated)
            elif block.type == "text" and block.text and message.model != "<synthetic>":
                self.events.append(Remark(record.uuid, self.at, block.text))

    def _read_usage(self, record: WireRecord, message: Message) -> None:
        tokens = message.usage
        if tokens is None or (tokens.input_tokens is None and tokens.output_tokens is None):
            return
        self.counts["usage"] += 1
        reply_id = message.id or record.uuid or self.at
        output = tokens.output_tokens or 0
        # The parts of one reply repeat its input, and only the output grows.
        if reply_id not in self.usage or output > self.usage[reply_id].output:
            self.usage[reply_id] = Usage(
                input=tokens.input_tokens or 0,
                output=output,
                cache_write=tokens.cache_creation_input_tokens or 0,
                cache_read=tokens.cache_read_input_tokens or 0,
            )

    def _read_call(self, record: WireRecord, block: Block, *, delegated: bool) -> None:
        self.counts["calls"] += 1
        arguments = as_object(block.input)
        action = _ACTIONS.get(block.name, "other")
        call = Call(
            id=record.uuid,
            at=self.at,
            ref=block.id,
            tool=block.name,
            action=action,
            target=self._target(arguments, action),
            query=as_text(arguments.get("pattern")),
            delegated=delegated,
            details=call_details.details_of(action, arguments),
            edits=call_details.edits_of(action, arguments, self.cwd),
            folder=self.cwd if action == "shell" else "",
            branch=self.branch,
            starts_subagent=call_details.starts_subagent(block.name, arguments),
        )
        self.open_calls[call.ref] = (len(self.events), call)
        self.events.append(call)

        if call.tool in _SCHEDULING_TOOLS:
            self.scheduled_prompts.add(speech.queued_text(message_text(arguments.get("prompt"))))
        elif call.tool == "AskUserQuestion":
            self.offered_labels |= questions.offered_labels(arguments.get("questions"))

    def _target(self, arguments: Json, action: CallKind) -> str:
        """Return what a call acts on. A relative path is joined to the session's folder."""
        target = first_text(map(arguments.get, _TARGET_ARGUMENTS))
        if not target:
            return ""
        if action in ("read", "search", "edit") and not target.startswith(("/", "~")):
            return os.path.join(self.cwd, target)
        return target

    def _read_result(self, record: WireRecord, block: Block, *, delegated: bool) -> None:
        self.counts["results"] += 1
        has_friction_field = block.is_error is not None or len(record.tool_use_result) > 0
        self.counts["friction"] += int(has_friction_field)
        index, call = self._take_open_call(block.tool_use_id, delegated=delegated)

        if not block.is_error:
            self.events[index] = replace(_with_result(call, block), id=record.uuid, outcome="ok")
            # A call that was never seen has no tool, and may have been a question too.
            if call.tool in ("AskUserQuestion", "") and not delegated:
                self._read_answers(record, block)
            return

        error = text_of(block.content)
        if speech.was_stopped(error):
            self.events[index] = replace(call, id=record.uuid, outcome="stopped")
            # A person can reject a subagent's call too, and the reason is theirs.
            reason = speech.rejection_reason(error)
            self._add_turn(record, reason, via="rejection", about=call.describe())
        else:
            error = error.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
            self.events[index] = replace(call, id=record.uuid, outcome="failed", error=error)

    def _take_open_call(self, ref: str, *, delegated: bool) -> tuple[int, Call]:
        """Return the place in `events` of the call that a result is for, and that call.

        If no such call was seen, a blank one is added.
        """
        if ref in self.open_calls:
            return self.open_calls.pop(ref)
        call = Call(
            id=None,
            at=self.at,
            ref=ref,
            tool="",
            action="other",
            target="",
            delegated=delegated,
        )
        self.events.append(call)
        return len(self.events) - 1, call

    def _read_answers(self, record: WireRecord, block: Block) -> None:
        result = text_of(block.content)
        for answer in questions.typed_answers(result, record.tool_use_result, self.offered_labels):
            self._add_turn(record, answer.text, via="answer", about=answer.question)

    def _read_queued(self, record: WireRecord) -> None:
        """Read a message as it enters the queue, or as it is handed to the agent from there."""
        if record.is_sidechain:
            return
        if record.operation == "enqueue":
            if self.counts["records"] == 1:
                self.opened_by_queue = True
            self._add_turn(record, speech.queued_text(text_of(record.content)), via="queue")
            return

        attachment = record.attachment
        if attachment is None or attachment.type != "queued_command":
            return
        text = speech.queued_text(text_of(attachment.prompt))
        is_prompt = attachment.command_mode in (None, "prompt") and not attachment.is_meta
        is_from_person = speech.is_human(attachment.origin) and record.entrypoint != "sdk-cli"
        if is_prompt and is_from_person:
            self._add_turn(record, text, via="queue")
        else:
            self._retract_queued(text)

    def _read_hook_errors(self, record: WireRecord) -> None:
        """Add a failed call if a system record says that hooks failed, or stopped the agent."""
        has_friction_field = record.hook_errors is not None or record.prevented_continuation is not None
        self.counts["friction"] += int(has_friction_field)
        errors = [str(error) for error in record.hook_errors or ()]
        if record.prevented_continuation:
            errors.append(record.stop_reason or "A hook stopped the agent.")
        if not errors:
            return
        failure = Call(
            id=record.uuid,
            at=self.at,
            ref="",
            tool="Hook",
            action="hook",
            target="",
            outcome="failed",
            error="\n".join(errors),
        )
        self.events.append(failure)

    def _add_turn(self, record: WireRecord, text: str, via: Via, about: str = "") -> None:
        """Add what a person typed in this text, if anything."""
        typed = speech.typed_text(text)
        if typed and typed not in self.scheduled_prompts:
            self.events.append(Turn(id=record.uuid, at=self.at, text=typed, via=via, about=about))

    def _retract_queued(self, text: str) -> None:
        """Take back the queued copy of a prompt that turns out not to be a person's."""
        for index in reversed(range(len(self.events))):
            event = self.events[index]
            if isinstance(event, Turn) and event.via == "queue" and event.text == text:
                # Removing it would shift the places in `open_calls`.
                self.events[index] = replace(event, text="")
                return


def _with_result(call: Call, result: Block) -> Call:
    """Return a call that worked, with what only its result shows."""
    if call.tool == "Write" and speech.says_file_existed(text_of(result.content)):
        return replace(call, edits=tuple(replace(edit, is_new=False) for edit in call.edits))
    if call.action == "shell" and "commit" in call.command:
        return replace(call, branch=call_details.branch_committed_to(text_of(result.content)) or call.branch)
    return call
