"""From the traces of files to sessions in which everything happened once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from dreaming.records.calls import SIGNATURE
from dreaming.records.events import Call, Event, Outline, Session, Trace, Turn
from dreaming.text.terms import overlap

SessionFile = tuple[Trace, tuple[str, ...]]  # A file, and the checkouts that it ran in.

_REPLAY = 8  # How many turns later a queued message may come again as a prompt.


def _identity(event: Event, session: str) -> tuple[str, ...]:
    if isinstance(event, Turn):
        return (event.id or event.at, event.text)
    if isinstance(event, Call):
        # A subagent's call is in its own file and, perhaps under another id, in the parent's.
        return (session, event.ref) if event.delegated else (event.id or session + event.at, event.ref)
    return (event.id or session + event.at, "")


def _said_again(turn: Turn, later: Sequence[Turn]) -> bool:
    """Whether a later turn is this one again: delivered from the queue, or edited and resent."""
    if turn.via == "queue" and any(
        turn.text in other.text for other in later if turn.id is None or other.via != "queue"
    ):
        return True
    if not later or turn.via in ("rejection", "answer") or len(turn.text) < 20:
        return False
    first, second = turn.text.lower(), later[0].text.lower()
    return second.startswith(first) or overlap(frozenset(first.split()), frozenset(second.split())) >= 0.8


def _once(events: Sequence[Event]) -> Iterator[Event]:
    turns = [event for event in events if isinstance(event, Turn)]
    echoes = {id(turn) for index, turn in enumerate(turns, 1) if _said_again(turn, turns[index : index + _REPLAY])}
    echoes |= {id(turn) for turn in turns if _is_ours(turn)}
    return (event for event in events if id(event) not in echoes)


def _is_ours(event: Event) -> bool:
    return isinstance(event, Turn) and SIGNATURE in event.text


def outline(trace: Trace) -> Outline:
    """An agent that we asked may have kept a transcript after all, or someone piped a bundle into one."""
    first = next((event for event in trace.events if isinstance(event, Turn)), None)
    last = trace.events[-1].at if trace.events else None
    return Outline(trace.session, trace.agent, trace.version, trace.counts, last, bool(first and _is_ours(first)))


def assemble(traces: Iterable[SessionFile], since: str = "") -> list[Session]:
    """Sessions, oldest first."""
    files: defaultdict[str, list[SessionFile]] = defaultdict(list)
    for trace, folders in traces:
        if trace.events:
            files[trace.session].append((trace, folders))

    def span(name: str) -> tuple[str, str, str]:
        times = [(trace.events[0].at, trace.events[-1].at) for trace, _ in files[name]]
        return (*min(times), name)

    owners: dict[tuple[str, ...], str] = {}
    family: dict[str, str] = {}
    sessions = []
    for name in sorted(files, key=span):
        parts = sorted(files[name], key=lambda part: not any(isinstance(event, Turn) for event in part[0].events))
        threads = []
        family[name] = name
        for trace, _ in parts:
            fresh = []
            for event in _once(trace.events):
                if (identity := _identity(event, name)) not in owners:
                    owners[identity] = name
                    fresh.append(event)
                elif event.id and family[name] == name:
                    family[name] = family[owners[identity]]
            threads.append(tuple(event for event in fresh if event.at >= since))
        if any(trace.events[-1].at >= since for trace, _ in parts):
            usage = {reply: used for trace, _ in parts for reply, used in trace.usage.items()}
            links = tuple(link for trace, _ in parts for link in trace.pull_requests)
            folders = tuple(dict.fromkeys(folder for _, found in parts for folder in found))
            fork_of = None if family[name] == name else family[name]
            main = parts[0][0]
            sessions.append(
                Session(
                    name,
                    fork_of,
                    tuple(threads),
                    folders,
                    usage,
                    links,
                    main.title,
                    main.branch,
                    main.domain,
                    main.agent,
                )
            )
    return sessions
