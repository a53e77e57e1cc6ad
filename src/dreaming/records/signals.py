"""Evidence, and the bundle that carries it to whoever reflects."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from dreaming.records.memories import Memory

SignalKind = Literal[
    "repeat",
    "redirection",
    "wrong-guess",
    "struggle_arc",
    "conclusion",
    "abandoned_work",
    "rediscovery",
    "friction",
    "episode",
    "turn",
]
MESSAGES: tuple[SignalKind, ...] = ("redirection", "turn")  # The kinds that are one typed message each.
FeedbackStatus = Literal["deepen", "rejected", "accepted", "open", "waiting"]

_SHORTEST_UNIQUE_ID = 10  # Characters.


def short_id(*parts: str) -> str:
    """Return ten hex digits that stand for these texts, and are the same on any machine."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:10]


class Evidence(Struct, frozen=True, omit_defaults=True):
    """A redacted quote that code took from a transcript or, with no session, from a memory."""

    session: str
    message: str | None
    at: str
    quote: str
    context: str = ""  # What the agent had just done, or what worked afterwards.
    clause: str = ""  # The part of the quote that matters.
    fork_of: str | None = None  # The first session of the family that this one belongs to.
    correction: bool = False
    delegated: bool = False  # A subagent made the call.
    typed: bool = False  # A person typed or pasted it.
    domain: str = ""  # What its session was about, if the agent says.
    package: str = ""  # The package of the repository that its session was started in, such as "apps/web".

    @property
    def mark(self) -> str:
        """A key that tells its message from any other, even if the message has no id."""
        if not self.message:
            return f"{self.at} {self.quote[:40]}"
        return unique_id(self.message, self.at)


def unique_id(message_id: str, at: str) -> str:
    """Return a key that only a message and its copies have. A short id, such as "u1", recurs in other sessions."""
    if len(message_id) < _SHORTEST_UNIQUE_ID:
        return f"{message_id} {at}"
    return message_id


def support(evidence: Iterable[Evidence]) -> int:
    """Return how many independent sessions the evidence comes from. A session and its forks are one."""
    return len({item.fork_of or item.session for item in evidence if item.session})


def mostly_shared(first: Iterable[Evidence], second: Iterable[Evidence]) -> bool:
    """Return whether at least half of the smaller body of evidence is in the larger, clause for clause."""
    smaller, larger = sorted([_quoted_clauses(first), _quoted_clauses(second)], key=len)
    if not smaller:
        return False
    clauses_by_mark = defaultdict(list)
    for mark, clause in larger:
        clauses_by_mark[mark].append(clause)
    shared = 0
    for mark, clause in smaller:
        if any(_overlap(clause, candidate) for candidate in clauses_by_mark[mark]):
            shared += 1
    return 2 * shared >= len(smaller)


def _quoted_clauses(evidence: Iterable[Evidence]) -> set[tuple[str, str]]:
    """Return the mark and the clause of each quote from a session."""
    return {(item.mark, item.clause) for item in evidence if item.session}


def _overlap(first: str, second: str) -> bool:
    """Return whether one clause of a message holds another. An empty clause stands for the whole message."""
    return first in second or second in first


def first_said(evidence: Iterable[Evidence]) -> str:
    """Return the time of the earliest quote, or "" if there is none."""
    return min((item.at for item in evidence), default="")


def last_said(evidence: Iterable[Evidence]) -> str:
    """Return the time of the latest quote, or "" if there is none."""
    return max((item.at for item in evidence), default="")


def together(*bodies: Iterable[Evidence]) -> tuple[Evidence, ...]:
    """Return the evidence with each message once, oldest first. Of two quotes from one message the last is kept."""
    by_mark = {}
    for body in bodies:
        for item in body:
            by_mark[item.mark] = item
    return tuple(sorted(by_mark.values(), key=lambda item: item.at))


class Signal(Struct, frozen=True, omit_defaults=True):
    """Something in the history that may hold a lesson."""

    id: str
    kind: SignalKind
    evidence: tuple[Evidence, ...]
    sessions: int
    subject: str = ""  # What the evidence has in common, as `sort:name`.
    worked: str = ""  # For a failure, what succeeded in its place.
    project: str = ""  # Given when a bundle spans several projects.
    cause: str = ""  # For a failure, what the agent said of it.


class Recurring(Struct, frozen=True):
    """Something that a person keeps saying. Whether it is a lesson takes a model, or the person, to tell."""

    text: str
    sessions: int
    evidence: tuple[Evidence, ...]


class Totals(Struct, frozen=True):
    """Tokens that the sessions used."""

    input: int
    output: int
    cache_write: int
    cache_read: int
    cache_read_ratio: float


class Feedback(Struct, frozen=True, omit_defaults=True):
    """What became of an earlier change."""

    id: str
    verdict: FeedbackStatus
    text: str
    comment: str = ""


class Bundle(Struct, frozen=True):
    """The evidence in a history, cut to a token budget."""

    instructions: str  # For an agent that reflects on it.
    answer_schema: dict[str, Any]  # Of what "dreaming propose" takes.
    sessions: int
    tokens: int  # An estimate for this whole document as compact JSON.
    budget: int
    signals: tuple[Signal, ...]
    memories: tuple[Memory, ...]
    feedback: tuple[Feedback, ...]
    dropped: dict[str, int]  # What did not fit, by kind.
    usage: Totals
    pull_requests: tuple[str, ...]
    warnings: tuple[str, ...]
