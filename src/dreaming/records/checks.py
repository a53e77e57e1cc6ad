"""A check: how code can tell, from the agent's tool calls, whether a rule was kept."""

from typing import Literal

from msgspec import Struct


class EventPattern(Struct, frozen=True):
    """Which events are meant. Each field that is set must fit, and any one of a field's values is enough.

    The first five fields name kinds of event. If several of them are set, an event of any of those kinds will do.
    """

    command: tuple[str, ...] = ()  # Its words, such as "git push --force". A word may be a glob.
    edit: tuple[str, ...] = ()  # A glob of the file's path.
    read: tuple[str, ...] = ()  # Likewise.
    tool: tuple[str, ...] = ()  # Its name, with or without its MCP server's.
    skill: tuple[str, ...] = ()  # Its name, with or without its plugin's.

    flag: tuple[str, ...] = ()  # Of a command.
    text: tuple[str, ...] = ()  # RE2, on what an edit adds, a command as it was typed, or a tool's arguments.
    line: tuple[str, ...] = ()  # RE2, on a whole command line without the messages that it carries.
    folder: tuple[str, ...] = ()  # A glob of the folder in which a command runs.
    branch: tuple[str, ...] = ()  # A glob of the branch that is checked out.
    new: bool | None = None  # Whether an edit creates its file.
    cosmetic: bool | None = None  # Whether an edit changes only the comments or the layout of code.


Patterns = tuple[EventPattern, ...]  # Any one of them is enough.


class Check(Struct, frozen=True):
    """A check in one of two forms. Hooks read the same fields from JSON, so it has no methods."""

    rule: str  # The rule's words.

    # The first form: each such event must, or must not, match. With no subject, it is a ban.
    subject: Patterns = ()  # Written `each`.
    must: Patterns = ()
    must_not: Patterns = ()

    # The second form: at a gate, if the trigger has happened, an event is required after the last trigger.
    at: Patterns = ()
    at_end: Literal["", "turn", "session"] = ""  # The gate, if it is no event.
    trigger: Patterns = ()  # Written `if`.
    require: Patterns = ()
    any_order: bool = (
        False  # The required event may also come before the trigger, as long as it is since the last gate.
    )

    unless: Patterns = ()  # Events that are exempt: neither judged, nor a gate, nor a trigger.
    per_session: bool = False  # A session counts once, and a gate is judged only the first time.
    asked: tuple[str, ...] = ()  # RE2, on a prompt in which the person asks for the very thing that the rule forbids.
    is_from_project_file: bool = False  # It may have come with a clone.


class WrittenRule(Struct, frozen=True):
    """One directive that a model found in a memory."""

    rule: str  # In the model's short words.
    quote: str  # The words of the memory that give it.
    check: Check | None  # None if it cannot be checked.
    is_confirmed: bool = False  # The model has seen breaches that the check finds, and agreed with them.
    faulty_check: tuple[str, str] | None = None  # TOML that could not be read, and why. The model may correct it.
    revisions: int = 0  # How often the model has corrected the check.


class MemoryReading(Struct, frozen=True):
    """The directives in one memory. It is kept while the memory has the words of this digest."""

    at: str
    project: str  # Its key.
    digest: str
    author: str
    rules: tuple[WrittenRule, ...]  # A description has none.


# What a model, or an agent, answers. Nothing in it has been checked yet.


class SuggestedRule(Struct, frozen=True):
    """One directive of a memory, as a model words it."""

    entry: str  # The digest by which the request named the memory.
    rule: str
    quote: str = ""
    check: str = ""  # As TOML. Empty if the rule cannot be checked.


class Confirmation(Struct, frozen=True):
    """What a model makes of the breaches that a check found."""

    id: str
    verdict: str  # "right", "corrected" or "cannot be checked".
    check: str = ""  # The corrected check, as TOML.


class CheckAnswer(Struct, frozen=True):
    """The answer to a request for checks, or for their confirmation."""

    rules: tuple[SuggestedRule, ...] = ()
    descriptions: tuple[str, ...] = ()  # The memories that give no directive.
    confirmations: tuple[Confirmation, ...] = ()
