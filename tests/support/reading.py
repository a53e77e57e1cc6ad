"""What our readers make of a transcript, in forms that are easy to compare."""

from dreaming.mining.trace import condense
from dreaming.records.events import Call, Cursor, Turn
from dreaming.transcripts import discovery, registry


def read_events(path):
    trace, _, _ = registry.read(str(path), Cursor(), (), (0, 0))
    return condense(trace).events


def words_in(events):
    return [event.text for event in events if isinstance(event, Turn)]


def calls_in(events):
    """Return the action, target, outcome and error of each call."""
    return [(call.action, call.target, call.outcome, call.error) for call in events if isinstance(call, Call)]


def events_on(machine):
    """Return the events of every transcript in a machine's home, oldest first."""
    events = []
    for source in discovery.usual_sources(machine.home, machine.env, [machine.project]):
        for file in discovery.discover(source, warnings=[]):
            events.extend(read_events(file.path))
    return sorted(events, key=lambda event: event.at)
