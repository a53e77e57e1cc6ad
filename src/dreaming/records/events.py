"""What happened in a session, in terms that fit any agent.

Times are UTC, as `YYYY-MM-DDTHH:MM:SS.mmmZ`, so they sort as text. The ledger stores events as arrays:
a new field goes last and has a default.
"""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

Via = Literal["prompt", "rejection", "answer", "queue"]
CallKind = Literal["shell", "read", "search", "edit", "hook", "other"]
CallOutcome = Literal["open", "ok", "failed", "stopped"]


class Turn(Struct, frozen=True, array_like=True, gc=False, tag="turn"):
    """Words that a person typed."""

    id: str | None
    at: str
    text: str
    via: Via = "prompt"
    about: str = ""  # The question answered, the call rejected, or the end of what the agent had just said.
    end: str = ""  # The last words of a message whose `text` was cut short.


class Edit(Struct, frozen=True, array_like=True, gc=False):
    """One file that a call changes."""

    path: str
    added: str | None  # The lines that it adds, or None if they were not shown or not kept. "…" ends a cut text.
    removed: str = ""  # A line that is changed is in both.
    is_new: bool = False  # It creates the file.


class Call(Struct, frozen=True, array_like=True, gc=False, tag="call"):
    """A tool call with its result."""

    id: str | None  # The record of the result, or of the call while it is open.
    at: str
    ref: str  # Pairs the call with its result.
    tool: str
    action: CallKind
    target: str  # A command or a path.
    query: str = ""  # What a search looked for.
    delegated: bool = False  # Made by a subagent.
    outcome: CallOutcome = "open"  # "stopped" is a rejection or an interruption, and no fault of the tool.
    error: str = ""
    # The rest is for checks. A trace from an earlier release has none of it.
    details: str = ""  # A whole command that is too long for `target`, or another tool's arguments as JSON.
    edits: tuple[Edit, ...] = ()
    folder: str = ""  # In which a command started.
    branch: str = ""  # That was checked out.
    starts_subagent: bool = False  # The subagent may edit files and run commands.
    hooks: tuple[str, ...] = ()  # The user's own programs that ran before a shell command, and may have rewritten it.

    @property
    def command(self) -> str:
        """The whole command of a shell call."""
        return self.details or self.target

    def describe(self) -> str:
        """Return the tool with what it was given, as in "Bash: npm test"."""
        return " ".join(part for part in (f"{self.tool}:", self.query, self.target) if part).rstrip(":")


class Remark(Struct, frozen=True, array_like=True, gc=False, tag="remark"):
    """Prose of the agent's own."""

    id: str | None
    at: str
    text: str
    finding: bool = False  # It states a cause or a fix.


Event = Turn | Call | Remark


class TurnBreak(Struct, frozen=True, array_like=True, gc=False):
    """The moment at which a prompt, typed or not, or an interruption ended the agent's turn."""

    at: str
    was_finished: bool  # The agent had ended the turn itself.
    command: str = ""  # What the person ran at that moment: a skill as "/review", or a shell command as "!make".
    plan: str = ""  # A plan that the person approved at that moment. The agent wrote it, so it can make no rule.
    message: str = ""  # The id of the message that ran the command.


class Usage(Struct, frozen=True, array_like=True, gc=False):
    """The tokens of one reply."""

    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0


class Trace(Struct, frozen=True):
    """What is kept of one transcript file."""

    session: str = ""
    version: str = ""  # The agent's.
    events: tuple[Event, ...] = ()
    usage: dict[str, Usage] = {}  # By reply, so that forks and streamed parts count once.
    pull_requests: tuple[str, ...] = ()
    counts: dict[str, int] = {}  # What the reader met; see transcripts.drift.
    title: str = ""
    branch: str = ""
    domain: str = ""  # What the session was about, if the agent says.
    agent: str = ""
    breaks: tuple[TurnBreak, ...] = ()


class Outline(Struct, frozen=True):
    """What is needed of a trace without loading it."""

    session: str = ""
    agent: str = ""
    version: str = ""
    counts: dict[str, int] = {}
    last: str | None = None  # The time of its last event, if it has one.
    is_ours: bool = False  # It is of a call that we made.


class Cursor(Struct, frozen=True):
    """How far a file has been read."""

    size: int = -1
    modified: int = -1
    offset: int = 0
    digest: str = ""  # Of the bytes before the offset, to notice a replaced file.
    revision: int = 0  # The reader's; a newer reader starts again.
    has_edit_text: bool = False  # The trace has the lines that each edit added and removed.


class Origin(Struct, frozen=True):
    """Where a session started."""

    cwd: str = ""
    branch: str = ""
    digest: str = ""  # The SHA-256 of the folder, from an agent that records no more.


class Project(Struct, frozen=True):
    """A repository, or a folder outside any, whose sessions and memory go together."""

    key: str  # Shared by all worktrees and clones.
    root: str  # The main checkout.


class Session(Struct, frozen=True):
    """A conversation with its subagents, less what it copied from an earlier one."""

    id: str
    fork_of: str | None
    threads: tuple[tuple[Event, ...], ...]  # The conversation first, then each subagent's file.
    folders: tuple[str, ...]  # Checkouts that its paths may be under, innermost first.
    usage: dict[str, Usage]
    pull_requests: tuple[str, ...]
    title: str = ""
    branch: str = ""
    domain: str = ""
    agent: str = ""
    package: str = ""  # The package that it was started in, from the project's root. "" is the whole project.
    breaks: tuple[TurnBreak, ...] = ()  # Of the conversation.


def stamp(moment: datetime) -> str:
    """Return a moment in the form that records use. One with no time zone is taken for local time."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def instant(value: object) -> str:
    """Return an ISO time or date, or seconds since 1970, in the form that records use. Return "" if it is neither."""
    try:
        if isinstance(value, int | float):
            return stamp(datetime.fromtimestamp(value, UTC))
        moment = datetime.fromisoformat(str(value))
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC)
        return stamp(moment)
    except (ValueError, OverflowError, OSError):
        return ""


class AgentUse(Struct, frozen=True):
    """What the transcripts show of where agents work, as one project sees it."""

    agents: tuple[str, ...] = ()  # Those that are in use in this project.
    other_roots: tuple[str, ...] = ()  # Of the other projects that have sessions.
