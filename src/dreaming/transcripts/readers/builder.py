"""Building a trace event by event, for the readers of whole sessions."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from msgspec.structs import replace

from dreaming.records.events import (
    Call,
    CallKind,
    CallOutcome,
    Event,
    Remark,
    Trace,
    Turn,
    TurnBreak,
    Usage,
    Via,
    instant,
)
from dreaming.transcripts.readers import call_details
from dreaming.transcripts.readers.claude_code.questions import without_picks
from dreaming.transcripts.readers.claude_code.speech import typed_text
from dreaming.transcripts.readers.line_logs import TOO_LONG
from dreaming.transcripts.readers.loose_json import Json, as_objects, as_text, first_text, parse_object

# The arguments that may name what a call acts on. The first that is set counts.
_TARGET_ARGUMENTS = (
    "command",
    "cmd",
    "file_path",
    "filePath",
    "absolute_path",
    "dir_path",
    "path",
    "url",
)
# The arguments that may name the folder in which a command runs.
_FOLDER_ARGUMENTS = ("workdir", "cwd", "dir_path")


class Builder:
    """Collects one session's events, and the counts that the alarm for format drift judges."""

    def __init__(self, actions: Mapping[str, CallKind]) -> None:
        """Start an empty trace. `actions` says what kind of call each of the agent's tools makes."""
        self.session = ""
        self.version = ""
        self.cwd = ""
        self.title = ""
        self.branch = ""
        self.at = ""  # The time that the next event gets.
        self.delegated = False  # The session is a subagent's, so its prompts are no person's.
        self.usage: dict[str, Usage] = {}
        self.counts: Counter[str] = Counter()
        self._actions = actions
        self._events: list[Event] = []
        self._breaks: list[TurnBreak] = []
        self._calls: dict[str, tuple[int, Call]] = {}  # By ref, with their places in `_events`.

    def parse_records(self, lines: Iterable[bytes]) -> Iterator[Json]:
        """Yield the JSON object on each line, and count the lines that hold none."""
        for line in lines:
            if not line.strip():
                continue
            record = parse_object(line)
            if record is not None:
                self.counts["records"] += 1
                yield record
            elif line == TOO_LONG:
                self.counts["oversized"] += 1
            elif line.endswith(b"\n"):
                self.counts["broken"] += 1
            else:
                self.counts["unfinished"] += 1

    def set_time(self, time: object) -> None:
        """Set the time of the events that follow. What is not a time leaves it as it was."""
        self.at = instant(time) or self.at

    def add_turn(self, message_id: str | None, text: str, via: Via = "prompt", about: str = "") -> None:
        """Count a message from the user's side, and keep what a person typed in it."""
        self.counts["turns"] += 1
        if via == "prompt" and self.delegated:
            return
        if via == "prompt":
            is_mid_call = bool(self._events) and isinstance(self._events[-1], Call)
            self.end_turn(was_finished=not is_mid_call)
        typed = typed_text(text)
        if typed:
            self._events.append(Turn(id=message_id, at=self.at, text=typed, via=via, about=about))

    def end_turn(self, *, was_finished: bool) -> None:
        """Note that the agent's turn is over, by its own choice or because it was interrupted."""
        self._breaks.append(TurnBreak(self.at, was_finished))

    def add_answer(self, message_id: str | None, question: Json, answer: str) -> None:
        """Keep what a person typed in answer to a question. An option that they picked is the agent's wording."""
        labels = {as_text(option.get("label")) for option in as_objects(question.get("options"))}
        typed = without_picks(answer, labels - {""})
        self.add_turn(message_id, typed, via="answer", about=as_text(question.get("question")))

    def add_reply(self, message_id: str | None, text: str) -> None:
        """Count a message from the agent, and keep its text if it has any."""
        self.counts["turns"] += 1
        if text:
            self._events.append(Remark(message_id, self.at, text))

    def start_call(self, ref: str, tool: str, arguments: Json) -> Call:
        """Add a tool call that has no result yet, and return it."""
        action = self._actions.get(tool, "other")
        target = first_text(arguments.get(name) for name in _TARGET_ARGUMENTS)
        edits = call_details.edits_of(action, arguments, self.cwd)
        if edits and not target:
            target = edits[0].path
        if target and action in ("read", "search", "edit") and not target.startswith("~"):
            target = os.path.normpath(os.path.join(self.cwd, target))
        call = Call(
            id=None,
            at=self.at,
            ref=ref,
            tool=tool,
            action=action,
            target=target,
            query=as_text(arguments.get("pattern")),
            delegated=self.delegated,
            details=call_details.details_of(action, arguments),
            edits=edits,
            folder=self._folder_of(arguments) if action == "shell" else "",
            branch=self.branch,
            starts_subagent=call_details.starts_subagent(tool, arguments),
        )
        self._calls[ref] = (len(self._events), call)
        self._events.append(call)
        return call

    def _folder_of(self, arguments: Json) -> str:
        folder = first_text(arguments.get(name) for name in _FOLDER_ARGUMENTS)
        if folder.startswith("file://"):  # As Codex writes it.
            folder = unquote(folder.removeprefix("file://"))
        return os.path.join(self.cwd, folder) if folder else self.cwd

    def end_call(self, ref: str, outcome: CallOutcome, output: str = "") -> None:
        """Set the outcome of the call with this ref, if any. Only a failure keeps its output."""
        if ref not in self._calls:
            return
        index, call = self._calls[ref]
        error = output if outcome == "failed" else ""
        self._events[index] = replace(call, outcome=outcome, error=error)

    def build(self) -> Trace:
        """Return the trace of all that was added."""
        return Trace(
            session=self.session,
            version=self.version,
            events=tuple(self._events),
            usage=self.usage,
            counts=dict(self.counts),
            title=self.title,
            branch=self.branch,
            breaks=tuple(self._breaks),
        )
