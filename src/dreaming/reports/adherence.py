"""Shows which rules the agent keeps: one table, and one rule with its check and its breaches."""

import os
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from click import style

from dreaming.records.adherence import Adherence, Breach, RuleDetails, UncheckedRule
from dreaming.records.conversations import address_of
from dreaming.records.signals import Evidence, support
from dreaming.records.verdicts import Measurement
from dreaming.reports.formatting import date_of, one_line, with_tilde, wrap
from dreaming.text.display import count, escape_controls

_COLOURS = {"never loaded": "red", "never kept": "red", "broken often": "red", "came up again": "red", "works": "green"}
_QUIET = ("not come up", "cannot be checked")  # Shown only with --all.
_MAX_ALWAYS_KEPT = 5  # Rows, without --all.
_ORIGINS = {
    "file": "The check is in .dreaming.toml:",
    "model": "A model wrote the check. To correct it, copy it to .dreaming.toml and edit it there:",
    "guard": "The check is that of your guard. To correct it, copy it to .dreaming.toml, edit it and enforce it again:",
    "words": "The check comes from the rule's own words. To correct it, copy it to .dreaming.toml and edit it there:",
}
_GAP = "  "
_NARROWEST_RULE = 28
_WIDEST_RULE = 60


class _Row(NamedTuple):
    standing: str
    place: str
    rule: str
    counts: str
    remark: str


def table_lines(measurement: Measurement, *, everything: bool) -> Iterator[str]:
    """Yield the table, the most broken rule first. Without `everything`, the quiet rules are only counted."""
    rows = [_checked_row(row) for row in measurement.adherence if row.after.broken]
    rows += [_unchecked_row(row) for row in measurement.unchecked if row.repeats]
    rows += [_checked_row(row) for row in measurement.adherence if not row.after.broken]
    rows += [_unchecked_row(row) for row in measurement.unchecked if not row.repeats]

    # Whoever has just written a check wants to see its row, whatever that says.
    written_by_hand = [_checked_row(row) for row in measurement.adherence if row.origin == "file"]
    shown: list[_Row] = []
    hidden: dict[str, int] = {}
    for row in rows:
        shown_alike = sum(other.standing == row.standing for other in shown)
        is_surplus = row.standing == "always kept" and shown_alike >= _MAX_ALWAYS_KEPT
        if everything or row in written_by_hand or not (row.standing in _QUIET or is_surplus):
            shown.append(row)
        else:
            hidden[row.standing] = hidden.get(row.standing, 0) + 1
    yield from _laid_out(shown)
    if shown:
        yield ""
    yield f"{count(measurement.sessions, 'session')}, and {count(len(measurement.adherence), 'rule')} with a check."
    if any(row.before.broken for row in measurement.adherence):
        yield wrap(measurement.caveat, indent=0)
    if hidden:
        others = ", ".join(f"{number} {standing}" for standing, number in hidden.items())
        yield f"--all shows the other rules too: {others}."


def place_of(path: str, line: int) -> str:
    """Return FILE:LINE, from the current folder if the file is under it, and otherwise by the file's name."""
    folder = os.path.join(os.getcwd(), "")
    name = path.removeprefix(folder) if path.startswith(folder) else os.path.basename(path)
    return f"{name}:{line}"


def describe_counts(row: Adherence) -> str:
    """Return words such as "kept 49 of 83"."""
    if not row.after.total:
        return ""
    total = count(row.after.total, "session") if row.per == "session" else row.after.total
    return f"kept {row.after.kept} of {total}"


def remarks_on(row: Adherence) -> list[str]:
    """Return what else there is to know of a rule's counts."""
    remarks = []
    if row.is_enforced:
        remarks.append("enforced")
    if row.note:
        remarks.append(row.note)
    elif row.before.broken:
        remarks.append(f"before it was written: {row.before.kept} of {row.before.total}")
    if row.asked:
        remarks.append(f"you asked for {row.asked} more")
    if row.unknown:
        remarks.append(f"{row.unknown} unknown")
    return remarks


def describe_repeats(row: UncheckedRule) -> str:
    """Return words such as "in 3 sessions"."""
    return f"in {count(support(row.repeats), 'session')}" if row.repeats else ""


