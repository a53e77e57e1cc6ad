"""Shows the daily digest or the weekly scorecard, in a terminal or as Markdown.

Both forms are made from one outline, so that they say the same.
"""

from collections.abc import Iterator

from click import style
from msgspec.structs import asdict

from dreaming.records.changes import Change
from dreaming.records.health import Report
from dreaming.records.trail import Decision
from dreaming.records.week import WeeklyReport
from dreaming.reports.changes import describe_wait, gist, kind
from dreaming.reports.decisions import describe_outcome, describe_shadow_outcomes
from dreaming.reports.formatting import as_words, date_and_time, date_of, list_counts, with_tilde, wrap
from dreaming.reports.outline import Line
from dreaming.reports.week import weeks_outline
from dreaming.text.display import count, escape_controls, literal

_QUOTES_PER_CHANGE = 2
_TALLY_WORDS = {
    "captured": "proposed",
    "recalled": "shown by recall",
    "unattended": "of those automatically",
    "dwelling": "about to be written",
}
# The other verdicts call for no attention.
_VERDICT_WORDS = {
    "spike": "broken more often since a recent change",
    "ineffective": "broken as often as before",
    "avoided": "working",
}
_STORE_FAULTS = {
    "faded": "too old to be shown",
    "contested": "in dispute",
    "defects": "badly formed",
    "unread": "unreadable",
}
_MARKDOWN_PREFIXES = {
    "title": "# ",
    "heading": "\n## ",
    "text": "\n",
    "item": "- ",
    "detail": "  - ",
    "command": "  - ",
}


def report_lines(report: Report) -> Iterator[str]:
    """Yield the report for a terminal."""
    for line in _outline(report):
        text = f"{line.text} {line.untrusted}".strip()
        if line.role == "title":
            yield style(escape_controls(text), bold=True)
        elif line.role == "heading":
            yield "\n" + style(escape_controls(text), bold=True)
        elif line.role == "text":
            yield wrap(text, indent=0, max_lines=4)
        elif line.role == "item":
            yield wrap(text, max_lines=4)
        elif line.role == "command":  # A command that is cut short could not be run.
            yield style(wrap(text, indent=6), dim=True)
        else:
            yield style(wrap(text, indent=6, max_lines=2), dim=True)


def markdown(report: Report) -> str:
    """Return the report as Markdown, with all untrusted text in code spans."""
    lines = []
    for line in _outline(report):
        text = _MARKDOWN_PREFIXES[line.role] + line.text
        if line.untrusted:
            text = f"{text.rstrip()} {literal(line.untrusted)}"
        lines.append(text)
        if line.role == "heading":
            lines.append("")
    # Two headings in a row would have two blank lines between them.
    document = "\n".join(lines).replace("\n\n\n", "\n\n")
    return document.rstrip() + "\n"


def _outline(report: Report) -> Iterator[Line]:
    period = f"{date_and_time(report.start)} to {date_and_time(report.end)}"
    yield Line("title", f"{report.kind.capitalize()}: {period}")
    if isinstance(report, WeeklyReport):
        yield from weeks_outline(report.weeks)
        yield Line("heading", "What dreaming did")
    yield from _totals(report)
    yield from _health(report)
    yield from _stores(report)
    yield from _changes(report)


def _totals(report: Report) -> Iterator[Line]:
    runs = count(report.runs, "run")
    cost = f"{count(report.calls, 'call')} to a model, for ${report.usd:.2f}"
    yield Line("text", f"{runs}; {cost}. Always-loaded memory: {report.net_tokens:+} tokens.")

    tally = {}
    for name, number in asdict(report.tally).items():
        if number or report.stores:  # Only a scorecard has stores, and it shows the zeros too.
            tally[_TALLY_WORDS.get(name, name)] = number
    if tally:
        yield Line("text", f"{list_counts(tally)}.")

    if report.breaker_trips:
        yield Line("text", f"Faults suspended automatic writing {count(report.breaker_trips, 'time')}.")
    if report.discards:
        yield Line("text", f"Discarded: {list_counts(report.discards)}.")
    if report.shadow:
        yield Line("text", f"In auto mode: {describe_shadow_outcomes(report.shadow)}.")

    verdicts = {}
    for name, words in _VERDICT_WORDS.items():
        if report.health.verdicts.get(name):
            verdicts[words] = report.health.verdicts[name]
    if verdicts:
        yield Line("text", f"Of the rules in memory: {list_counts(verdicts)}.")


def _health(report: Report) -> Iterator[Line]:
    yield Line("heading", f"Health: {report.health.status}")
    for reason in report.health.reasons:
        yield Line("item", f"{as_words(reason.code)}:", reason.message)
        yield Line("command", "Fix:", reason.fix)
    for anomaly in report.anomalies:
        fault = f"{anomaly.project}: {anomaly.detail}"
        yield Line("item", f"Fault on {date_of(anomaly.at)}:", fault)


def _stores(report: Report) -> Iterator[Line]:
    if report.stores:
        yield Line("heading", "Stores")
    for store in report.stores:
        facts = ["1 memory" if store.memories == 1 else f"{store.memories} memories"]
        for field, words in _STORE_FAULTS.items():
            if getattr(store, field):
                facts.append(f"{getattr(store, field)} {words}")
        yield Line("item", f"{', '.join(facts)}:", with_tilde(store.store))


def _changes(report: Report) -> Iterator[Line]:
    """Yield each project's changes. A digest also gives their reasons and quotes."""
    shadow_decisions = {}
    for decision in report.decisions:
        if decision.shadow:
            shadow_decisions[decision.change] = decision

    for section in report.projects:
        heading = f"Changes ({section.net_tokens:+} tokens) in"
        yield Line("heading", heading, with_tilde(section.project))
        for change in section.changes:
            # What `auto` would have done matters only while the change is open.
            shadow_decision = shadow_decisions.get(change.id) if change.is_open else None
            yield Line("item", f"{_change_facts(change, shadow_decision)}:", gist(change))
            if report.kind == "digest":
                yield from _change_details(change, shadow_decision)


def _change_facts(change: Change, shadow_decision: Decision | None) -> str:
    facts = [change.id, kind(change)]
    if change.status == "dwelling":
        facts.append(describe_wait(change))
    else:
        facts.append(change.status)
    if change.code:
        facts.append(as_words(change.code))
    if change.sessions:
        facts.append(count(change.sessions, "session"))
    if change.batch:
        facts.append(f"by {change.batch}")
    if shadow_decision:
        facts.append(f"auto would {describe_outcome(shadow_decision)}")
    return ", ".join(facts)


def _change_details(change: Change, shadow_decision: Decision | None) -> Iterator[Line]:
    if change.comment:
        yield Line("detail", "Why:", change.comment)
    elif shadow_decision and shadow_decision.detail:
        yield Line("detail", "Why:", shadow_decision.detail)
    if change.cut:  # Its evidence is the section that moves, which the change has named already.
        return
    for evidence in change.evidence[:_QUOTES_PER_CHANGE]:
        yield Line("detail", date_of(evidence.at), evidence.clause or evidence.quote)
