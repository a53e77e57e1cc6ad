"""A hook's side of checks: whether a guard stops a call or the end of a turn, and what it remembers of the session.

A hook is a new process each time. So a session's log keeps the roles that its events had for each check, and a `Judge`
goes through them again. The log holds no command and no path.
"""

import json

from dreaming.adherence import evaluator, matching
from dreaming.hosts.hook_calls import ToolCall

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from dreaming.records.checks import Check

    Json = dict[str, Any]

_BLOCKED = "blocked"  # In the log, beside the evaluator's roles.
# A guard gives way after so many blocks in a row, so that an agent that cannot do what is required is not trapped.
_MOST_BLOCKS_OF_A_CALL = 3
_MOST_BLOCKS_OF_A_TURN_END = 1


class Fields:
    """A check or a pattern, without the library that its record needs. A field that is not given is empty."""

    def __init__(self, fields: "Json") -> None:
        self.new = None
        self.cosmetic = None
        self.__dict__.update(fields)

    def __getattr__(self, name: str) -> tuple[()]:
        return ()


class Outcome:
    """What the guards make of one event of the agent's."""

    def __init__(self) -> None:
        self.blocking: list[tuple[Json, Check]] = []  # Each guard's entry in the index, and its check.
        self.giving_way: list[Check] = []
        self.log: list[tuple[str, str]] = []  # To add to the session's log: a guard's id, and a role.


def is_near(patterns: "Sequence[Any]", call: ToolCall) -> bool:
    """Return False if it is sure, without parsing a command, that none of the patterns fits the call."""
    return not call.is_shell or any(matching.may_fit_a_command_line(pattern, call.command) for pattern in patterns)


def fits(fields: "Json", call: ToolCall) -> bool:
    """Return whether the pattern with these fields fits any event of the call."""
    pattern: Any = Fields(fields)
    return is_near([pattern], call) and any(matching.fits(pattern, event) for event in call.events())


def judge_call(guards: "Sequence[Json]", call: ToolCall, log: str) -> Outcome:
    """Return what the guards make of a call that is about to run. `log` is the text of the session's log."""
    roles_by_guard = []
    for guard in guards:
        check = _check_of(guard)
        roles = []
        if is_near(evaluator.patterns_of(check), call):
            for event in call.events():
                roles += evaluator.roles_of(check, event)
        roles_by_guard.append((guard, check, roles))
    return _judge(roles_by_guard, log)


def judge_moment(guards: "Sequence[Json]", moment: str, log: str) -> Outcome:
    """Return what the guards on the end of a turn make of that end, or of an interruption."""
    roles_by_guard = []
    for guard in guards:
        check = _check_of(guard)
        if check.at_end:
            roles_by_guard.append((guard, check, [moment]))
    return _judge(roles_by_guard, log)


def _check_of(guard: "Json") -> "Check":
    check: Check = json.loads(guard["check"], object_hook=Fields)
    return check


def _judge(roles_by_guard: "Sequence[tuple[Json, Check, list[str]]]", log: str) -> Outcome:
    outcome = Outcome()
    for guard, check, roles in roles_by_guard:
        if not roles:
            continue
        judge, block_count = _replay(check, guard["id"], log)
        results = [judge.take(role) for role in roles]
        if evaluator.BROKEN in results and _may_block(check, block_count):
            outcome.blocking.append((guard, check))
        elif evaluator.BROKEN in results:
            outcome.giving_way.append(check)
        if check.require:
            outcome.log += [(guard["id"], role) for role in roles]
    if outcome.blocking:  # The call will not run, so nothing in it has happened.
        outcome.giving_way = []
        outcome.log = [(guard["id"], _BLOCKED) for guard, check in outcome.blocking if check.require]
    return outcome


def _may_block(check: "Check", block_count: int) -> bool:
    if not check.require:
        return True  # The agent can always do something else.
    return block_count < (_MOST_BLOCKS_OF_A_TURN_END if check.at_end else _MOST_BLOCKS_OF_A_CALL)


def _replay(check: "Check", guard_id: str, log: str) -> tuple[evaluator.Judge, int]:
    """Return a judge that has seen the session so far, and how often in a row the guard has blocked."""
    judge = evaluator.Judge(check)
    block_count = 0
    for line in log.splitlines():
        logged_id, _, role = line.partition(" ")
        if logged_id != guard_id:
            continue
        if role == _BLOCKED:
            block_count += 1
        elif role in (evaluator.GATE, evaluator.TURN_END, evaluator.INTERRUPTION):
            block_count = 0
        judge.take(role)
    return judge, block_count
