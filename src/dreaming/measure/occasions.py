"""Running a check over past sessions: each time that its rule applied, and whether it was kept."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreaming.adherence import evaluator, matching, wording
from dreaming.adherence.events import ToolEvent
from dreaming.measure.timelines import Step, Timeline, Timelines
from dreaming.mining.evidence import quote, with_relative_paths
from dreaming.records.adherence import Occasion
from dreaming.records.checks import Check
from dreaming.records.signals import Evidence
from dreaming.text.redaction import shorten
from dreaming.text.sentences import sentences
from dreaming.text.vocabulary import has

_MAX_QUOTE = 200  # Characters.
_SHORTEST_NAME = 6  # Characters of a banned text. A shorter one may be in a prompt by chance.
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
    tried_in_vain: set[str] = set()  # The programs whose command failed although it kept the rule.
    for step in steps:
        if step.moment:
            result = judge.take(step.moment)
            if result and last_trigger:
                # The end of a turn is no message of its own, so its breach points at the trigger.
                yield _judged(check, *last_trigger, result, trigger=None)
        judged_alone = []
        for event in step.events:
            for role in _roles(check, step, event):
                result = _allowing_a_fallback(check, judge.take(role), step, event, tried_in_vain)
                if result:
                    trigger = last_trigger[1] if last_trigger else None
                    judged_alone.append(_judged(check, step, event, result, trigger))
                if role == evaluator.TRIGGER:
                    last_trigger = (step, event)
        if judged_alone and step.call and step.call.action == "shell":  # A command line counts once.
            judged_alone = [min(judged_alone, key=lambda occasion: _GRAVEST_FIRST.index(occasion.result))]
        yield from judged_alone


def _allowing_a_fallback(check: Check, result: str, step: Step, event: ToolEvent, tried_in_vain: set[str]) -> str:
    """Return an event's result. Once a command has failed in the rule's form, another form may be the only way."""
    if not check.must or event.kind != "command":
        return result
    if result == evaluator.KEPT and step.call and step.call.outcome == "failed":
        tried_in_vain.add(event.name)
    elif result == evaluator.KEPT:
        tried_in_vain.discard(event.name)
    elif result == evaluator.BROKEN and event.name in tried_in_vain:
        return evaluator.UNKNOWN
    return result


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
    asked = [f"(?i){regex}" for regex in check.asked]
    if not any(name in prompt for name in names) and not matching.is_found(asked, prompt):
        return False
    for sentence in sentences(prompt):
        if matching.is_found(asked, sentence):
            if check.require or check.must or not has("refusal", sentence):
                return True
        elif any(name in sentence for name in names) and not has("refusal", sentence):
            return True
    return False


def _banned_names(check: Check, event: ToolEvent) -> list[str]:
    """Return the exact words by which a prompt would name the banned command, flag, file or text of an event."""
    names = []
    for pattern in check.must_not:
        if pattern.line or pattern.branch or not matching.fits(pattern, event):
            continue
        if pattern.text:
            names += [
                text for text in matching.matches_in(pattern.text, event.text or "") if len(text) >= _SHORTEST_NAME
            ]
        elif event.kind == "edit":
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
