"""Shows whether each rule helped: in a terminal, and as sentences and charts for the review page."""

from collections.abc import Iterator

from click import style

from dreaming.measure.steps import STEPS
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import Detector, Measurement, Sample, Verdict
from dreaming.reports.charts import Chart, chart
from dreaming.reports.formatting import date_of, list_counts, with_tilde, wrap
from dreaming.text.display import count

_VERDICT_COLOURS = {"avoided": "green", "ineffective": "red", "spike": "red"}
_MAX_TRIGGER_VALUES = 4

# What the agent does wrong, by the calls in which a detector counts its mistake.
_MISTAKE_VERBS = {"": "uses", "failed": "tries in vain", "edits": "edits"}


def verdict_lines(measurement: Measurement) -> Iterator[str]:
    """Yield each memory's verdict with its intervals, and the totals."""
    for verdict in measurement.verdicts:
        yield from _verdict_lines(verdict)
    totals = list_counts(measurement.counts) or "there is no memory to measure"
    yield f"{count(measurement.sessions, 'session')}: {totals}."
    if measurement.verdicts:
        yield wrap(measurement.caveat, indent=0)


def is_quiet(verdict: Verdict) -> bool:
    """Return whether the rule has never failed, so that there is nothing to compare."""
    has_failed = verdict.before.failures or verdict.after.failures
    return not has_failed and verdict.verdict != "spike"


def describe_rates(verdict: Verdict) -> list[str]:
    """Return a line each for how often the rule failed before, how often since, and the change."""
    after_start = verdict.rung_since or verdict.since
    lines = [
        f"Before {date_of(verdict.since)}: {_describe_sample(verdict.before, verdict.per)}",
        f"Since {date_of(after_start)}: {_describe_sample(verdict.after, verdict.per)}",
    ]
    if verdict.interval:
        points = 100 * (verdict.after.rate - verdict.before.rate)
        low, high = verdict.interval
        interval = f"{100 * low:+.0f} to {100 * high:+.0f}"
        lines.append(f"Change: {points:+.0f} points (95% interval: {interval})")
    return lines


def describe_detector(detector: Detector) -> str:
    """Return, in sentences, when a rule applies and what counts as its failure."""
    if detector.check:
        return f'Judged by the check for "{detector.check.rule}".'
    sentences = []
    if detector.situation:
        occasion = STEPS[detector.step].when if detector.step in STEPS else "on"
        if detector.step:
            occasion += ":"
        sentences.append(f"Applies {occasion} {_list_values(detector.situation)}.")

    sentences.append(f"Fails when {', or '.join(_ways_to_fail(detector))}.")
    if detector.author:
        sentences.append(f"Chosen by {detector.author}.")
    return " ".join(sentences)


def timeline_chart(verdict: Verdict) -> Chart:
    """Return a chart of a rule's failures by day, marked where it was written and escalated."""
    events = [(verdict.since, "Written"), (verdict.rung_since, verdict.rung.capitalize())]
    marks = []
    for time, label in events:
        # A mark from long before the first session would only leave most of the chart empty.
        if time >= verdict.timeline[0].day:
            month_and_day = time[5:10]
            marks.append((time, f"{label} {month_and_day}"))

    values = [(day.day, day.opportunities, day.failures) for day in verdict.timeline]
    return chart(values, marks)


def _verdict_lines(verdict: Verdict) -> Iterator[str]:
    memory = verdict.memory
    label = style(verdict.verdict, fg=_VERDICT_COLOURS.get(verdict.verdict), bold=True)
    rule = memory.summary if memory.is_tree_fact else memory.first_paragraph
    yield f"{label}  {with_tilde(memory.file)}:{memory.line} · {verdict.rung}"
    yield style(wrap(rule, max_lines=2), bold=True)

    if verdict.verdict != "unmeasured":
        for line in describe_rates(verdict):
            yield wrap(line)
        yield wrap(verdict.reason)
        yield style(wrap(describe_detector(verdict.watch)), dim=True)
    yield ""


def _describe_sample(sample: Sample, counted_per: str) -> str:
    if not sample.sessions:
        return "no sessions"
    unit = "sessions"
    if counted_per == "opportunity":
        unit = f"opportunities, in {count(sample.sessions, 'session')}"
    rate = f"{sample.rate:.0%} ({sample.low:.0%} to {sample.high:.0%})"
    return f"failed {sample.failures} of {sample.opportunities} {unit}: {rate}"


def _ways_to_fail(detector: Detector) -> Iterator[str]:
    if detector.mistake:
        yield f"the agent {_MISTAKE_VERBS[detector.only]} {_list_values(detector.mistake)}"
    if detector.wishes:
        requests = " or ".join(f"“{request.words}”" for request in detector.wishes)
        yield f"you ask again for {requests}"
    if detector.phrases:
        yield f"you or an error say {_list_values(detector.phrases)}"
    if detector.cited:
        yield "a model finds you asking for it again"


def _list_values(trigger: Trigger) -> str:
    listed = ", ".join(f"`{value}`" for value in trigger.values[:_MAX_TRIGGER_VALUES])
    left_out = len(trigger.values) - _MAX_TRIGGER_VALUES
    if left_out > 0:
        return f"{listed} or {left_out} more"
    return listed
