"""Each session as a timeline of what the agent did, with an index that finds the steps that a pattern may fit."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from dreaming.adherence import evaluator, matching
from dreaming.adherence.events import MAY_WRITE, ToolEvent, command_events, edit_event, project_path, tool_events
from dreaming.measure.haystack import Haystack
from dreaming.records.checks import EventPattern
from dreaming.records.events import Call, Edit, Remark, Session, Turn, TurnBreak
from dreaming.text.patterns import lazy_pattern

# How an agent's error starts when a hook, or the agent's own rules, kept a call from running:
# "Hook PreToolUse:Bash denied this tool", "Tool execution blocked: …".
_NEVER_RAN = lazy_pattern(r"(?i).{0,30}pretooluse|tool execution blocked|blocked:|inputvalidationerror")
_MAY_WRITE = lazy_pattern(MAY_WRITE)


class Step:
    """A call that ran, or a moment such as the end of a turn."""

    def __init__(self, timeline: "Timeline", at: str, *, call: Call | None = None, moment: str = "") -> None:
        self.timeline = timeline
        self.at = at
        self.call = call
        self.moment = moment  # One of the evaluator's roles.
        self.is_the_persons = False  # The person ran the command or the skill.
        self.position = 0  # In its timeline.

    @cached_property
    def events(self) -> list[ToolEvent]:
        """What the call did. A command is parsed only when this is first asked for."""
        call = self.call
        if call is None:
            return []
        checkouts = self.timeline.session.folders
        if "/" in call.branch:  # A worktree that is named after such a branch is more than one folder deep.
            checkouts = (*[f"{checkout}/.worktrees/{call.branch}" for checkout in checkouts], *checkouts)
        if call.action == "shell":
            return command_events(call.command, call.folder or ".", call.branch, checkouts)
        if call.action == "edit":
            events = []
            for edit in call.edits or (Edit(call.target, added=None),):
                path = project_path(edit.path, checkouts)
                events.append(edit_event(path, edit.added, edit.removed, is_new=edit.is_new, branch=call.branch))
            return events
        return tool_events(call.tool, call.details, read_path=_read_path(call, checkouts), branch=call.branch)


def _read_path(call: Call, checkouts: tuple[str, ...]) -> str:
    if call.action in ("read", "search") and call.target:
        return project_path(call.target, checkouts)
    return ""


class Timeline:
    """One session's steps in order of time, its subagents' too."""

    def __init__(self, session: Session, number: int) -> None:
        self.session = session
        self.number = number  # Among the sessions, oldest first.
        threads = [thread for thread in session.threads if thread]
        self.start = min(thread[0].at for thread in threads)
        self.end = max(thread[-1].at for thread in threads)
        self._turns = [event for event in session.threads[0] if isinstance(event, Turn)]

        steps = [*self._break_steps(), *self._call_steps(), *self._closing_steps()]
        if session.fork_of:  # What it copied from the earlier session is not in it.
            steps.insert(0, Step(self, "", moment=evaluator.UNSEEN_WORK))
        self.steps = sorted(steps, key=lambda step: step.at)
        for position, step in enumerate(self.steps):
            step.position = position
        self.moments = [step for step in self.steps if step.moment]

    def prompt_before(self, at: str) -> str:
        """Return what the person had typed in the turn that a time falls in, and any plan that they had approved.

        A turn that was interrupted goes on in the next.
        """
        breaks = [turn_break for turn_break in self.session.breaks if turn_break.at < at]
        turns = [turn for turn in self._turns if turn.at < at]
        if not breaks:
            return turns[-1].text if turns else ""
        first = len(breaks) - 1
        while first > 0 and not (breaks[first].was_finished and breaks[first - 1].was_finished):
            first -= 1
        texts = [turn.text for turn in turns if turn.at >= breaks[first].at]
        texts += [turn_break.plan for turn_break in breaks[first:] if turn_break.plan]
        return "\n".join(texts)

    def _break_steps(self) -> list[Step]:
        steps = []
        for turn_break in self.session.breaks:
            moment = evaluator.TURN_END if turn_break.was_finished else evaluator.INTERRUPTION
            steps.append(Step(self, turn_break.at, moment=moment))
            if turn_break.command:
                step = Step(self, turn_break.at, call=_as_a_call(turn_break))
                step.is_the_persons = True
                steps.append(step)
        return steps

    def _call_steps(self) -> list[Step]:
        calls = []
        for thread in self.session.threads:
            calls += [event for event in thread if isinstance(event, Call) and event.action != "hook"]
        delegated_times = sorted(call.at for call in calls if call.delegated)
        own_times = sorted(call.at for call in calls if not call.delegated and not call.starts_subagent)

        steps = []
        for call in calls:
            if call.outcome == "stopped":
                steps.append(Step(self, call.at, moment=evaluator.INTERRUPTION))
            if not _ran(call):
                continue
            steps.append(Step(self, call.at, call=call))
            is_cut_short = call.action == "shell" and call.command.endswith("…")
            is_unseen = call.starts_subagent and not _shows_its_subagent(call, delegated_times, own_times)
            if is_cut_short or is_unseen:
                steps.append(Step(self, call.at, moment=evaluator.UNSEEN_WORK))
        return steps

    def _closing_steps(self) -> list[Step]:
        """Return the end of the last turn and of the session, unless the agent was still at work."""
        replies_and_calls = [event for event in self.session.threads[0] if not isinstance(event, Turn)]
        if not replies_and_calls or not isinstance(replies_and_calls[-1], Remark):
            return []
        return [Step(self, self.end, moment=evaluator.TURN_END), Step(self, self.end, moment=evaluator.SESSION_END)]


def _ran(call: Call) -> bool:
    """Return whether a call did anything. A command that failed did run, and an edit that failed did not."""
    if call.outcome == "failed":
        return call.action in ("shell", "other") and not _NEVER_RAN.match(call.error)
    return call.outcome == "ok"


def _shows_its_subagent(call: Call, delegated_times: Sequence[str], own_times: Sequence[str]) -> bool:
    """Return whether some subagent made a call after this one, and before the agent itself went on."""
    next_delegated = bisect_right(delegated_times, call.at)
    if next_delegated == len(delegated_times):
        return False
    next_own = bisect_right(own_times, call.at)
    return next_own == len(own_times) or delegated_times[next_delegated] <= own_times[next_own]


def _as_a_call(turn_break: TurnBreak) -> Call:
    """Return the shell command or the skill that a person ran."""
    text = turn_break.command[1:]
    if turn_break.command.startswith("!"):
        return Call(None, turn_break.at, "", "Bash", "shell", text, outcome="ok")
    return Call(None, turn_break.at, "", "Skill", "other", text, outcome="ok", details=f'{{"skill": "{text}"}}')


class Timelines:
    """The timelines of a project's sessions."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        with_events = [session for session in sessions if any(session.threads)]
        self.all = [Timeline(session, number) for number, session in enumerate(with_events)]
        self.by_session = {timeline.session.id: timeline for timeline in self.all}
        self.shell_steps: list[Step] = []
        self.other_steps: list[Step] = []
        for timeline in self.all:
            for step in timeline.steps:
                if step.call and step.call.action == "shell":
                    self.shell_steps.append(step)
                elif step.call:
                    self.other_steps.append(step)
        self._candidates_by_pattern: dict[EventPattern, list[Step]] = {}

    def steps_near(self, patterns: Iterable[EventPattern]) -> dict[Timeline, list[Step]]:
        """Return, in order and by session, the steps that may have an event which one of the patterns fits."""
        steps: set[Step] = set()
        for pattern in patterns:
            kinds = EventPattern(pattern.command, pattern.edit, pattern.read, pattern.tool, pattern.skill)
            if kinds not in self._candidates_by_pattern:
                self._candidates_by_pattern[kinds] = self._candidates(kinds)
            steps.update(self._candidates_by_pattern[kinds])
        by_timeline = defaultdict(list)
        for step in sorted(steps, key=lambda step: (step.timeline.number, step.position)):
            by_timeline[step.timeline].append(step)
        return by_timeline

    def _candidates(self, kinds: EventPattern) -> list[Step]:
        """Return the steps that may have an event of the kinds that a pattern names."""
        found = list(self._writing_steps) if kinds.edit else []
        for line, steps in self._steps_by_line.with_any(matching.needles_of(kinds)):
            if matching.may_fit_a_command_line(kinds, line):
                found += steps
        for kind in ("edit", "read", "tool", "skill"):
            if not getattr(kinds, kind):
                continue
            for name, steps in self._steps_by_name[kind].items():
                if matching.fits(kinds, ToolEvent(kind, name)):
                    found += steps
        return found

    @cached_property
    def _steps_by_line(self) -> Haystack[Step]:
        return Haystack((step.call.command, step) for step in self.shell_steps if step.call)

    @cached_property
    def _writing_steps(self) -> list[Step]:
        """The shell commands that write a file."""
        steps = []
        for step in self.shell_steps:
            may_write = step.call and _MAY_WRITE.search(step.call.command)
            if may_write and any(event.kind == "edit" for event in step.events):
                steps.append(step)
        return steps

    @cached_property
    def _steps_by_name(self) -> defaultdict[str, defaultdict[str, list[Step]]]:
        """The steps that are no shell command, by the kind and then the name of each of their events."""
        by_name: defaultdict[str, defaultdict[str, list[Step]]] = defaultdict(lambda: defaultdict(list))
        for step in self.other_steps:
            for event in step.events:
                by_name[event.kind][event.name].append(step)
        return by_name
