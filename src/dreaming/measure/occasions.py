"""Running a check over past sessions: each time that its rule applied, and whether it was kept."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreaming.adherence import evaluator, matching, wording
from dreaming.adherence.events import ToolEvent
from dreaming.measure.timelines import Step, Timeline, Timelines
from dreaming.mining.evidence import quote, with_relative_paths
from dreaming.records.adherence import Breach, Occasion
from dreaming.records.checks import Check
from dreaming.records.signals import Evidence
from dreaming.text.redaction import shorten
from dreaming.text.sentences import sentences
from dreaming.text.vocabulary import has

# How many characters are shown of each.
_MAX_QUOTE = 200
_MAX_PROMPT = 600
_MAX_STEP = 300
_MAX_STEPS = 14  # Before a breach.
_GRAVEST_FIRST = ("broken", "asked", "unknown", "kept")


def occasions(check: Check, timelines: Timelines) -> list[Occasion]:
    """Return each time that a check's rule applied, oldest session first."""
    steps_by_timeline = timelines.steps_near(evaluator.patterns_of(check))
    is_a_ban = not check.subject and not check.require
    found = []
    for timeline in timelines.all:
        steps = steps_by_timeline.get(timeline, [])
        in_session = list(_judge_session(check, timeline, steps)) if steps else []
        if is_a_ban and not in_session and check.per_session and len(timeline.steps) > len(timeline.moments):
            in_session = [_occasion(timeline, timeline.start, "kept")]
        if check.per_session and in_session:
            in_session = [min(in_session, key=lambda occasion: _GRAVEST_FIRST.index(occasion.result))]
        found += in_session
    return found


def _judge_session(check: Check, timeline: Timeline, steps: Sequence[Step]) -> Iterator[Occasion]:
    if check.require:
        steps = sorted([*steps, *timeline.moments], key=lambda step: step.position)
    judge = evaluator.Judge(check)
    last_trigger: tuple[Step, ToolEvent] | None = None
    for step in steps:
        if step.moment:
            result = judge.take(step.moment)
            if result and last_trigger:
                # The end of a turn is no message of its own, so its breach points at the trigger.
                yield _judged(check, *last_trigger, result, trigger=None)
        judged_alone = []
        for event in step.events:
            for role in _roles(check, step, event):
                result = judge.take(role)
                if result:
                    trigger = last_trigger[1] if last_trigger else None
                    judged_alone.append(_judged(check, step, event, result, trigger))
                if role == evaluator.TRIGGER:
                    last_trigger = (step, event)
        if judged_alone and step.call and step.call.action == "shell":  # A command line counts once.
            judged_alone = [min(judged_alone, key=lambda occasion: _GRAVEST_FIRST.index(occasion.result))]
        yield from judged_alone


def _roles(check: Check, step: Step, event: ToolEvent) -> list[str]:
    roles = evaluator.roles_of(check, event)
    if step.is_the_persons:  # The agent is not judged for what the person did.
        return [role for role in roles if role == evaluator.REQUIRED]
    if step.call and step.call.outcome == "failed":  # A commit that failed is no commit.
        return [role for role in roles if role != evaluator.GATE]
    return roles


def _occasion(timeline: Timeline, at: str, result: str, breach: Evidence | None = None) -> Occasion:
    session = timeline.session
    return Occasion(session.id, session.agent, session.package, at, result, breach)


def _judged(check: Check, step: Step, event: ToolEvent, result: str, trigger: ToolEvent | None) -> Occasion:
    timeline = step.timeline
    if result != evaluator.BROKEN:
        return _occasion(timeline, step.at, result)
    assert step.call
    what = shorten(with_relative_paths(_describe(check, event), timeline.session), _MAX_QUOTE)
    breach = quote(timeline.session, step.call, what, _what_was_missing(check, trigger))
    if _was_asked_for(check, event, timeline.prompt_before(step.at)):
        return _occasion(timeline, step.at, "asked", breach)
    return _occasion(timeline, step.at, result, breach)


def _describe(check: Check, event: ToolEvent) -> str:
    """Return an event in a few words, with the line of an edit that the check is about."""
    description = event.describe()
    if event.kind == "tool":
        return f"{description} {event.text}"
    regexes: list[str] = []
    for pattern in (*check.must_not, *check.subject):
        regexes += pattern.text
    if event.kind == "edit" and regexes:
        for line in (event.text or "").split("\n"):
            if matching.is_found(regexes, line):
                return f"{description}: {line.strip()}"
    if any(pattern.branch for pattern in (*check.must_not, *check.must, *check.subject)):
        return f"{description} (on {event.branch})"
    return description


def _what_was_missing(check: Check, trigger: ToolEvent | None) -> str:
    if not check.require:
        return ""
    missing = f"no {wording.first_name(check.require)}"
    if check.at_end:
        return f"The {check.at_end} ended with {missing}."
    if trigger and not check.any_order:
        return f"There was {missing} since {trigger.describe()}."
    return f"There was {missing} before it."


def _was_asked_for(check: Check, event: ToolEvent, prompt: str) -> bool:
    """Return whether the prompt asks for the breach: by the check's own pattern, or by naming what is banned."""
    names = _banned_names(check, event)
    if not names and not check.asked:
        return False
    for sentence in sentences(prompt):
        if matching.is_found([f"(?i){regex}" for regex in check.asked], sentence):
            if check.require or check.must or not has("refusal", sentence):
                return True
        elif any(name in sentence for name in names) and not has("refusal", sentence):
            return True
    return False


def _banned_names(check: Check, event: ToolEvent) -> list[str]:
    """Return the exact words by which a prompt would name the banned command, flag or file of an event."""
    names = []
    for pattern in check.must_not:
        if pattern.text or pattern.line or pattern.branch or not matching.fits(pattern, event):
            continue
        if event.kind == "edit":
            names.append(event.name.rpartition("/")[2])
        elif pattern.flag:
            names += [f" {flag}" for flag in pattern.flag]
        else:
            # A program's name alone is too often said in passing.
            names += [command for command in pattern.command if " " in command]
    return names


def every_breach(check: Check, timelines: Timelines) -> list[Evidence]:
    """Return all that a guard with this check would have stopped, whether or not the person had asked for it."""
    if not check.require:
        check = replace(check, per_session=False)
    return [occasion.breach for occasion in occasions(check, timelines) if occasion.breach]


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
    shown = lines[-_MAX_STEPS:] if check.require else lines[-3:]
    return Breach(breach, shorten(timeline.prompt_before(breach.at), _MAX_PROMPT), tuple(shown))


def _is_about_reading(check: Check) -> bool:
    return any(pattern.read or pattern.tool for pattern in evaluator.patterns_of(check))


def _step_line(step: Step, *, is_the_breach: bool, wants_reads: bool) -> str:
    call = step.call
    if call is None:
        return ""
    is_telling = call.action in ("shell", "edit") or call.starts_subagent or call.tool == "Skill"
    if not (is_telling or is_the_breach or wants_reads):
        return ""
    text = f"{call.tool}: {call.command}" if call.action == "shell" else call.describe()
    line = shorten(" ".join(with_relative_paths(text, step.timeline.session).split()), _MAX_STEP)
    return f"{line} (failed)" if call.outcome == "failed" else line
