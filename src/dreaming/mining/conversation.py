"""A session as a person reads it: its steps in order, and the few of them around one message."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.mining.evidence import relative_to_folders
from dreaming.mining.sessions import without_echoes
from dreaming.mining.trace import MAX_CONTEXT
from dreaming.records.conversations import ConversationTurn, Role
from dreaming.records.events import Call, Event, Remark, Trace, Turn, TurnBreak
from dreaming.text.redaction import ending, excerpt

# In characters.
_MAX_START = 3000
_MAX_END = 1000  # Of a longer text, since a question usually comes last.
_MAX_CALL = 600
_MAX_ERROR = 400

_CALLS_BESIDE_A_MESSAGE = 2
_CALLS_BESIDE_THE_FOCUS = 4

Step = Event | TurnBreak


def steps_of(trace: Trace, *, with_echoes: bool) -> list[Step]:
    """Return a file's events, with the commands that a person ran and the plans that they approved in between.

    An echo is a message that was queued, or edited and sent again, and so comes twice.
    """
    events = trace.events if with_echoes else without_echoes(trace.events)
    typed_ids = {event.id for event in events if isinstance(event, Turn)}
    waiting = []
    for turn_break in trace.breaks:
        if turn_break.plan or (turn_break.command and turn_break.message not in typed_ids):
            waiting.append(turn_break)

    steps: list[Step] = []
    for event in events:
        while waiting and waiting[0].at <= event.at:
            steps.append(waiting.pop(0))
        steps.append(event)
    return steps + waiting


def id_of(step: Step) -> str:
    """Return the id of a step's message, or "" if it has none."""
    if isinstance(step, TurnBreak):
        return step.message
    return step.id or ""


def role_of(step: Step) -> Role:
    """Return whose step it is. A plan is the agent's, though a person approved it."""
    if isinstance(step, Call):
        return "tool"
    if isinstance(step, Remark) or (isinstance(step, TurnBreak) and step.plan):
        return "assistant"
    return "user"


def text_of(step: Step) -> str:
    """Return all the words of a step, which are redacted only if the step is from the ledger."""
    if isinstance(step, Turn):
        return f"{step.text} {step.end}".strip()
    if isinstance(step, Remark):
        return step.text
    if isinstance(step, TurnBreak):
        return step.plan or step.command
    return f"{_call_text(step)}\n{step.error}".strip()


def turns_around(
    steps: Sequence[Step], focus: int | None, around: int | None, folders: tuple[str, ...]
) -> tuple[list[ConversationTurn], int]:
    """Return the redacted turns to show, and how many steps come after them.

    They reach `around` messages or replies to each side of the step at `focus`, or from the start if that is None.
    With no `around`, they cover the whole session.
    """
    turns = []
    previous = -1
    for position in _positions_to_show(steps, focus, around):
        turn = _as_turn(steps[position], folders)
        turns.append(replace(turn, is_focus=position == focus, skipped=position - previous - 1))
        previous = position
    return turns, len(steps) - previous - 1


def _positions_to_show(steps: Sequence[Step], focus: int | None, around: int | None) -> list[int]:
    spoken = [position for position, step in enumerate(steps) if not isinstance(step, Call)]
    middle = focus or 0
    before = [position for position in spoken if position < middle]
    after = [position for position in spoken if position > middle]
    first = 0
    last = len(steps) - 1
    if around is not None and len(before) > around:
        first = before[-around] if around else middle
    if around is not None and len(after) > around:
        last = after[around - 1] if around else middle

    # Of a long stretch of tool calls, only the ends are shown.
    shown = set(range(middle - _CALLS_BESIDE_THE_FOCUS, middle + _CALLS_BESIDE_THE_FOCUS + 1))
    for position in spoken:
        shown.update(range(position - _CALLS_BESIDE_A_MESSAGE, position + _CALLS_BESIDE_A_MESSAGE + 1))
    positions = sorted(position for position in shown if first <= position <= last)

    # The request that the agent was working on says what "this" is, however far back it lies.
    requests = [position for position in before if role_of(steps[position]) == "user"]
    if around and requests and requests[-1] < first:
        positions.insert(0, requests[-1])
    return positions


def _as_turn(step: Step, folders: tuple[str, ...]) -> ConversationTurn:
    if isinstance(step, Call):
        return ConversationTurn("tool", step.at, id_of(step), relative_to_folders(_describe_call(step), folders))
    text = _both_ends(text_of(step).strip())
    about = ""
    if isinstance(step, Turn) and step.via in ("rejection", "answer"):
        about = relative_to_folders(excerpt(step.about, MAX_CONTEXT), folders)
    return ConversationTurn(role_of(step), step.at, id_of(step), text, about=about)


def _both_ends(text: str) -> str:
    """Return a text redacted, and without its middle if it is long."""
    if len(text) <= _MAX_START + _MAX_END:
        return excerpt(text, 2 * (_MAX_START + _MAX_END))  # A marker can be longer than what it replaces.
    return f"{excerpt(text, _MAX_START)}\n{ending(text, _MAX_END)}"


def _call_text(call: Call) -> str:
    if call.action == "shell":
        return f"{call.tool}: {call.command}"
    if call.details and not call.target and not call.query:
        return f"{call.tool}: {call.details}"
    return call.describe()


def _describe_call(call: Call) -> str:
    """Return a call, redacted, with the start of what it added to a file and with how it failed."""
    lines = [excerpt(_call_text(call), _MAX_CALL)]
    if call.edits and call.edits[0].added:
        lines.append(f"Added: {excerpt(call.edits[0].added.strip(), _MAX_CALL)}")
    if call.outcome == "failed":
        lines.append(f"Failed: {excerpt(call.error.strip(), _MAX_ERROR)}")
    elif call.outcome == "stopped":
        lines.append("It was stopped.")
    return "\n".join(lines)
