"""Verdicts and the backtest, in words and for a terminal."""

from collections.abc import Iterator

from click import style

from dreaming.measure.steps import STEPS
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import Backtest, BacktestHit, Detector, Measurement, Sample, Verdict
from dreaming.reports.charts import Chart, chart
from dreaming.reports.terminal import at_home, wrap
from dreaming.text.display import count, escape_controls

_COLOURS = {"avoided": "green", "ineffective": "red", "spike": "red"}
_SHOWN = 4  # Values of a trigger.


def _values(trigger: Trigger) -> str:
    more = f" or {len(trigger.values) - _SHOWN} more" * (len(trigger.values) > _SHOWN)
    return ", ".join(f"`{value}`" for value in trigger.values[:_SHOWN]) + more


def looks_for(watch: Detector) -> str:
    when = STEPS[watch.step].when if watch.step in STEPS else "on"
    applies = f"Applies {when}{':' * bool(watch.step)} {_values(watch.situation)}. " if watch.situation else ""
    verb = {"": "uses", "failed": "tries in vain", "edits": "edits"}[watch.only]
    fails = [f"the agent {verb} {_values(watch.mistake)}"] if watch.mistake else []
    fails += [f"you ask again for {' or '.join(f'“{each.words}”' for each in watch.wishes)}"] * bool(watch.wishes)
    fails += [f"you or an error say {_values(watch.phrases)}"] if watch.phrases else []
    if watch.cited:
        fails.append("a model finds you asking for it again")
    return f"{applies}Fails when {', or '.join(fails)}." + f" Chosen by {watch.author}." * bool(watch.author)


def side(found: Sample, verdict: Verdict) -> str:
    if not found.sessions:
        return "no sessions"
    unit = "sessions" if verdict.per == "session" else f"opportunities, in {count(found.sessions, 'session')}"
    rate = f"{found.rate:.0%} ({found.low:.0%} to {found.high:.0%})"
    return f"failed {found.failures} of {found.opportunities} {unit}: {rate}"


def figures(verdict: Verdict) -> Iterator[str]:
    yield f"Before {verdict.since[:10]}: {side(verdict.before, verdict)}"
    yield f"Since {(verdict.rung_since or verdict.since)[:10]}: {side(verdict.after, verdict)}"
    if verdict.interval:
        change, (low, high) = verdict.after.rate - verdict.before.rate, verdict.interval
        yield f"Change: {100 * change:+.0f} points (95% interval: {100 * low:+.0f} to {100 * high:+.0f})"


def timeline(verdict: Verdict) -> Chart:
    """A rule from long before the first session would only leave the chart empty."""
    first = verdict.timeline[0].day
    marks = ((verdict.since, "Written"), (verdict.rung_since, verdict.rung.capitalize()))
    shown = ((at, f"{label} {at[5:10]}") for at, label in marks if at >= first)
    return chart(((each.day, each.opportunities, each.failures) for each in verdict.timeline), shown)


def is_quiet(verdict: Verdict) -> bool:
    """It has never failed, so there is nothing to compare."""
    return verdict.verdict != "spike" and not (verdict.before.failures or verdict.after.failures)


def _verdict(found: Verdict) -> Iterator[str]:
    memory, label = found.memory, style(found.verdict, fg=_COLOURS.get(found.verdict), bold=True)
    yield f"{label}  {at_home(memory.file)}:{memory.line} · {found.rung}"
    yield style(wrap(memory.summary if memory.hooked else memory.lead_text, most=2), bold=True)
    if found.verdict != "unmeasured":
        yield from (wrap(line) for line in (*figures(found), found.reason))
        yield style(wrap(looks_for(found.watch)), dim=True)
    yield ""


def measurement(found: Measurement, *, everything: bool) -> Iterator[str]:
    shown = [each for each in found.verdicts if everything or not is_quiet(each)]
    for each in shown:
        yield from _verdict(each)
    counts = ", ".join(f"{number} {name}" for name, number in found.counts.items())
    yield f"{count(found.sessions, 'session')}: {counts or 'there is no memory to measure'}."
    if hidden := len(found.verdicts) - len(shown):
        yield f"--all also shows the {hidden} that are unmeasured or have never failed."
    yield from [wrap(found.caveat, "")] * bool(found.verdicts)


def foresight(lesson: BacktestHit) -> str:
    verb = "First said" if lesson.kind == "correction" else "First tried"
    if not lesson.repeats:
        return f"{verb} {lesson.first_at[:10]}, and not repeated since."
    again = f"{verb} {lesson.first_at[:10]}, and repeated in {count(lesson.repeats, 'session')} since."
    since = lesson.waiting_since
    return f"{again} " + (f"Waiting for {lesson.waiting}, from {since[:10]}." if since else "It made no lesson.")


def summary(found: Backtest) -> Iterator[str]:
    for kind, name in (("correction", "corrections"), ("wrong-guess", "wrong guesses")):
        own = [each for each in found.lessons if each.kind == kind]
        waiting, repeats = sum(each.waiting for each in own), sum(each.repeats for each in own)
        yield f"A lesson was waiting for {waiting} of {repeats} repeated {name}."
    cost = f"{found.tokens_loaded:,} in all: {found.tokens_loaded // max(1, found.sessions):,} a session"
    yield f"Memory would have grown to {found.tokens:,} tokens, and cost {cost}."


def backtest(found: Backtest) -> Iterator[str]:
    project = escape_controls(at_home(found.project))
    yield f"{project}: {count(found.sessions, 'session')}, {count(len(found.nights), 'night')}."
    for lesson in found.lessons:
        yield from ("", style(wrap(lesson.text, most=2), bold=True), wrap(foresight(lesson), "    "))
    yield from ("", *summary(found), found.caveat)
