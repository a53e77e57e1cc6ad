"""From the lines of a Claude Code transcript to events."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.events import Call, CallKind, Event, Origin, Remark, Trace, Turn, Usage, Via, instant
from dreaming.transcripts.readers.claude_code import questions, speech
from dreaming.transcripts.readers.claude_code.wire import Block, Message, ToolInput, WireRecord, decode, text_of

REVISION = 3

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
_SCHEDULING = ("ScheduleWakeup", "CronCreate")  # Tools by which the agent sends itself a prompt later.


def origin(blocks: Iterable[bytes], path: Path) -> Origin:
    for block in blocks:
        for record in decode(block) if b'"cwd"' in block else ():
            if record and record.cwd and "\0" not in record.cwd:
                return Origin(record.cwd, record.git_branch or "")
    return Origin()


def parse(blocks: Iterable[bytes], waiting: Sequence[Call], path: Path) -> Trace:
    parser = _Parser(waiting)
    for block in blocks:
        records = decode(block)
        for record in records:
            if record is None:
                parser.counts["broken"] += 1
                continue
            if parser.opened_by_queue and bytes(record.parent_uuid) == b"null":
                parser.has_first_record = True
            if record.type != "progress":
                parser.take(record)
            elif isinstance(inner := getattr(record.data, "message", None), WireRecord):
                parser.take(inner, nested=True)
        if records and records[-1] is None and block.rpartition(b"\n")[2].startswith(b"{"):
            parser.counts["broken"] -= 1
            parser.counts["unfinished"] = 1
    return parser.trace()


def _is_print_mode(record: WireRecord, message: Message) -> bool:
    """Whether a prompt that opens its file from the queue came by `claude -p`, in a version with no `entrypoint`.

    An editor's extension queues its first prompt too, but as a list of blocks.
    """
    return record.entrypoint is None and isinstance(message.content, str)


class _Parser:
    def __init__(self, waiting: Sequence[Call]) -> None:
        self.events: list[Event] = list(waiting)
        self.open = {call.ref: (index, call) for index, call in enumerate(waiting)}
        self.counts: defaultdict[str, int] = defaultdict(int)
        self.usage: dict[str, Usage] = {}
        self.links: list[str] = []
        self.session = self.version = self.cwd = self.at = self.title = self.branch = ""
        self.options: set[str] = set()  # That the agent has offered as answers.
        self.scheduled: set[str] = set()  # Prompts that the agent has set to be sent to itself.
        self.opened_by_queue = False
        self.has_first_record = False  # These lines are not the rest of a file that was read before.

    def trace(self) -> Trace:
        events = [event for event in self.events if not isinstance(event, Turn) or event.text]
        return Trace(
            self.session,
            self.version,
            tuple(events),
            self.usage,
            tuple(self.links),
            dict(self.counts),
            self.title,
            self.branch,
        )

    def take(self, record: WireRecord, nested: bool = False) -> None:
        if record.session_id and not nested:
            self.session = record.session_id
        self.version = record.version or self.version
        self.cwd = record.cwd or self.cwd
        self.branch = record.git_branch or self.branch
        time = record.timestamp
        self.at = time if type(time) is str and time[23:] == "Z" else instant(str(time)) or self.at
        self.counts["records"] += 1
        kind = record.type
        if kind in ("user", "assistant"):
            self._message(record, nested or bool(record.is_sidechain))
        elif kind in ("queue-operation", "attachment"):
            self._queued(record)
        elif kind == "system":
            self._hooks(record)
        elif kind == "pr-link":
            self.links += [record.pr_url] if record.pr_url else []
        elif kind == "ai-title":
            self.title = record.ai_title or self.title
        elif kind == "file-history-snapshot":
            self.opened_by_queue = False  # Only a session with a person at it keeps these.
        elif kind != "summary":
            self.counts["unknown"] += 1
            self.counts["renamed"] += record.message is not None
            self.counts["foreign"] += record.session_id is None

    def _message(self, record: WireRecord, delegated: bool) -> None:
        message = record.message
        if not isinstance(message, Message) or message.content is None:
            self.counts["empty"] += 1
            return
        self.counts["turns"] += 1
        blocks = message.content if isinstance(message.content, list) else [Block("text", message.content)]
        if record.type == "assistant":
            self._reply(record, message, blocks, delegated)
            return
        for block in blocks:
            if block.type == "tool_result":
                self._result(record, block, delegated)
        if not delegated:
            self._prompt(record, message, blocks)

    def _prompt(self, record: WireRecord, message: Message, blocks: list[Block]) -> None:
        """What a person types while a tool runs is put beside its result."""
        texts = [speech.typed_text(block.text) for block in blocks if block.text]
        text = "\n".join(texts).strip()
        is_scripted = self.opened_by_queue and self.has_first_record and _is_print_mode(record, message)
        self.opened_by_queue = False
        if speech.is_typed(record) and not is_scripted:
            self._say(record, text, "prompt")
        elif text:
            self._disown(text)

    def _disown(self, text: str) -> None:
        """Take back the queued copy of a prompt that turns out not to be a person's."""
        for index in reversed(range(len(self.events))):
            event = self.events[index]
            if isinstance(event, Turn) and event.via == "queue" and event.text == text:
                self.events[index] = replace(event, text="")
                return

    def _reply(self, record: WireRecord, message: Message, blocks: list[Block], delegated: bool) -> None:
        if record.is_api_error_message:
            return
        self.counts["replies"] += 1
        if (used := message.usage) and (used.input_tokens is not None or used.output_tokens is not None):
            self.counts["usage"] += 1
            reply = message.id or record.uuid or self.at
            # The parts of one reply repeat its input, and only the output grows.
            if reply not in self.usage or (used.output_tokens or 0) > self.usage[reply].output:
                cached = (used.cache_creation_input_tokens or 0, used.cache_read_input_tokens or 0)
                self.usage[reply] = Usage(used.input_tokens or 0, used.output_tokens or 0, *cached)
        for block in blocks:
            if block.type == "tool_use":
                self._call(record, block, delegated)
            elif block.type == "text" and block.text and message.model != "<synthetic>":
                self.events.append(Remark(record.uuid, self.at, block.text))

    def _call(self, record: WireRecord, block: Block, delegated: bool) -> None:
        self.counts["calls"] += 1
        given = block.input if isinstance(block.input, ToolInput) else ToolInput()
        action = _ACTIONS.get(block.name, "other")
        target = given.command or given.file_path or given.notebook_path or given.path or given.url or given.skill
        target = target if isinstance(target, str) else ""
        if target and action in ("read", "search", "edit") and not target.startswith(("/", "~")):
            target = os.path.join(self.cwd, target)
        query = given.pattern if isinstance(given.pattern, str) else ""
        call = Call(record.uuid, self.at, block.id, block.name, action, target, query, delegated)
        if block.name in _SCHEDULING:
            self.scheduled.add(speech.queued_text(text_of(given.prompt)))
        elif block.name == "AskUserQuestion":
            self.options |= questions.offered(given.questions)
        self.open[block.id] = (len(self.events), call)
        self.events.append(call)

    def _result(self, record: WireRecord, block: Block, delegated: bool) -> None:
        self.counts["results"] += 1
        self.counts["friction"] += block.is_error is not None or len(record.tool_use_result) > 0
        if block.tool_use_id in self.open:
            index, call = self.open.pop(block.tool_use_id)
        else:
            index, call = len(self.events), Call(None, self.at, block.tool_use_id, "", "other", "", "", delegated)
            self.events.append(call)
        if not block.is_error:
            self.events[index] = replace(call, id=record.uuid, outcome="ok")
            if call.tool in ("AskUserQuestion", "") and not delegated:
                result = text_of(block.content)
                for question, answer in questions.typed_answers(result, record.tool_use_result, self.options):
                    self._say(record, answer, "answer", question)
        elif speech.was_stopped(error := text_of(block.content)):
            self.events[index] = replace(call, id=record.uuid, outcome="stopped")
            # A person can reject a subagent's call too, and the reason is theirs.
            self._say(record, speech.rejection_reason(error), "rejection", call.describe())
        else:
            error = error.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
            self.events[index] = replace(call, id=record.uuid, outcome="failed", error=error)

    def _queued(self, record: WireRecord) -> None:
        if record.is_sidechain:
            return
        item = record.attachment
        if record.operation == "enqueue":
            self.opened_by_queue |= self.counts["records"] == 1
            self._say(record, speech.queued_text(text_of(record.content)), "queue")
        elif item and item.type == "queued_command":
            text = speech.queued_text(text_of(item.prompt))
            is_prompt = item.command_mode in (None, "prompt") and not item.is_meta
            if is_prompt and speech.is_human(item.origin) and record.entrypoint != "sdk-cli":
                self._say(record, text, "queue")
            else:
                self._disown(text)

    def _hooks(self, record: WireRecord) -> None:
        self.counts["friction"] += record.hook_errors is not None or record.prevented_continuation is not None
        errors = [str(error) for error in record.hook_errors or ()]
        if record.prevented_continuation:
            errors.append(record.stop_reason or "A hook stopped the agent.")
        if errors:
            self.events.append(
                Call(record.uuid, self.at, "", "Hook", "hook", "", "", False, "failed", "\n".join(errors))
            )

    def _say(self, record: WireRecord, text: str, via: Via, about: str = "") -> None:
        text = speech.typed_text(text)
        if text and text not in self.scheduled:
            self.events.append(Turn(record.uuid, self.at, text, via, about))
