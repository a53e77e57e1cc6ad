"""Typed messages as a model reads them: session by session, in order of time, each with what it answers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from dreaming.records.signals import Signal, last_said
from dreaming.text.display import count, escape_controls, literal
from dreaming.text.redaction import both_ends
from dreaming.text.tokens import cautious

LONGEST = 1200  # Characters of one message.
_SELF_CONTAINED = 300  # A message this long says by itself what it is about, unless it is a correction.
_HEADING = 30  # Tokens.


def _entry(message: Signal, longest: int) -> str:
    said = message.evidence[0]
    lines = []
    if said.context and (said.correction or len(said.quote) < _SELF_CONTAINED):
        lines.append(f"  agent: {literal(said.context)}")
    line = f"- {message.id} {literal(both_ends(said.quote, longest))}"
    if len(message.evidence) > 1:
        times = f"{len(message.evidence)} times in {count(message.sessions, 'session')}"
        line += f" (typed {times}, last on {escape_controls(last_said(message.evidence)[:10])})"
    return "\n".join([*lines, line])


def _by_session(messages: Iterable[Signal]) -> list[list[Signal]]:
    sessions = defaultdict(list)
    for message in sorted(messages, key=lambda message: message.evidence[0].at):
        said = message.evidence[0]
        sessions[said.fork_of or said.session].append(message)
    return list(sessions.values())


def lines(messages: Iterable[Signal], longest: int) -> Iterator[str]:
    for session in _by_session(messages):
        first = session[0].evidence[0]
        name = escape_controls(" ".join((first.fork_of or first.session)[-4:].split()))
        yield f"### Session {name}, {escape_controls(first.at[:10])}"
        for message in session:
            yield _entry(message, longest)


def size(messages: Iterable[Signal], longest: int) -> int:
    return sum(cautious(line) + 1 for line in lines(messages, longest))


def _pieces(session: list[Signal], room: int, longest: int) -> Iterator[list[Signal]]:
    """A session is divided only if no part could hold it."""
    piece: list[Signal] = []
    used = _HEADING
    for message in session:
        cost = cautious(_entry(message, longest)) + 1
        if piece and used + cost > room:
            yield piece
            piece = []
            used = _HEADING
        piece.append(message)
        used += cost
    yield piece


def split(messages: Sequence[Signal], room: int, longest: int) -> list[list[Signal]]:
    """Stretches of time that each fit into `room` tokens, and are of about the same size."""
    total = size(messages, longest)
    target = total / max(1, -(-total // room))
    parts: list[list[Signal]] = []
    used = 0
    for session in _by_session(messages):
        for piece in _pieces(session, room, longest):
            cost = size(piece, longest)
            if not parts or used + cost > room or used >= target:
                parts.append([])
                used = 0
            parts[-1] += piece
            used += cost
    return parts
