"""Opening a breach: the prompt and the steps that led up to it."""

import re

from dreaming.adherence import evaluator
from dreaming.measure.timelines import Step, Timelines
from dreaming.mining.evidence import with_relative_paths
from dreaming.records.adherence import Breach
from dreaming.records.checks import Check
from dreaming.records.signals import Evidence
from dreaming.text.redaction import shorten

# In characters.
_MAX_PROMPT = 800
_MAX_STEP = 300
_MAX_BREACH = 900

_LINES_OF_A_PROMPT = 3
_STEPS_BEFORE_A_GATE = 14
_STEPS_BEFORE_AN_EVENT = 4
_WORD = r"[^\W\d_]{3,}"  # Three or more letters.


def opened(breach: Evidence, check: Check, timelines: Timelines) -> Breach:
    """Return a breach with the prompt and the steps that led up to it."""
    timeline = timelines.by_session[breach.session]
    position = max(step.position for step in timeline.steps if step.call and step.at <= breach.at)
    if check.at_end:  # The breach is at the trigger, and what matters is the rest of the turn.
        ends = (evaluator.SESSION_END,) if check.at_end == "session" else (evaluator.TURN_END,)
        later_ends = [step.position for step in timeline.moments if step.moment in ends and step.position > position]
        position = min(later_ends, default=len(timeline.steps))

    lines: list[str] = []
    for step in timeline.steps[: position + 1]:
        line = _step_line(step, is_the_breach=step.at == breach.at, wants_reads=_is_about_reading(check))
        if line and line not in lines[-1:]:
            lines.append(line)
    shown = lines[-_STEPS_BEFORE_A_GATE:] if check.require else lines[-_STEPS_BEFORE_AN_EVENT:]
    return Breach(breach, _telling_part(timeline.prompt_before(breach.at), breach), tuple(shown))


def _telling_part(prompt: str, breach: Evidence) -> str:
    """Return a short prompt whole. Of a long one, return its first line and those that share most with the breach."""
    if len(prompt) <= _MAX_PROMPT:
        return prompt
    first_line, *lines = [line.strip() for line in prompt.split("\n") if line.strip()]
    _, _, added_text = breach.quote.partition(": ")
    wanted = set(re.findall(_WORD, (added_text or breach.quote).lower()))

    def shared_words(line: str) -> int:
        return len(wanted.intersection(re.findall(_WORD, line.lower())))

    nearest = sorted(filter(shared_words, lines), key=shared_words, reverse=True)[:_LINES_OF_A_PROMPT]
    parts = [first_line, *nearest]
    return " … ".join(shorten(part, _MAX_PROMPT // len(parts)) for part in parts)


def _is_about_reading(check: Check) -> bool:
    return any(pattern.read or pattern.tool for pattern in evaluator.patterns_of(check))


def _step_line(step: Step, *, is_the_breach: bool, wants_reads: bool) -> str:
    call = step.call
    if call is None:
        return ""
    is_telling = call.action in ("shell", "edit") or call.starts_subagent or call.tool == "Skill"
    if not (is_telling or is_the_breach or wants_reads):
        return ""
    most = _MAX_BREACH if is_the_breach else _MAX_STEP
    text = f"{call.tool}: {call.command}" if call.action == "shell" else call.describe()
    if is_the_breach and call.edits:
        text += f", adding: {call.edits[0].added or ''}"
    line = shorten(" ".join(with_relative_paths(text, step.timeline.session).split()), most)
    if is_the_breach and call.hooks:
        line += f" (first passed through the person's own hook {', '.join(call.hooks)}, which may have rewritten it)"
    return f"{line} (failed)" if call.outcome == "failed" else line
