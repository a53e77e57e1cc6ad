"""Whether a routine's skill is used: the times that a person started a skill by its name."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.mining.evidence import calls_in, quote
from dreaming.records.changes import Change
from dreaming.records.events import Call, Session
from dreaming.records.routines import Routine, RoutineUse, SkillStart
from dreaming.records.signals import Evidence, support
from dreaming.text.patterns import lazy_pattern

_SKILL_TOOLS = ("Skill", "skill", "activate_skill")  # The call's target is the skill's name.
# A skill's name in a prompt: "$ship" anywhere, as in Codex, or "/ship" at the start.
_NAME_IN_A_PROMPT = lazy_pattern(r"(?:^/|(?<!\S)\$)([a-z][a-z0-9:-]*)(?![\w/])")


def skill_starts(sessions: Sequence[Session], messages: Iterable[Evidence]) -> list[SkillStart]:
    """Return each time that a skill was started, by a call, a slash command, or its name in a typed message."""
    starts = []
    for session in sessions:
        for call in calls_in(session):
            if call.tool in _SKILL_TOOLS and call.target:
                starts.append(SkillStart(call.target, quote(session, call, f"/{call.target}")))
        starts += _slash_commands(session)
    for message in messages:
        if "$" in message.quote or message.quote.startswith("/"):
            for name in _NAME_IN_A_PROMPT.findall(message.quote):
                starts.append(SkillStart(name, replace(message, quote=name, context="")))
    return starts


def _slash_commands(session: Session) -> list[SkillStart]:
    """Return the skills that a person started with a slash command. The agent's own commands are not skills."""
    starts = []
    for turn_break in session.breaks:
        name = turn_break.command.removeprefix("/")
        if turn_break.command.startswith("/") and name not in CLAUDE.built_in_commands.split():
            call = Call(turn_break.message, turn_break.at, "", "Skill", "other", name)
            starts.append(SkillStart(name, quote(session, call, turn_break.command)))
    return starts


def with_commands(messages: Iterable[Evidence], starts: Sequence[SkillStart]) -> list[Evidence]:
    """Return the messages as they were typed. A reader gives only the arguments of a slash command."""
    name_by_message = {start.evidence.message: start.name for start in starts if not start.evidence.typed}
    typed = []
    for message in messages:
        if message.message and message.message in name_by_message:
            typed.append(replace(message, quote=f"/{name_by_message[message.message]} {message.quote}"))
        else:
            typed.append(message)
    return typed


def use_of(change: Change, routine: Routine | None, starts: Sequence[SkillStart]) -> RoutineUse:
    """Return what has happened since a change wrote a routine's skill. `routine` is as this run found it."""
    assert change.skill
    since = change.decided_at
    used = [start.evidence for start in starts if start.name == change.skill.name and start.evidence.at > since]
    used_marks = {item.mark for item in used}
    typings = routine.evidence if routine else ()
    typed = tuple(item for item in typings if item.at > since and item.mark not in used_marks)
    return RoutineUse(change.id, change.skill.name, change.skill.command, since, support(used), support(typed), typed)