def _checked_row(row: Adherence) -> _Row:
    # Too few breaches for "never kept" can still be all that there is.
    standing = "not kept yet" if row.standing == "sometimes broken" and not row.after.kept else row.standing
    place = place_of(row.path, row.line)
    remark = "; ".join(remarks_on(row))
    return _Row(standing, place, row.rule, describe_counts(row), remark)


def _unchecked_row(row: UncheckedRule) -> _Row:
    remark = "the next run with a model confirms its check" if row.standing == "not confirmed" else ""
    return _Row(row.standing, place_of(row.path, row.line), row.rule, describe_repeats(row), remark)


def _printable(text: str) -> str:
    return escape_controls(one_line(text))


def _laid_out(rows: Sequence[_Row]) -> Iterator[str]:
    """Yield the rows in columns. A remark that does not fit the terminal goes on a line of its own."""
    rows = [_Row(*map(_printable, row)) for row in rows]
    if not rows:
        return
    standing_width = max(len(row.standing) for row in rows)
    place_width = max(len(row.place) for row in rows)
    rule_width = max(len(row.rule) for row in rows)
    counts_width = max(len(row.counts) for row in rows)
    columns = shutil.get_terminal_size((160, 24)).columns
    indent = standing_width + place_width + 2 * len(_GAP)
    rule_width = min(rule_width, _WIDEST_RULE, max(_NARROWEST_RULE, columns - indent - counts_width - len(_GAP)))
    for row in rows:
        first, *rest = textwrap.wrap(row.rule, rule_width, max_lines=2, placeholder=" …") or [""]
        label = style(row.standing.capitalize().ljust(standing_width), fg=_COLOURS.get(row.standing), bold=True)
        line = _GAP.join([label, row.place.ljust(place_width), first.ljust(rule_width), row.counts.ljust(counts_width)])
        if indent + rule_width + counts_width + 2 * len(_GAP) + len(row.remark) <= columns:
            line += f"{_GAP}{row.remark}"
        elif row.remark:
            rest.append(style(f"({row.remark})", dim=True))
        yield line.rstrip()
        for text in rest:
            yield " " * indent + text


def details_lines(details: RuleDetails) -> Iterator[str]:
    """Yield each rule with its counts, its check as TOML, and each breach with what led up to it."""
    for row in details.adherence:
        yield from _heading(row)
        since = f"since {date_of(row.since)}" if row.since else "in all sessions, since nothing dates the rule"
        counts = f"{describe_counts(row)} {since}" if row.after.total else ""
        yield wrap("; ".join(filter(None, [row.standing.capitalize(), counts, *remarks_on(row)])) + ".")
        yield wrap(_ORIGINS[row.origin])
        yield from _toml_lines(row.check)
        if row.before.broken and not row.breaches:
            yield 'It has not been broken since it was written. "dreaming enforce" lists the earlier times.'
        for breach in details.breaches:
            if breach.evidence in row.breaches:
                yield from _breach_lines(breach)
    for unchecked in details.unchecked:
        yield from _heading(unchecked)
        yield wrap(f"{unchecked.standing.capitalize()} {describe_repeats(unchecked)}".strip() + ".")
        yield from _toml_lines(unchecked.check)
        for repeat in unchecked.repeats:
            yield _where(repeat)
            yield wrap(repeat.quote, indent=4, max_lines=3)


def _heading(row: Adherence | UncheckedRule) -> Iterator[str]:
    yield f"{style(row.id, fg='yellow')}  {escape_controls(with_tilde(row.path))}:{row.line}"
    yield style(wrap(row.rule), bold=True)


def _toml_lines(toml: str) -> Iterator[str]:
    yield ""
    for line in toml.splitlines():
        yield escape_controls(line)
    yield ""


def _breach_lines(breach: Breach) -> Iterator[str]:
    evidence = breach.evidence
    yield _where(evidence)
    yield style(wrap(f"{evidence.quote}  {evidence.context}", indent=4), bold=True)
    if breach.prompt:
        yield wrap(f"Your prompt: {breach.prompt}", indent=4, max_lines=2)
    for step in breach.steps:
        yield style(wrap(step, indent=6, max_lines=1), dim=True)
    yield ""


def _where(evidence: Evidence) -> str:
    return wrap(f"{date_of(evidence.at)}, session {address_of(evidence)}")
