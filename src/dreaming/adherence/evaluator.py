"""Whether a check was kept. `measure`, the ladder, the hooks and the preview of a guard all get their answers here.

Judging has two steps. `roles_of` says what an event means to a check, and needs no history. A `Judge` takes a session's
roles in order, and gives a result wherever the rule applied. So a hook needs to remember only the roles.
"""

from dreaming.adherence.events import ToolEvent
from dreaming.adherence.matching import any_fits, any_is_done

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Sequence

    from dreaming.records.checks import Check, EventPattern

# The results. In the first form of check, each is also the role of the event that it is about.
KEPT = "kept"
BROKEN = "broken"
UNKNOWN = "unknown"

# The roles of events in the second form.
GATE = "gate"
TRIGGER = "trigger"
REQUIRED = "required"

# The roles of moments that are no event.
UNSEEN_WORK = "unseen work"  # A subagent, or a command that was cut short, may have done what is required.
TURN_END = "turn end"
INTERRUPTION = "interruption"
SESSION_END = "session end"


def patterns_of(check: "Check") -> "list[EventPattern]":
    """Return the patterns that an event must fit one of, if it is to mean anything to the check."""
    return [*(check.subject or check.must_not), *check.at, *check.trigger, *check.require]


def roles_of(check: "Check", event: ToolEvent) -> list[str]:
    """Return what an event means to a check. For most events that is nothing."""
    if not check.require:
        result = _judge_alone(check, event)
        return [result] if result else []

    roles = []
    if any_fits(check.at, event) and not event.is_elsewhere and not any_fits(check.unless, event):
        roles.append(GATE)
    if any_fits(check.trigger, event) and not any_fits(check.unless, event):
        roles.append(TRIGGER)
    if any_is_done(check.require, event):
        roles.append(REQUIRED)
    return roles


def _judge_alone(check: "Check", event: ToolEvent) -> str:
    """Return the result of a check in the first form for one event, or "" if the check is not about that event."""
    if not any_fits(check.subject or check.must_not, event) or any_fits(check.unless, event):
        return ""
    if _lacks_a_fact_for([*check.must, *check.must_not, *check.unless], event):
        return UNKNOWN
    if any_fits(check.must_not, event):
        return BROKEN
    if not check.must or any_fits(check.must, event):
        return KEPT
    # Of a tool's arguments, only the longest value is cut.
    was_cut_short = event.kind != "tool" and (event.text or "").endswith("…")
    if was_cut_short and any(pattern.text for pattern in check.must):
        return UNKNOWN
    return BROKEN


def _lacks_a_fact_for(patterns: "Sequence[EventPattern]", event: ToolEvent) -> bool:
    for pattern in patterns:
        if (pattern.text and event.text is None) or (pattern.branch and not event.branch):
            return True
    return False


class Judge:
    """Follows one check through one session."""

    def __init__(self, check: "Check") -> None:
        self._check = check
        self._is_settled = False  # A check that counts once in a session has been judged.
        self._reset()

    def _reset(self) -> None:
        self._is_triggered = not self._check.trigger
        self._is_met = False
        self._may_be_met = False

    def take(self, role: str) -> str:
        """Take the next role. Return KEPT, BROKEN or UNKNOWN if the rule applies at this point, and otherwise ""."""
        if role in (KEPT, BROKEN, UNKNOWN):
            return role
        if role == TRIGGER:
            self._is_triggered = True
            if not self._check.any_order:
                self._is_met = False
                self._may_be_met = False
        elif role == REQUIRED:
            self._is_met = True
        elif role == UNSEEN_WORK:
            self._may_be_met = True
        elif self._is_the_gate(role):
            return self._pass_the_gate()
        elif role == INTERRUPTION and self._check.at_end == "turn":
            self._reset()  # The agent had no chance to finish.
        return ""

    def _is_the_gate(self, role: str) -> bool:
        if self._check.at_end == "turn":
            return role == TURN_END
        if self._check.at_end == "session":
            return role == SESSION_END
        return role == GATE

    def _pass_the_gate(self) -> str:
        if self._is_settled:
            return ""
        if not self._is_triggered:
            if not self._check.per_session:
                self._reset()
            return ""
        result = BROKEN
        if self._is_met:
            result = KEPT
        elif self._may_be_met:
            result = UNKNOWN
        self._is_settled = self._check.per_session
        self._reset()
        return result
