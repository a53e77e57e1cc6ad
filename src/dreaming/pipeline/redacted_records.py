"""A stored trace, change or lesson, as it would be had today's rules of redaction made it.

Ids, keys and the copies of memories are left alone: by those a change is recognised, and known to be out of date.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from dreaming.records.actions import Rewrite
from dreaming.records.changes import Proposal
from dreaming.records.events import Call, Event, Trace, Turn, TurnBreak
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Evidence
from dreaming.text.redaction import redact, removals

_MIN_KNOWN_SECRET = 6  # Characters. A shorter one may be an ordinary word elsewhere.


class _Redactor:
    """Redacts the texts of one record. A secret that its quotes give away goes from all of them."""

    def __init__(self, evidence: Iterable[Evidence]) -> None:
        self._marker_by_secret = {}
        for item in evidence:
            for text in (item.quote, item.context):
                for removal in removals(text):
                    secret = text[removal.start : removal.end]
                    if len(secret) >= _MIN_KNOWN_SECRET:
                        self._marker_by_secret[secret] = removal.marker

    def text(self, text: str) -> str:
        text = redact(text)
        for secret, marker in self._marker_by_secret.items():
            if secret not in marker:
                text = text.replace(secret, marker)
        return text

    def evidence(self, evidence: Iterable[Evidence]) -> tuple[Evidence, ...]:
        redacted = []
        for item in evidence:
            # The quote is redacted just as its message in the trace is, so that a rejection still matches it.
            quote = redact(item.quote)
            clause = self.text(item.clause)
            if quote != item.quote and clause not in quote:
                clause = ""  # Which stands for the whole message.
            redacted.append(replace(item, quote=quote, context=redact(item.context), clause=clause))
        return tuple(redacted)


def trace(old: Trace) -> Trace:
    """Return the trace with every text redacted."""
    return replace(
        old,
        events=tuple(map(_event, old.events)),
        pull_requests=tuple(map(redact, old.pull_requests)),
        title=redact(old.title),
        branch=redact(old.branch),
        breaks=tuple(map(_turn_break, old.breaks)),
    )


def _event(old: Event) -> Event:
    if isinstance(old, Call):
        return _call(old)
    if isinstance(old, Turn):
        return replace(old, text=redact(old.text), about=redact(old.about), end=redact(old.end))
    return replace(old, text=redact(old.text))


def _turn_break(old: TurnBreak) -> TurnBreak:
    return replace(old, command=redact(old.command), plan=redact(old.plan))


def _call(old: Call) -> Call:
    edits = []
    for edit in old.edits:
        added = None if edit.added is None else redact(edit.added)
        edits.append(replace(edit, path=redact(edit.path), added=added, removed=redact(edit.removed)))
    return replace(
        old,
        target=redact(old.target),
        query=redact(old.query),
        error=redact(old.error),
        details=redact(old.details),
        edits=tuple(edits),
        folder=redact(old.folder),
        branch=redact(old.branch),
        hooks=tuple(map(redact, old.hooks)),
    )


def proposal(old: Proposal) -> Proposal:
    """Return the proposal redacted, except for words that a marker must not replace in the user's files.

    Those are a person's own wording, a rewrite of their memory, and an applied change, which an undo may draft again.
    """
    change = old.change
    redactor = _Redactor(change.evidence)
    change = replace(
        change,
        evidence=redactor.evidence(change.evidence),
        diff=redactor.text(change.diff),
        comment=redactor.text(change.comment),
        blocks=tuple(replace(blocked, call=redact(blocked.call)) for blocked in change.blocks),
    )
    if change.status != "applied":
        change = replace(change, reason=redactor.text(change.reason))
    is_a_persons_text = old.edited or change.is_by_command or change.rests_on or change.copies
    if change.status != "applied" and not is_a_persons_text:
        change = replace(
            change,
            text=redactor.text(change.text),
            title=redactor.text(change.title),
            summary=redactor.text(change.summary),
        )
    return replace(old, change=change)


def lesson(old: Lesson) -> Lesson | None:
    """Return a model's lesson redacted, or None for a rewrite that would now put a marker in the user's memory."""
    redactor = _Redactor(old.evidence)
    action = old.action
    if isinstance(action, Rewrite):
        wording = f"{action.text}\n{action.summary}"
        if redactor.text(wording) != wording:
            return None
    if action:
        action = replace(action, reason=redactor.text(action.reason))
    trigger = old.trigger
    if trigger and any(redactor.text(value) != value for value in trigger.values):
        trigger = None
    return replace(
        old,
        title=redactor.text(old.title),
        when=redactor.text(old.when),
        do=redactor.text(old.do),
        because=redactor.text(old.because),
        withdrawn=redactor.text(old.withdrawn),
        replacement=redactor.text(old.replacement),
        evidence=redactor.evidence(old.evidence),
        action=action,
        trigger=trigger,
    )
