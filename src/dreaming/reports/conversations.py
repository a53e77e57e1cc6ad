"""Shows past sessions in a terminal: their list, the hits of a search, and a conversation."""

from collections.abc import Iterator

from click import style

from dreaming.agents.registry import AGENTS
from dreaming.records.conversations import Conversation, ConversationTurn, SessionHits, address_of, short_name
from dreaming.reports.formatting import date_and_time, date_of, with_tilde, wrap, wrap_lines
from dreaming.text.display import count, escape_controls

_SPEAKERS = {"user": "You", "assistant": "The agent"}

# How many lines are shown of each, unless it is the message that was asked for.
_LINES_OF_A_MESSAGE = 12
_LINES_OF_A_CALL = 2


def session_lines(result: SessionHits) -> Iterator[str]:
    """Yield each session, with the message that it opened with."""
    has_several_projects = len({session.project for session in result.sessions}) > 1
    for session, opening in zip(result.sessions, result.hits, strict=True):
        facts = [date_and_time(session.started), _agent_title(session.agent), count(session.messages, "message")]
        if has_several_projects:
            facts.append(with_tilde(session.project))
        yield f"{style(escape_controls(short_name(session.id)), fg='yellow')}  {escape_controls(' · '.join(facts))}"
        yield wrap(session.title or opening.quote, max_lines=1)


def hit_lines(result: SessionHits) -> Iterator[str]:
    """Yield each message that matched, under the address by which it can be opened."""
    session_by_id = {session.id: session for session in result.sessions}
    has_several_projects = len({session.project for session in result.sessions}) > 1
    for hit in result.hits:
        session = session_by_id[hit.session]
        facts = [date_of(hit.at), _agent_title(session.agent), hit.context or "you"]
        if has_several_projects:
            facts.append(with_tilde(session.project))
        yield f"{style(escape_controls(address_of(hit)), fg='yellow')}  {escape_controls(' · '.join(facts))}"
        yield wrap(hit.quote)
        yield ""


def conversation_lines(conversation: Conversation) -> Iterator[str]:
    """Yield a conversation. Beside one message that was asked for, the others are cut short."""
    facts = [_agent_title(conversation.agent), conversation.title]
    name = style(f"Session {escape_controls(short_name(conversation.session))}", fg="yellow")
    yield f"{name}  {escape_controls(' · '.join(filter(None, facts)))}"
    if conversation.source == "ledger":
        yield wrap("The transcript no longer has this. What was kept of it has only a few words of each reply.")

    has_focus = any(turn.is_focus for turn in conversation.turns)
    for turn in conversation.turns:
        if turn.skipped:
            yield style(f"    … {count(turn.skipped, 'step')} …", dim=True)
        if turn.role == "tool" and not turn.is_focus:
            yield style(wrap(turn.text, indent=4, max_lines=_LINES_OF_A_CALL), dim=True)
        else:
            yield from _turn_lines(turn, is_whole=turn.is_focus or not has_focus)
    if conversation.later:
        yield style(f"    … {count(conversation.later, 'more step')}", dim=True)


def _turn_lines(turn: ConversationTurn, *, is_whole: bool) -> Iterator[str]:
    speaker = _SPEAKERS.get(turn.role, "A tool call")
    origin = style(escape_controls(f"{date_and_time(turn.at)}  {short_name(turn.message)}".rstrip()), dim=True)
    yield ""
    if turn.is_focus:
        yield f"{style(f'> {speaker}', fg='cyan', bold=True)}  {origin}"
    else:
        yield f"  {style(speaker, bold=True)}  {origin}"
    if turn.about:
        yield style(wrap(f"In answer to: {turn.about}", indent=4), dim=True)

    lines = [line for line in wrap_lines(turn.text, indent=4) if line or is_whole]
    if not is_whole and len(lines) > _LINES_OF_A_MESSAGE:
        half = _LINES_OF_A_MESSAGE // 2
        lines = [*lines[:half], "    …", *lines[-half:]]
    for line in lines:
        yield style(line, fg="cyan") if turn.is_focus else line


def _agent_title(name: str) -> str:
    return AGENTS[name].title if name in AGENTS else name
