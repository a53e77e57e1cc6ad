"""Typed messages as a model reads them: session by session, in order of time, each with what it answers.

Throughout, `max_length` is the most characters that are shown of one message.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from dreaming.records.signals import Signal, last_said
from dreaming.reflection.llm.prompting import day_label, line_tokens, session_label
from dreaming.text.display import count, literal
from dreaming.text.redaction import both_ends

# Characters. A message this long says by itself what it is about, unless it is a correction.
_SELF_CONTAINED_LENGTH = 300
_HEADING_TOKENS = 30


def lines(messages: Iterable[Signal], max_length: int) -> Iterator[str]:
    """Yield a heading for each session, and under it an entry for each of its messages."""
    for session in _by_session(messages):
        first = session[0].evidence[0]
        heading = f"### Session {session_label(first)}, {day_label(first.at)}"
        if first.package:
            heading += f", in the package {literal(first.package)}"
        yield heading
        for message in session:
            yield _entry(message, max_length)


def token_count(messages: Iterable[Signal], max_length: int) -> int:
    """Return how many tokens the messages take, with their headings."""
    return sum(map(line_tokens, lines(messages, max_length)))


def split(messages: Sequence[Signal], room: int, max_length: int) -> list[list[Signal]]:
    """Return the messages in stretches of time that each fit into `room` tokens, and are of about one size."""
    total = token_count(messages, max_length)
    stretch_count = max(1, math.ceil(total / room))
    even_size = total / stretch_count

    stretches: list[list[Signal]] = []
    used = 0
    for session in _by_session(messages):
        for piece in _split_session(session, room, max_length):
            tokens = token_count(piece, max_length)
            is_full = used + tokens > room or used >= even_size
            if not stretches or is_full:
                stretches.append([])
                used = 0
            stretches[-1] += piece
            used += tokens
    return stretches


def _entry(message: Signal, max_length: int) -> str:
    said = message.evidence[0]
    entry = f"- {message.id} {literal(both_ends(said.quote, max_length))}"
    if len(message.evidence) > 1:
        how_often = f"{len(message.evidence)} times in {count(message.sessions, 'session')}"
        entry += f" (typed {how_often}, last on {day_label(last_said(message.evidence))})"

    needs_context = said.correction or len(said.quote) < _SELF_CONTAINED_LENGTH
    if said.context and needs_context:
        return f"  agent: {literal(said.context)}\n{entry}"
    return entry


def _by_session(messages: Iterable[Signal]) -> list[list[Signal]]:
    """Return the messages of each session, oldest first. A session and its forks are one."""
    sessions = defaultdict(list)
    for message in sorted(messages, key=lambda message: message.evidence[0].at):
        said = message.evidence[0]
        sessions[said.fork_of or said.session].append(message)
    return list(sessions.values())


def _split_session(session: list[Signal], room: int, max_length: int) -> Iterator[list[Signal]]:
    """Yield a session whole, or in pieces if no stretch could hold it."""
    piece: list[Signal] = []
    used = _HEADING_TOKENS
    for message in session:
        tokens = line_tokens(_entry(message, max_length))
        if piece and used + tokens > room:
            yield piece
            piece = []
            used = _HEADING_TOKENS
        piece.append(message)
        used += tokens
    yield piece
