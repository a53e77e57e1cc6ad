"""Lessons from wrong guesses. They state facts in our own words: tool output never gives an order."""

import re

from dreaming.language.terms import terms
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal
from dreaming.reflection import wording

# Only a path, or a short command, may pass from a tool call into memory.
_PLAIN = re.compile(r"[\w./:{}=@+-]+(?: [\w./:{}=@+-]+){0,5}")
_LONGEST = 120
_ENOUGH = 1.5  # Sessions.


def _plain(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_PLAIN.fullmatch(text))


def fact(signal: Signal) -> Lesson | None:
    sort, _, missing = signal.subject.partition(":")
    worked = signal.worked if _plain(signal.worked) else ""
    # Subagents explore, and guess freely as they do, so their failures count for half.
    share = 1 - sum(item.delegated for item in signal.evidence) / len(signal.evidence) / 2
    if not _plain(missing) or share * signal.sessions < _ENOUGH:
        return None
    if sort == "flag":
        program, _, flag = missing.rpartition(" ")
        claim, name = f"`{program}` has no `{flag}` option", flag
        # The arguments were that day's. What lasts is a single flag that took its place.
        tried = " ".join(item.context.partition(" → ")[0] for item in signal.evidence).split()
        flags = [word for word in signal.worked.split() if word.startswith("--") and word not in tried]
        worked = f"{program} {flags[0]}" if len(flags) == 1 and _plain(flags[0]) else ""
    elif not worked and (sort != "path" or signal.sessions < 3):
        return None  # It may only have been missing on those days. A path is checked again before it is proposed.
    else:
        claim, name = f"There is no {'endpoint ' * (sort == 'endpoint')}`{missing}`", missing
    return Lesson(
        key=signal.subject,
        title=claim,
        when="",
        do=f"{claim}; what worked was `{worked}`." if worked else f"{claim}.",
        because=wording.tally("Tried and failed", signal.evidence),
        evidence=signal.evidence,
        score=wording.strength(signal.evidence, 0.9 * share),
        type="project",
        terms=terms(name),
        missing=missing if sort == "path" else "",
    )
