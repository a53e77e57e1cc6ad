"""`friction`: failed calls and hooks, clustered by tool and command."""

from collections import defaultdict

from dreaming.mining import commands
from dreaming.mining.evidence import History, calls, quote, signal
from dreaming.records.signals import Evidence, Signal


def friction(history: History) -> list[Signal]:
    clusters: defaultdict[str, list[Evidence]] = defaultdict(list)
    for session in history.sessions:
        for call in calls(session):
            if call.outcome == "failed":
                command = commands.prefix(call.target) if call.action == "shell" else ""
                clusters[f"tool:{call.tool} {command}".strip()].append(
                    quote(session, call, call.error, call.describe())
                )
    found = [signal("friction", evidence, subject) for subject, evidence in clusters.items()]
    return sorted(found, key=lambda cluster: (-cluster.sessions, -len(cluster.evidence)))
