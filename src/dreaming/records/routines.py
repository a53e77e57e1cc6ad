"""Routines: prompts of several steps that a person types in session after session."""

from msgspec import Struct

from dreaming.records.signals import Evidence

MIN_SESSIONS = 3  # In which a prompt must be typed to count as a routine.
ARGUMENTS = "$ARGUMENTS"  # In a skill's text, this stands for what the person types after the skill's name.


class Routine(Struct, frozen=True, kw_only=True):
    """A routine, worded as a skill."""

    name: str  # Such as "publish-release". Planning picks another if this name is taken.
    description: str
    text: str  # Empty if the prompt is too long for the ledger to have kept it whole.
    evidence: tuple[Evidence, ...]  # Each time that the prompt was typed, oldest first.
    argument_hint: str = ""  # Such as "[version]".
    author: str = ""  # The model that worded it, if a model did.
    known: str = ""  # The name of an existing skill or command that does the same.


class SkillStart(Struct, frozen=True):
    """One time that a skill or a command was started by its name."""

    name: str
    evidence: Evidence


class Routines(Struct, frozen=True):
    """What one project's history shows of routines."""

    found: tuple[Routine, ...] = ()
    starts: tuple[SkillStart, ...] = ()


class SkillFiles(Struct, frozen=True):
    """Where a change writes a routine. The change's `text` is the skill's text, and its `summary` the description."""

    name: str
    folders: tuple[str, ...]  # Such as ".claude/skills", from the project's root.
    command: str  # What the person types to start it, such as "/publish-release".
    argument_hint: str = ""


class RoutineUse(Struct, frozen=True):
    """What has become of a routine since its skill was written."""

    change: str  # The id of the change that wrote the skill.
    name: str
    command: str
    since: str
    used: int  # Sessions that started the skill.
    typed: int  # Sessions in which the prompt was typed out all the same.
    evidence: tuple[Evidence, ...]  # Of the latter.
