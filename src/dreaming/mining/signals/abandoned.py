"""`abandoned_work`: work that was reverted, or that a person asked to have undone."""

from dreaming.mining.evidence import History, calls, quote, signal
from dreaming.records.signals import Signal
from dreaming.text import shell
from dreaming.text.vocabulary import cue


def _discards(words: list[str]) -> bool:
    syncs = any(word.startswith(("origin/", "upstream/", "@{u")) for word in words)
    reverts = "revert" in words[:4] and "--abort" not in words
    return words[0] == "git" and (reverts or ("reset" in words[:4] and "--hard" in words and not syncs))


def abandoned_work(history: History) -> list[Signal]:
    asked = [
        said.evidence
        for said in history.said
        if any(each.mood == "order" and not each.refused and cue("undo").match(each.core) for each in said.clauses)
    ]
    done = [
        quote(session, call, call.target)
        for session in history.sessions
        for call in calls(session)
        if call.action == "shell" and call.outcome == "ok" and ("revert" in call.target or "--hard" in call.target)
        if any(map(_discards, shell.parts(call.target)))
    ]
    return [signal("abandoned_work", [evidence]) for evidence in asked + done]
