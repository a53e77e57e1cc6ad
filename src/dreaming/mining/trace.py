"""Reducing what a reader found to the compact, redacted trace that the ledger keeps."""

import re
from collections import Counter
from itertools import zip_longest

from msgspec.structs import replace

from dreaming.records.events import Call, Edit, Event, Remark, Trace, Turn, TurnBreak
from dreaming.records.trigger_matching import BLOCKED, MARK
from dreaming.text.redaction import ending, excerpt, redact, shorten
from dreaming.text.sentences import sentences as split_sentences
from dreaming.text.vocabulary import has

# How many characters are kept of each kind of text.
MAX_TARGET = 300  # A call's command or path.
MAX_CONTEXT = 200  # What a message answers, a search's query, a title or a branch.
_MAX_TURN = 2000
_MAX_TURN_END = 400  # The last words of a message that was cut short.
_MAX_ERROR = 400
_MAX_COMMAND = 10_000
_MAX_ARGUMENTS = 1000  # Of a tool that is no shell and no editor.
_MAX_ADDED = 10_000  # To one file, by one call.
_MAX_REMOVED = 4000
_MAX_PLAN = 10_000
_MAX_FINDING = 400

_SEARCHED_FOR_FINDING = 4000  # Characters at the start of a reply.
_MIN_FINDING = 40  # Characters. A shorter sentence explains nothing.

_OUR_TAG = f"<{MARK}>"  # Opens whatever our own hooks show to the agent.

# The words that most surely introduce a cause or a fix: "The root cause is a shared connection."
_STRONG_FINDING = re.compile(r"root cause|the fix|turns out", re.IGNORECASE)


def condense(raw: Trace, *, with_edit_text: bool = True) -> Trace:
    """Return a reader's trace with every text redacted and cut to its limit.

    Of the agent's prose, only its findings and the ends of its turns are kept.
    """
    events: list[Event] = []
    previous = None
    for event, following in zip_longest(raw.events, raw.events[1:]):
        if isinstance(event, Call):
            events.append(_condense_call(event, with_edit_text=with_edit_text))
            if event.action == "hook":
                continue  # A person answers the reply before it, so that stays `previous`.
        elif isinstance(event, Turn):
            events.append(_condense_turn(event, previous))
        else:
            remark = _condense_remark(event, following, is_chat=raw.version == "etienne")
            if remark is not None:
                events.append(remark)
        previous = event

    return replace(
        raw,
        events=tuple(events),
        pull_requests=tuple(redact(link) for link in raw.pull_requests),
        title=excerpt(raw.title, MAX_CONTEXT),
        branch=excerpt(raw.branch, MAX_CONTEXT),
        breaks=tuple(map(_condense_break, raw.breaks)),
    )


def open_calls(trace: Trace) -> list[Call]:
    """Return the calls whose result may come in lines that have not been read yet."""
    return [event for event in trace.events if isinstance(event, Call) and event.outcome == "open"]


def awaits_delivery(trace: Trace) -> bool:
    """Return whether a trace's last message is still in the agent's queue.

    Only the lines that follow can show that no person typed it.
    """
    for event in reversed(trace.events):
        if isinstance(event, Turn):
            return event.via == "queue" and event.id is None
    return False


def extend(earlier: Trace, later: Trace) -> Trace:
    """Return one trace from those of two parts of a file.

    `later` starts with the calls that were waiting in `earlier`, and those take their places.
    """
    later_events = iter(later.events)
    events = []
    for event in earlier.events:
        if isinstance(event, Call) and event.outcome == "open":
            events.append(next(later_events))
        else:
            events.append(event)
    events.extend(later_events)

    counts = Counter(earlier.counts)
    counts["unfinished"] = 0  # That line has been read again.
    counts.update(later.counts)

    # A reply may span both parts, and its output only grows.
    usage = dict(earlier.usage)
    for reply_id, tokens in later.usage.items():
        if reply_id not in usage or tokens.output >= usage[reply_id].output:
            usage[reply_id] = tokens

    return Trace(
        session=later.session or earlier.session,
        version=later.version or earlier.version,
        events=tuple(events),
        usage=usage,
        pull_requests=earlier.pull_requests + later.pull_requests,
        counts=dict(counts),
        title=later.title or earlier.title,
        branch=later.branch or earlier.branch,
        domain=earlier.domain or later.domain,
        agent=later.agent,
        breaks=earlier.breaks + later.breaks,
    )


