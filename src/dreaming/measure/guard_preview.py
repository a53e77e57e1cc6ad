"""What a guard would have stopped in past sessions."""

from collections.abc import Sequence

from dreaming.measure.occasions import every_breach
from dreaming.measure.timelines import Timeline, Timelines
from dreaming.mining.evidence import with_relative_paths
from dreaming.records.checks import Check
from dreaming.records.events import Turn
from dreaming.records.signals import Evidence
from dreaming.records.verdicts import BlockedCall


def blocked_calls(
    checks: Sequence[Check], objections: Sequence[Evidence], timelines: Timelines
) -> tuple[BlockedCall, ...]:
    """Return each call that one of the checks would have blocked, and each turn that it would have kept going."""
    objected_at = {(item.session, item.at) for item in objections if item.typed}
    blocked = set()
    for check in checks:
        for breach in every_breach(check, timelines):
            timeline = timelines.by_session[breach.session]
            call = next(
                step.call
                for step in timeline.steps
                if step.call and step.at == breach.at and step.call.id == breach.message
            )
            description = with_relative_paths(call.describe(), timeline.session)
            if check.at_end:
                description = f"The end of the {check.at_end}, after {breach.quote}"
            was_objected_to = (breach.session, _next_message_at(timeline, breach.at)) in objected_at
            is_harmless = call.outcome == "ok" and not was_objected_to
            blocked.add(BlockedCall(breach.at, breach.session, description, harmless=is_harmless))
    return tuple(sorted(blocked, key=lambda blocked_call: (blocked_call.at, blocked_call.call)))


def _next_message_at(timeline: Timeline, at: str) -> str:
    for event in timeline.session.threads[0]:
        if isinstance(event, Turn) and event.at > at:
            return event.at
    return ""
