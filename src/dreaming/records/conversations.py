"""Past sessions, as a search and a reader see them. Every text is redacted, and is plain text."""

from typing import Literal

from msgspec import Struct

from dreaming.records.signals import Evidence

# The person, the agent's prose, or one of the agent's tool calls.
Role = Literal["user", "assistant", "tool"]

SHORTEST_SESSION_ID = 6  # Where words are allowed too. Fewer characters could as well be a word.

_UUID_PARTS = [8, 4, 4, 4, 12]  # Their lengths.
_TIME_ORDERED = "7"  # The version of a UUID that starts with the time.


class ConversationTurn(Struct, frozen=True):
    """One message, reply or tool call."""

    role: Role
    at: str
    message: str  # Its id, or "" if the agent gave it none.
    text: str
    about: str = ""  # The question that a person answered with it, or the call that they turned down.
    is_focus: bool = False  # It is the message that was asked for.
    skipped: int = 0  # How many steps were left out just before it.


class Conversation(Struct, frozen=True):
    """A session, or the part of it around one message."""

    turns: tuple[ConversationTurn, ...]
    session: str
    agent: str
    title: str
    source: Literal["transcript", "ledger"]  # The ledger has only a few sentences of each reply.
    later: int = 0  # How many steps follow the last turn.
    warnings: tuple[str, ...] = ()


class SessionSummary(Struct, frozen=True):
    """One line of the list of sessions."""

    id: str
    agent: str
    project: str  # Its root.
    title: str  # The agent's own title for it, or "".
    started: str
    ended: str
    messages: int  # How many a person typed.


class SessionHits(Struct, frozen=True):
    """The result of `dreaming sessions`."""

    hits: tuple[Evidence, ...]  # The messages that match, best first. With no query, how each session opened.
    sessions: tuple[SessionSummary, ...]  # Those that the hits are from, in the same order.
    more: bool  # The limit left some out.
    warnings: tuple[str, ...] = ()


def short_name(whole_id: str) -> str:
    """Return as much of a session's or a message's id as tells it from others. Only a UUID is known to allow a cut."""
    parts = whole_id.split("-")
    if [len(part) for part in parts] != _UUID_PARTS:
        return whole_id
    if parts[2].startswith(_TIME_ORDERED):
        return "-".join(parts[:3])
    return parts[0]


def address_of(evidence: Evidence) -> str:
    """Return SESSION:MESSAGE for a quote, as `sessions --show` takes it. A message with no id goes by its time."""
    return f"{short_name(evidence.session)}:{short_name(evidence.message or evidence.at)}"
