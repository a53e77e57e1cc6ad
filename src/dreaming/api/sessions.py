"""Listing, searching and reading past sessions."""

from dreaming.errors import DreamingError
from dreaming.pipeline.env import open_env
from dreaming.records.conversations import Conversation, SessionHits
from dreaming.settings import Options

_LIMIT = 20


def sessions(query: str = "", options: Options | None = None, *, limit: int | None = None) -> SessionHits:
    """Return the messages that have all the words of a query, in any form, and what people typed first.

    With no query, return the first message of each session, the latest first.
    """
    from dreaming.pipeline.session_search import search_sessions

    with open_env(options, writing=False) as env:
        return search_sessions(env, query, _LIMIT if limit is None else limit)


def is_known_session(name: str, options: Options | None = None) -> bool:
    """Return whether SESSION or SESSION:MESSAGE names a session that has been read. No transcript is opened."""
    from dreaming.pipeline.conversations import names_a_session

    with open_env(options, writing=False) as env:
        return names_a_session(env, name)


def conversation(
    session: str,
    message: str | None = None,
    options: Options | None = None,
    *,
    at: str = "",
    quote: str = "",
    around: int | None = None,
) -> Conversation:
    """Return the redacted turns around a message, from the transcript, or from the ledger once that is gone.

    The start of an id is enough, and `session` may be SESSION:MESSAGE. `at` finds a message that has no id, and
    `quote` tells it from others of the same time. `around` is how many messages and replies to give on each side.
    With no message, the session is given whole.
    """
    from dreaming.pipeline.conversations import Wanted, read_conversation

    if around is not None and around < 0:
        raise DreamingError(f"There cannot be {around} turns around a message. Give 0 or more.")
    with open_env(options, writing=False) as env:
        return read_conversation(env, session.strip(), Wanted(message or "", at, quote), around)
