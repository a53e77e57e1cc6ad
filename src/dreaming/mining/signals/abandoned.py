"""The `abandoned_work` signal: work that was reverted, or that a person asked to have undone."""

from dreaming.mining.evidence import CitableTurn, History, calls_in, make_signal, quote
from dreaming.records.events import Call
from dreaming.records.signals import Signal
from dreaming.text import shell
from dreaming.text.vocabulary import cue

_SUBCOMMAND_REACH = 4  # Git's subcommand is among so many words, as in `git -C web revert`.
_REMOTE_REFS = ("origin/", "upstream/", "@{u")  # A hard reset to one of these only syncs.


def abandoned_work(history: History) -> list[Signal]:
    """Return a signal for each request to undo, and then for each command that discarded work."""
    quotes = [turn.evidence for turn in history.said if _asks_to_undo(turn)]
    for session in history.sessions:
        for call in calls_in(session):
            if _discarded_work(call):
                quotes.append(quote(session, call, call.target))
    return [make_signal("abandoned_work", [evidence]) for evidence in quotes]


def _asks_to_undo(turn: CitableTurn) -> bool:
    for clause in turn.clauses:
        if clause.mood == "order" and not clause.refused and cue("undo").match(clause.core):
            return True
    return False


def _discarded_work(call: Call) -> bool:
    if call.action != "shell" or call.outcome != "ok":
        return False
    if "revert" not in call.target and "--hard" not in call.target:
        return False  # Most commands need not be parsed.
    return any(_is_revert_or_hard_reset(words) for words in shell.parts(call.target))


def _is_revert_or_hard_reset(words: list[str]) -> bool:
    if words[0] != "git":
        return False
    first_words = words[:_SUBCOMMAND_REACH]
    if "revert" in first_words and "--abort" not in words:
        return True
    if "reset" in first_words and "--hard" in words:
        return not any(word.startswith(_REMOTE_REFS) for word in words)
    return False
