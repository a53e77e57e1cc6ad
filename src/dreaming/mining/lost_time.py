"""How long failed calls held the agent up."""

from collections.abc import Sequence
from datetime import datetime

from dreaming.records.events import Call, Event, Session, Turn

_MOST_SECONDS = 300  # For one failure. After a longer gap, the agent was waiting or had moved on.
_MOST_EVENTS = 8  # In which the agent may get the tool to work.


def seconds_by_failure(sessions: Sequence[Session]) -> dict[tuple[str, str], float]:
    """Return the seconds that each failed call cost, by its session's id and its time.

    That is up to the same tool's next result, if the tool soon works or fails again, and else up to the next event.
    """
    seconds = {}
    for session in sessions:
        for thread in session.threads:
            for index, event in enumerate(thread):
                if isinstance(event, Call) and event.outcome == "failed":
                    end = _end_of_detour(event, thread[index + 1 : index + 1 + _MOST_EVENTS])
                    seconds[session.id, event.at] = _seconds_between(event.at, end)
    return seconds


def _end_of_detour(failed: Call, afterwards: Sequence[Event]) -> str:
    by_the_agent = []
    for event in afterwards:
        if isinstance(event, Turn):
            break  # The time until a person answers is not the failure's.
        if isinstance(event, Call) and event.tool == failed.tool:
            return event.at
        by_the_agent.append(event)
    return by_the_agent[0].at if by_the_agent else failed.at


def _seconds_between(start: str, end: str) -> float:
    try:
        seconds = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
    except ValueError:  # The transcript has no times.
        return 0
    return min(max(0, seconds), _MOST_SECONDS)
