"""Reducing what a reader found to the compact, redacted trace that the ledger keeps."""

import re
from collections import Counter

from msgspec.structs import replace

from dreaming.records.events import Call, Event, Remark, Trace, Turn
from dreaming.records.trigger_matching import BLOCKED, MARK
from dreaming.text.redaction import ending, excerpt, last_words, redact, shorten
from dreaming.text.vocabulary import has

TURN = 2000
TURN_END = 400
TARGET = 300
ERROR = 400
CONTEXT = 200

_SENTENCE = re.compile(r"\s(?:(?<=[.!?]\s)|(?<=\n))\s*")
_STRONG = re.compile(r"root cause|the fix|turns out", re.IGNORECASE)


def _finding(text: str) -> str:
    """The sentence that best states a cause or a fix, with the one after it."""
    if not has("finding", text):
        return ""
    text = excerpt(text, 4000)
    sentences = _SENTENCE.split(text)
    found = [index for index, part in enumerate(sentences) if len(part) >= 40 and has("finding", part)]
    if not found:
        return ""
    best = next((index for index in found if _STRONG.search(sentences[index])), found[0])
    start = text.index(sentences[best])
    last = sentences[min(best + 1, len(sentences) - 1)]
    return shorten(text[start : text.index(last, start) + len(last)], ERROR)


def _last_paragraphs(text: str) -> str:
    """The end of a reply, which is what a person answers."""
    return last_words(redact(text).rstrip(), CONTEXT - 1)


def _turn(turn: Turn, previous: Event | None) -> Turn:
    text = excerpt(turn.text, TURN)
    end = ending(turn.text, TURN_END) if text.endswith("…") and len(turn.text) > TURN else ""
    about = excerpt(turn.about, CONTEXT)
    if not about and isinstance(previous, Remark):
        about = _last_paragraphs(previous.text)
    return replace(turn, text=text, about=about, end=end)


def _condensed(previous: Event | None, event: Event, following: Event | None) -> Event | None:
    if isinstance(event, Turn):
        return _turn(event, previous)
    if isinstance(event, Call):
        if f"<{MARK}>" in event.error:  # A guard of ours stopped it, or a reminder was added to its error.
            error = event.error.partition(f"<{MARK}>")[0]
            event = (
                replace(event, outcome="stopped", error="") if BLOCKED in event.error else replace(event, error=error)
            )
        target, query = excerpt(event.target, TARGET), excerpt(event.query, CONTEXT)
        if target == event.target and query == event.query and not event.error:
            return event
        return replace(event, target=target, query=query, error=excerpt(event.error, ERROR))
    if finding := _finding(event.text):
        return Remark(event.id, event.at, finding, finding=True)
    return (
        replace(event, text=_last_paragraphs(event.text)) if following is None or isinstance(following, Turn) else None
    )


def condense(raw: Trace) -> Trace:
    events = []
    previous = None
    for event, following in zip(raw.events, (*raw.events[1:], None), strict=False):
        events.append(_condensed(previous, event, following))
        if not (isinstance(event, Call) and event.action == "hook"):  # A person answers the reply before it.
            previous = event
    return replace(
        raw,
        events=tuple(filter(None, events)),
        pull_requests=tuple(map(redact, raw.pull_requests)),
        title=excerpt(raw.title, CONTEXT),
        branch=excerpt(raw.branch, CONTEXT),
    )


def waiting(trace: Trace) -> list[Call]:
    """The calls whose result may come in lines not yet read."""
    return [event for event in trace.events if isinstance(event, Call) and event.outcome == "open"]


def awaits_delivery(trace: Trace) -> bool:
    """Whether its last message is a queued one. Only the lines that follow can show that no person typed it."""
    for event in reversed(trace.events):
        if isinstance(event, Turn):
            return event.via == "queue" and event.id is None
    return False


def extend(earlier: Trace, later: Trace) -> Trace:
    """One trace from two. `later` starts with the calls that were waiting in `earlier`."""
    settled = iter(later.events)
    events = [next(settled) if isinstance(old, Call) and old.outcome == "open" else old for old in earlier.events]
    counts = Counter({**earlier.counts, "unfinished": 0})
    counts.update(later.counts)
    usage = dict(earlier.usage)
    for reply, used in later.usage.items():
        usage[reply] = max(used, usage.get(reply, used), key=lambda each: each.output)
    return Trace(
        later.session or earlier.session,
        later.version or earlier.version,
        (*events, *settled),
        usage,
        earlier.pull_requests + later.pull_requests,
        dict(counts),
        later.title or earlier.title,
        later.branch or earlier.branch,
        earlier.domain or later.domain,
        later.agent,
    )
