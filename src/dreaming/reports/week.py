"""The outline of the person's week."""

import os
from collections.abc import Iterator, Sequence

from dreaming.records.conversations import short_name
from dreaming.records.signals import Evidence
from dreaming.records.week import Week
from dreaming.reports.changes import describe_use, gist
from dreaming.reports.formatting import date_of, with_tilde
from dreaming.reports.outline import Line
from dreaming.text.display import count
from dreaming.text.redaction import shorten

_MAX_SHOWN = 5
_MAX_QUOTE = 160
_SECONDS_IN_A_MINUTE = 60


def weeks_outline(weeks: Sequence[Week]) -> Iterator[Line]:
    """Yield each project's week."""
    if not weeks:
        yield Line(
            "text", "There were no sessions in this period. For an earlier start, give --since a date or an age."
        )
    for week in weeks:
        size = f"{count(week.sessions, 'session')} and {count(week.messages, 'message')} of yours in"
        yield Line("heading", size, with_tilde(week.project))
        yield from _repeated(week)
        yield from _broken(week)
        yield from _failures(week)
        yield from _learned(week)
        yield Line("heading", "Do this next")
        yield Line("item", "", week.next.reason)
        if week.next.command:
            yield Line("command", "Run:", week.next.command)


def _repeated(week: Week) -> Iterator[Line]:
    yield Line("heading", "What you had to repeat")
    if not week.repeated:
        yield Line("item", "Nothing in nearly the same words.")
    for item in week.repeated[:_MAX_SHOWN]:
        facts = count(item.sessions, "session")
        if item.sessions_ever > item.sessions:
            facts += f" ({item.sessions_ever} in all)"
        if item.is_routine:
            facts += ", a routine"
        if item.change:
            facts += f", change {item.change}"
        yield Line("item", f"{facts}:", item.text)
        yield _quote(item.evidence[-1])


def _broken(week: Week) -> Iterator[Line]:
    yield Line("heading", "Rules that were broken")
    if not week.rules_measured and not week.broken:
        yield Line("item", "No rule has a check yet, so this is not known.")
    elif not week.broken:
        yield Line("item", f"No breach was seen of the {count(week.rules_measured, 'rule')} that can be checked.")
    for rule in week.broken[:_MAX_SHOWN]:
        yield Line(
            "item", f"{count(rule.sessions, 'session')}:", f"{os.path.basename(rule.path)}:{rule.line} {rule.rule}"
        )
        yield _quote(rule.evidence[-1])


def _failures(week: Week) -> Iterator[Line]:
    yield Line("heading", "Failures that came back")
    if not week.failures:
        yield Line("item", "No error came up in two sessions.")
    for failure in week.failures[:_MAX_SHOWN]:
        facts = f"{failure.times} times in {count(failure.sessions, 'session')}, {_duration(failure.seconds)}:"
        yield Line("item", facts, shorten(failure.call, _MAX_QUOTE))
        yield Line("detail", "Error:", shorten(failure.error, _MAX_QUOTE))
        if failure.worked:
            yield Line("detail", "Worked next:", shorten(failure.worked, _MAX_QUOTE))


def _learned(week: Week) -> Iterator[Line]:
    yield Line("heading", "What was learned")
    if not week.learned:
        yield Line("item", "Nothing was written to memory.")
    for change in week.learned:
        yield Line("item", f"{change.id}, {change.kind}:", gist(change))
    for use in week.routines:
        yield Line("item", "Skill:", describe_use(use))


def _quote(evidence: Evidence) -> Line:
    words = evidence.quote if evidence.typed else evidence.context or evidence.quote
    if evidence.clause and len(words) > _MAX_QUOTE:
        words = words[max(0, words.find(evidence.clause)) :]
    origin = f"{date_of(evidence.at)}, session {short_name(evidence.session)}"
    return Line("detail", "Last:", f'{origin}, "{shorten(words, _MAX_QUOTE)}"')


def _duration(seconds: int) -> str:
    if seconds < 2 * _SECONDS_IN_A_MINUTE:
        return f"about {count(seconds, 'second')}"
    return f"about {round(seconds / _SECONDS_IN_A_MINUTE)} minutes"
