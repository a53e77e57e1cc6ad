"""Health, the policy's decisions, the digest and the scorecard, for a terminal or as Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from click import style
from msgspec.structs import asdict

from dreaming.records.changes import Change
from dreaming.records.health import Health, Report
from dreaming.records.trail import Decision, Score
from dreaming.reports.terminal import at_home, gist, kind, when, wrap
from dreaming.text.display import count, escape_controls, literal

_WOULD = {"write": "write", "dwell": "dwell", "wait": "wait for a person", "discard": "discard", "undo": "undo"}
_QUOTES = 2


class ReportLine(NamedTuple):
    kind: Literal["title", "heading", "text", "item", "detail"]
    ours: str
    theirs: str = ""  # From a transcript, a model or a file.


def status(health: Health) -> Iterator[str]:
    last = f"The last good run was at {when(health.last_success_at)}." if health.last_success_at else "No good run yet."
    yield f"{style(health.status.capitalize(), fg=health.status, bold=True)}. {last}"
    for reason in health.reasons:
        yield from (
            "",
            style(reason.code, fg=reason.status),
            wrap(reason.message),
            f"  Fix: {escape_controls(reason.fix)}",
        )
    if health.budget_30d or not health.reasons:
        gate = f" Gate: {health.gate.state}." if health.gate else ""
        yield f"\nMode: {health.mode}. Schedule: {health.schedule or 'none'}.{gate}"
        spent = f"Spent in 30 days: ${health.spend_30d:.2f} of ${health.budget_30d:.2f}."
        yield f"Pending: {health.pending}. Dwelling: {health.dwelling}. {spent}"


def _score(score: Score) -> str:
    terms = ", ".join(f"{name} {value:.2f}" for name, value in asdict(score.terms).items())
    origin = count(score.sessions, "session") + ", as a correction" * score.corrected
    return f"Eligibility {score.total:.2f} ({score.refusal or 'passes'}): {terms}; {origin}."


def decisions(changes: Sequence[Change], found: Sequence[Decision]) -> Iterator[str]:
    known = {each.id: each for each in changes}
    for each in found:
        yield f"{style(each.change, fg='yellow')}  {_WOULD[each.outcome]}{f' · {each.code}' * bool(each.code)}"
        yield style(wrap(gist(known[each.change]), most=2), bold=True)
        yield from map(wrap, filter(None, [each.detail, _score(each.score) if each.score else ""]))
        yield ""


def _counts(found: Mapping[str, int]) -> str:
    return ", ".join(f"{number} {name.replace('_', ' ')}" for name, number in found.items())


def _change(change: Change, would: Decision | None) -> Iterator[ReportLine]:
    state = f"dwelling until {when(change.due_at)}" if change.status == "dwelling" else change.status
    facts = [change.id, kind(change), state, change.code.replace("_", " ")]
    facts += [count(change.sessions, "session") * bool(change.sessions), f"by {change.batch}" * bool(change.batch)]
    facts += [f"auto would {_WOULD[would.outcome]}"] if would and change.is_open else []
    yield ReportLine("item", f"{', '.join(filter(None, facts))}:", gist(change))
    if why := change.comment or (would.detail if would and change.is_open else ""):
        yield ReportLine("detail", "Why:", why)
    yield from (ReportLine("detail", item.at[:10], item.clause or item.quote) for item in change.evidence[:_QUOTES])


def _lines(report: Report) -> Iterator[ReportLine]:
    yield ReportLine("title", f"{report.kind.capitalize()}: {when(report.start)} to {when(report.end)}")
    cost = f"{count(report.calls, 'call')} to a model, for ${report.usd:.2f}"
    yield ReportLine(
        "text", f"{count(report.runs, 'run')}; {cost}. Always-loaded memory: {report.net_tokens:+} tokens."
    )
    if counts := {name: number for name, number in asdict(report.tally).items() if number or report.stores}:
        yield ReportLine("text", f"{_counts(counts)}.")
    for name, found in (
        ("Discarded", report.discards),
        ("Shadow", report.shadow),
        ("Verdicts", report.health.verdicts),
    ):
        yield from [ReportLine("text", f"{name}: {_counts(found)}.")] * bool(found)
    yield ReportLine("heading", f"Health: {report.health.status}")
    for reason in report.health.reasons:
        yield from (
            ReportLine("item", f"{reason.code.replace('_', ' ')}:", reason.message),
            ReportLine("detail", "Fix:", reason.fix),
        )
    yield from (
        ReportLine("item", f"Fault on {each.at[:10]}:", f"{each.project}: {each.detail}") for each in report.anomalies
    )
    yield from [ReportLine("heading", "Stores")] * bool(report.stores)
    for store in report.stores:
        figures = {name: number for name, number in asdict(store).items() if isinstance(number, int)}
        yield ReportLine("item", f"{_counts(figures)}:", at_home(store.store))
    would = {each.change: each for each in report.decisions if each.shadow}
    for section in report.projects:
        yield ReportLine("heading", f"Changes ({section.net_tokens:+} tokens) in", at_home(section.project))
        for change in section.changes:
            lines = list(_change(change, would.get(change.id)))
            yield from lines if report.kind == "digest" else lines[:1]


def terminal(report: Report) -> Iterator[str]:
    for sort, ours, theirs in _lines(report):
        text = f"{ours} {theirs}".strip()
        if sort in ("title", "heading"):
            yield "\n" * (sort == "heading") + style(escape_controls(text), bold=True)
        elif sort == "detail":
            yield style(wrap(text, "      ", None if ours == "Fix:" else 2), dim=True)
        else:
            yield wrap(text, "  " * (sort == "item"), 4)


def markdown(report: Report) -> str:
    marks = {"title": "# ", "heading": "\n## ", "text": "\n", "item": "- ", "detail": "  - "}
    lines = (
        f"{marks[sort]}{ours}{f' {literal(theirs)}' * bool(theirs)}" + "\n" * (sort == "heading")
        for sort, ours, theirs in _lines(report)
    )
    return "\n".join(lines).replace("\n\n\n", "\n\n").rstrip() + "\n"
