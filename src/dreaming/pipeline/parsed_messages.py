"""Keeps the clauses of a long history's messages in the ledger, so that a run parses only the messages that are new."""

from collections.abc import Sequence

from dreaming.ledger import mining_cache
from dreaming.ledger.database import transaction
from dreaming.pipeline.env import Env
from dreaming.pipeline.unchanged import code_digest
from dreaming.records.events import Project
from dreaming.records.signals import MESSAGES, Signal
from dreaming.text import clauses
from dreaming.text.clauses import Clause

_PAGE = "clauses"
_MIN_NEW_MESSAGES = 500  # Fewer are parsed again in less time than all take to save.

_ClausesByMessage = dict[str, tuple[Clause, ...]]


def load(env: Env, project: Project) -> frozenset[str]:
    """Hand the saved clauses to `text/clauses.py`, and return the messages that they are of."""
    saved = mining_cache.read(env.db, project.key, _PAGE, code_digest(), _ClausesByMessage) or {}
    clauses.remember(saved)
    return frozenset(saved)


def save(env: Env, project: Project, signals: Sequence[Signal], saved_messages: frozenset[str]) -> None:
    """Save the clauses of every typed message among the signals, if enough of those messages are new."""
    messages = {signal.evidence[0].quote for signal in signals if signal.kind in MESSAGES}
    if env.dry_run or len(messages - saved_messages) < _MIN_NEW_MESSAGES:
        return
    parsed = {message: clauses.clauses(message) for message in messages}
    with transaction(env.db):
        mining_cache.write(env.db, project.key, _PAGE, code_digest(), parsed)
