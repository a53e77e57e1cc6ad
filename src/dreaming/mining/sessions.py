"""Joining the traces of files into sessions in which everything happened once.

An agent records some things twice. A fork or a resumed session copies the events before it, a
subagent's call is in two files, and a queued message comes again when it is delivered.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dreaming.records.calls import SIGNATURE
from dreaming.records.events import Call, Event, Outline, Session, Trace, Turn, Usage
from dreaming.records.signals import unique_id
from dreaming.text.terms import overlap

SessionFile = tuple[Trace, tuple[str, ...]]  # A file's trace, and the checkouts that it ran in.

_DELIVERY_WINDOW = 8  # How many turns later a queued message may come again as a prompt.
_MIN_RESENT_LENGTH = 20  # Characters. A shorter prompt may well be typed twice.
_RESENT_OVERLAP = 0.8  # The share of its words that an edited prompt has in common with its draft.


def outline(trace: Trace) -> Outline:
    """Return what later runs need to know of a trace without loading it."""
    return Outline(
        session=trace.session,
        agent=trace.agent,
        version=trace.version,
        counts=trace.counts,
        last=trace.events[-1].at if trace.events else None,
        is_ours=_opens_with_our_prompt(trace),
    )


def assemble(traces: Iterable[SessionFile], since: str = "") -> list[Session]:
    """Return the sessions in these files, oldest first, with their events from `since` on."""
    files_by_session: defaultdict[str, list[SessionFile]] = defaultdict(list)
    for trace, folders in traces:
        if trace.events:
            files_by_session[trace.session].append((trace, folders))

    def by_age(session_id: str) -> tuple[tuple[str, str], str]:
        earliest_span = min(_time_span(trace) for trace, _ in files_by_session[session_id])
        return earliest_span, session_id

    copies = _CopyTracker()
    sessions = []
    for session_id in sorted(files_by_session, key=by_age):
        # The conversation comes first. A subagent's file has no turns.
        files = sorted(files_by_session[session_id], key=lambda file: _first_turn(file[0]) is None)

        # Even a session before `since` is gone through, since a later one may be its fork.
        threads = []
        for trace, _ in files:
            events = copies.keep_new(session_id, without_echoes(trace.events))
            threads.append(tuple(event for event in events if event.at >= since))

        if any(trace.events[-1].at >= since for trace, _ in files):
            sessions.append(_make_session(files, threads, copies.fork_of.get(session_id)))
    return sessions


class _CopyTracker:
    """Gives each event to the first session that has it, and so finds the forks."""

    def __init__(self) -> None:
        self.fork_of: dict[str, str] = {}  # For each fork, the first session of its family.
        self._owners: dict[tuple[str, str], str] = {}  # The session of each event, by its identity.

    def keep_new(self, session_id: str, events: Iterable[Event]) -> list[Event]:
        """Return the events that no earlier file had. Sessions must be given oldest first."""
        new_events = []
        for event in events:
            identity = _identity(event, session_id)
            owner = self._owners.get(identity)
            if owner is None:
                self._owners[identity] = session_id
                new_events.append(event)
            elif event.id and owner != session_id and session_id not in self.fork_of:
                self.fork_of[session_id] = self.fork_of.get(owner, owner)
        return new_events


def _identity(event: Event, session_id: str) -> tuple[str, str]:
    """Return a key that an event shares only with its copies."""
    record_id = unique_id(event.id, event.at) if event.id else ""
    if isinstance(event, Turn):
        return (record_id or event.at, event.text)
    record_id = record_id or session_id + event.at
    if not isinstance(event, Call):
        return (record_id, "")
    if event.delegated:
        # A subagent's call is in its own file and, perhaps under another id, in the parent's.
        return (session_id, event.ref)
    return (record_id, event.ref)


def _time_span(trace: Trace) -> tuple[str, str]:
    return trace.events[0].at, trace.events[-1].at


def _make_session(
    files: Sequence[SessionFile],
    threads: Sequence[tuple[Event, ...]],
    fork_of: str | None,
) -> Session:
    usage: dict[str, Usage] = {}
    pull_requests: list[str] = []
    folders: list[str] = []
    for trace, checkouts in files:
        usage.update(trace.usage)
        pull_requests.extend(trace.pull_requests)
        folders.extend(checkouts)

    conversation, _ = files[0]
    return Session(
        id=conversation.session,
        fork_of=fork_of,
        threads=tuple(threads),
        folders=tuple(dict.fromkeys(folders)),
        usage=usage,
        pull_requests=tuple(pull_requests),
        title=conversation.title,
        branch=conversation.branch,
        domain=conversation.domain,
        agent=conversation.agent,
        breaks=conversation.breaks,
    )


def _first_turn(trace: Trace) -> Turn | None:
    for event in trace.events:
        if isinstance(event, Turn):
            return event
    return None


def _opens_with_our_prompt(trace: Trace) -> bool:
    """Return whether a transcript is of one of our own calls to a model.

    An agent that we asked may have kept a transcript after all, or someone piped a bundle into one.
    """
    first_turn = _first_turn(trace)
    return first_turn is not None and SIGNATURE in first_turn.text


def without_echoes(events: Sequence[Event]) -> list[Event]:
    """Return the events, less our own prompts and the turns that a later turn repeats."""
    turns = [event for event in events if isinstance(event, Turn)]
    echoes = set()  # By `id()`, because the turn that stays may be equal to its echo.
    for index, turn in enumerate(turns):
        later_turns = turns[index + 1 : index + 1 + _DELIVERY_WINDOW]
        is_repeated = _is_delivered_later(turn, later_turns) or _is_resent(turn, later_turns)
        if is_repeated or SIGNATURE in turn.text:
            echoes.add(id(turn))
    return [event for event in events if id(event) not in echoes]


def _is_delivered_later(turn: Turn, later_turns: Sequence[Turn]) -> bool:
    """Return whether this is a queued message that a later turn holds again."""
    if turn.via != "queue":
        return False
    for later_turn in later_turns:
        # A queued turn with an id has been delivered, so another in the queue is a new message.
        may_be_delivery = turn.id is None or later_turn.via != "queue"
        if may_be_delivery and turn.text in later_turn.text:
            return True
    return False


def _is_resent(turn: Turn, later_turns: Sequence[Turn]) -> bool:
    """Return whether the next turn is this one, edited and sent again."""
    if turn.via in ("rejection", "answer"):
        return False
    if not later_turns or len(turn.text) < _MIN_RESENT_LENGTH:
        return False
    draft = turn.text.lower()
    next_text = later_turns[0].text.lower()
    if next_text.startswith(draft):
        return True
    return overlap(frozenset(draft.split()), frozenset(next_text.split())) >= _RESENT_OVERLAP