def _condense_turn(turn: Turn, previous: Event | None) -> Turn:
    text = excerpt(turn.text, _MAX_TURN)
    end = ""
    if text.endswith("…") and len(turn.text) > _MAX_TURN:
        end = ending(turn.text, _MAX_TURN_END)
    about = excerpt(turn.about, MAX_CONTEXT)
    if not about and isinstance(previous, Remark):
        about = _end_of_reply(previous.text)
    return replace(turn, text=text, about=about, end=end)


def _condense_call(call: Call, *, with_edit_text: bool) -> Call:
    if _OUR_TAG in call.error:
        call = _without_our_hook_output(call)
    if call.action == "shell":
        command = excerpt(call.command, _MAX_COMMAND)
        target = shorten(command, MAX_TARGET)
        details = command if len(command) > MAX_TARGET else ""
    else:
        target = excerpt(call.target, MAX_TARGET)
        details = excerpt(call.details, _MAX_ARGUMENTS)
    condense_edit = _condense_edit if with_edit_text else _edit_without_text
    return replace(
        call,
        target=target,
        query=excerpt(call.query, MAX_CONTEXT),
        error=excerpt(call.error, _MAX_ERROR),
        details=details,
        edits=tuple(map(condense_edit, call.edits)),
        folder=excerpt(call.folder, MAX_TARGET),
        branch=excerpt(call.branch, MAX_CONTEXT),
        hooks=tuple(excerpt(hook, MAX_CONTEXT) for hook in call.hooks),
    )


def _edit_without_text(edit: Edit) -> Edit:
    return Edit(excerpt(edit.path, MAX_TARGET), added=None, is_new=edit.is_new)


def _condense_edit(edit: Edit) -> Edit:
    added = None if edit.added is None else excerpt(edit.added, _MAX_ADDED)
    return Edit(excerpt(edit.path, MAX_TARGET), added, excerpt(edit.removed, _MAX_REMOVED), edit.is_new)


def _condense_break(turn_break: TurnBreak) -> TurnBreak:
    return replace(
        turn_break, command=excerpt(turn_break.command, MAX_TARGET), plan=excerpt(turn_break.plan, _MAX_PLAN)
    )


def _without_our_hook_output(call: Call) -> Call:
    """Return a call that our guard blocked as stopped, and any other without our reminder."""
    if BLOCKED in call.error:
        return replace(call, outcome="stopped", error="")
    return replace(call, error=call.error.partition(_OUR_TAG)[0])


def _condense_remark(remark: Remark, following: Event | None, *, is_chat: bool) -> Remark | None:
    """Return a remark's finding, or else its end if a person may answer that, or else None.

    A chat has no calls, so its replies are all that shows how the work went, and they are kept as turns are.
    """
    if is_chat:
        return replace(remark, text=excerpt(remark.text, _MAX_TURN))
    finding = _extract_finding(remark.text)
    if finding:
        return Remark(remark.id, remark.at, finding, finding=True)
    if following is None or isinstance(following, Turn):
        return replace(remark, text=_end_of_reply(remark.text))
    return None


def _end_of_reply(text: str) -> str:
    """Return the last words of a reply, which are what a person answers."""
    return ending(text.rstrip(), MAX_CONTEXT - 1)  # One is left for the ellipsis.


def _extract_finding(reply: str) -> str:
    """Return the sentence that best states a cause or a fix, if any, with the one after it."""
    if not has("finding", reply):
        return ""
    text = excerpt(reply, _SEARCHED_FOR_FINDING)
    sentences = split_sentences(text)
    best = _index_of_best_finding(sentences)
    if best is None:
        return ""

    last_sentence = sentences[min(best + 1, len(sentences) - 1)]
    start = text.index(sentences[best])
    end = text.index(last_sentence, start) + len(last_sentence)
    return shorten(text[start:end], _MAX_FINDING)


def _index_of_best_finding(sentences: list[str]) -> int | None:
    """Return the index of the first strong finding, or else of the first finding, or else None."""
    first_finding = None
    for index, sentence in enumerate(sentences):
        if len(sentence) < _MIN_FINDING or not has("finding", sentence):
            continue
        if _STRONG_FINDING.search(sentence):
            return index
        if first_finding is None:
            first_finding = index
    return first_finding
