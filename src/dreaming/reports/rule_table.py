"""The page's table of rules kept and broken, in words that need no manual."""

import os
from typing import Literal, NamedTuple, get_args

from dreaming.records.adherence import Adherence, UncheckedRule
from dreaming.records.review_page import RuleGroup, RuleRow
from dreaming.records.signals import support
from dreaming.records.verdicts import Measurement
from dreaming.settings import PROJECT_FILE
from dreaming.text.display import count, full_stop
from dreaming.text.sentences import capitalized


class _Wording(NamedTuple):
    label: str
    tone: Literal["bad", "warn", "good", "plain"]
    group: RuleGroup
    remark: str = ""


# By a rule's standing.
_WORDINGS = {
    "never loaded": _Wording("Not loaded", "bad", "broken", "Your agent does not load the file that this rule is in."),
    "never kept": _Wording("Never kept", "bad", "broken"),
    "broken often": _Wording("Often broken", "bad", "broken"),
    "sometimes broken": _Wording("Sometimes broken", "warn", "broken"),
    "came up again": _Wording("Came up again", "bad", "broken"),
    "works": _Wording("It helped", "good", "kept"),
    "mostly kept": _Wording("Mostly kept", "good", "kept"),
    "always kept": _Wording("Always kept", "good", "kept"),
    "not come up": _Wording("Not come up yet", "plain", "unused"),
    "not confirmed": _Wording("Not counted yet", "plain", "uncounted", "The next run with a model finishes its check."),
    "cannot be checked": _Wording("Cannot be counted", "plain", "uncounted"),
}


def rule_rows(measurement: Measurement) -> tuple[RuleRow, ...]:
    """Return a row for each rule, the most broken first."""
    rows = [_counted_row(rule) for rule in measurement.adherence if rule.after.broken]
    rows += [_uncounted_row(rule) for rule in measurement.unchecked if rule.repeats]
    rows += [_counted_row(rule) for rule in measurement.adherence if not rule.after.broken]
    rows += [_uncounted_row(rule) for rule in measurement.unchecked if not rule.repeats]
    return tuple(sorted(rows, key=lambda row: get_args(RuleGroup).index(row.group)))


def _counted_row(rule: Adherence) -> RuleRow:
    wording = _WORDINGS[rule.standing]
    if wording.group == "broken" and not rule.after.broken:  # The agent keeps it without being told.
        wording = wording._replace(tone="warn", group="kept")
    counts = ""
    if rule.after.total and rule.per == "session":
        counts = f"Kept in {rule.after.kept} of {count(rule.after.total, 'session')}"
    elif rule.after.total:
        counts = f"Kept {rule.after.kept} of {count(rule.after.total, 'time')}"
    return RuleRow(
        id=rule.id,
        rule=rule.rule,
        path=rule.path,
        line=rule.line,
        label=wording.label,
        tone=wording.tone,
        group=wording.group,
        kept=rule.after.kept,
        total=rule.after.total,
        counts=counts,
        remarks=tuple(_remarks_on(rule, wording)),
        cases=len(rule.breaches),
        has_check=True,
        can_be_enforced=rule.can_be_enforced,
        is_enforced=rule.is_enforced,
        is_in_memory=os.path.basename(rule.path) != PROJECT_FILE,
    )


def _remarks_on(rule: Adherence, wording: _Wording) -> list[str]:
    remarks = []
    if rule.note:
        remarks.append(full_stop(capitalized(rule.note)))
    elif wording.remark:
        remarks.append(wording.remark)
    elif rule.before.broken:
        remarks.append(f"Before it was written: kept {rule.before.kept} of {rule.before.total}.")
    if rule.asked:
        remarks.append(f"Not counted: {count(rule.asked, 'time')} that you had asked for an exception.")
    if rule.unknown:
        remarks.append(f"Not counted: {count(rule.unknown, 'time')} that the transcript leaves unclear.")
    return remarks


def _uncounted_row(rule: UncheckedRule) -> RuleRow:
    wording = _WORDINGS[rule.standing]
    counts = ""
    if rule.repeats:
        counts = f"In {count(support(rule.repeats), 'session')} since it was written"
    return RuleRow(
        id=rule.id,
        rule=rule.rule,
        path=rule.path,
        line=rule.line,
        label=wording.label,
        tone=wording.tone,
        group=wording.group,
        counts=counts,
        remarks=(wording.remark,) if wording.remark else (),
        cases=len(rule.repeats),
    )
