"""Finding a session and a message by the start of their ids, and reading the conversation there."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import changes, transcripts
from dreaming.ledger.transcripts import TranscriptHead
from dreaming.mining.conversation import Step, id_of, role_of, steps_of, text_of, turns_around
from dreaming.mining.trace import MAX_CONTEXT
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest.catch_up import catch_up
from dreaming.pipeline.ingest.sources import list_files
from dreaming.records.conversations import SHORTEST_SESSION_ID, Conversation
from dreaming.records.events import Cursor, Trace
from dreaming.text.display import listing
from dreaming.text.redaction import excerpt
from dreaming.transcripts import projects, registry

_AROUND = 3  # Messages and replies on each side of the one that was asked for.
_MAX_LISTED = 5

_Files = dict[str, TranscriptHead]  # Those of one session, by their paths.


class Wanted(Struct, frozen=True):
    """What is known of the message that is looked for. Any of it may be empty."""

    message: str  # Its id, the start of that, or its time.
    at: str
    quote: str  # It decides between steps that have the same id or time.

    @property
    def name(self) -> str:
        """What to call the message, or "" if the whole session is wanted."""
        return self.message or self.at


class _Place(Struct, frozen=True):
    """A step in one of a session's files."""

    trace: Trace
    folders: tuple[str, ...]  # The checkouts that its paths may be under.
    is_from_ledger: bool
    position: int | None  # None is the session as a whole.


def read_conversation(env: Env, name: str, wanted: Wanted, around: int | None) -> Conversation:
    """Return the conversation around a message. `name` is the start of a session's id, or is SESSION:MESSAGE."""
    sessions = _sessions_in_reach(env)
    if name not in sessions:  # Only the whole id of a known session cannot mean one that has yet to be read.
        catch_up(env, list_files(env), meanwhile=None)
        sessions = _sessions_in_reach(env)
    if not wanted.message:
        name, message = _split(name, sessions)
        wanted = replace(wanted, message=message)
    candidates = _starting_with(name, sessions)
    if not candidates:
        raise DreamingError(
            f'No session of this project has the id "{name}". "dreaming sessions" lists them, '
            "and --all-projects looks in every project."
        )
    if len(candidates) > 1 and not wanted.name:
        raise _several_sessions(name, candidates)

    place_by_session = {}
    for session in candidates:
        place = _find_place(env, sessions[session], wanted)
        if place:
            place_by_session[session] = place
    if len(place_by_session) > 1:
        raise _several_sessions(name, list(place_by_session))
    if not place_by_session:
        raise DreamingError(
            f'Session {name} has no message "{wanted.name}". "dreaming sessions --show {name}" shows all of it.'
        )
    session, place = place_by_session.popitem()
    return _conversation_at(env, session, place, around)


def names_a_session(env: Env, name: str) -> bool:
    """Return whether a name is enough of the id of a session in the ledger, with or without a message."""
    sessions = _sessions_in_reach(env)
    session, _ = _split(name, sessions)
    return len(session) >= SHORTEST_SESSION_ID and bool(_starting_with(session, sessions))


def _conversation_at(env: Env, session: str, place: _Place, around: int | None) -> Conversation:
    trace = place.trace
    steps = steps_of(trace, with_echoes=True)
    focus = None if place.position is None else steps[place.position]
    # An echo is shown only if it is the very message that was asked for.
    single_steps = steps_of(trace, with_echoes=False)
    position = place.position
    if focus is None or focus in single_steps:
        steps = single_steps
        position = None if focus is None else steps.index(focus)
    if around is None and focus is not None:
        around = _AROUND
    turns, later = turns_around(steps, position, around, place.folders)
    return Conversation(
        turns=tuple(turns),
        session=session,
        agent=trace.agent,
        title=excerpt(trace.title, MAX_CONTEXT),
        source="ledger" if place.is_from_ledger else "transcript",
        later=later,
        warnings=tuple(env.diagnostics.warnings),
    )


def _sessions_in_reach(env: Env) -> dict[str, _Files]:
    """Return the project's sessions, and those of other projects that one of its changes quotes."""
    quoted: set[str] = set()
    for change in changes.all_changes(env.db, env.project):
        if change.projects:
            quoted.update(item.session for item in change.evidence)
    sessions: defaultdict[str, _Files] = defaultdict(dict)
    for path, head in transcripts.heads(env.db).items():
        session = head.outline.session
        is_here = env.project is None or env.project.key == head.project.key or env.project.root == head.project.root
        if session and (is_here or session in quoted):
            sessions[session][path] = head
    return dict(sessions)


def _split(name: str, sessions: Mapping[str, _Files]) -> tuple[str, str]:
    """Return the two parts of SESSION:MESSAGE. Either may have colons of its own."""
    session = name
    while ":" in session and not _starting_with(session, sessions):
        session, _, _ = session.rpartition(":")
    return session, name[len(session) + 1 :]


def _starting_with(name: str, sessions: Mapping[str, _Files]) -> list[str]:
    if name in sessions:
        return [name]
    return sorted(session for session in sessions if name and session.startswith(name))


def _several_sessions(name: str, sessions: Sequence[str]) -> DreamingError:
    return DreamingError(
        f'Several sessions start with "{name}", such as {listing(sessions[:_MAX_LISTED])}. Give more of the id.'
    )


def _find_place(env: Env, files: _Files, wanted: Wanted) -> _Place | None:
    """Return where a session has the message: in its transcript, or else in what the ledger kept of that."""
    # The conversation's own file has the shortest path. The others are its subagents'.
    for path in sorted(files, key=len):
        head = files[path]
        folders = projects.checkouts_for(head.origin.cwd or head.project.root, head.project, env.home)
        for is_from_ledger in (False, True):
            trace = transcripts.trace_of(env.db, path) if is_from_ledger else _from_transcript(env, path, head)
            steps = steps_of(trace, with_echoes=True)
            position = _position_of(steps, wanted)
            if position is not None or (steps and not wanted.name):
                return _Place(trace, folders, is_from_ledger, position)
    return None


def _from_transcript(env: Env, path: str, head: TranscriptHead) -> Trace:
    """Return a file's events, which are not redacted yet. There are none if it is gone, or is another session's now."""
    try:
        trace, _, _ = registry.read(path, Cursor(), (), (-1, -1))
    except FileNotFoundError:
        return Trace()
    except OSError as error:
        env.diagnostics.warn(f"Could not read {path}: {error.strerror or error}. The ledger's copy is shown.")
        return Trace()
    if trace.session not in ("", head.outline.session):
        return Trace()
    return trace


def _position_of(steps: Sequence[Step], wanted: Wanted) -> int | None:
    """Return the position of the step with this id or start of an id, or else with this time."""
    message = wanted.message
    positions = []
    if message:
        positions = [position for position, step in enumerate(steps) if id_of(step) == message]
    if message and not positions:
        positions = [position for position, step in enumerate(steps) if id_of(step).startswith(message)]
        ids = sorted({id_of(steps[position]) for position in positions})
        if len(ids) > 1:
            raise DreamingError(
                f'Several messages start with "{message}", such as {listing(ids[:_MAX_LISTED])}. Give more of the id.'
            )
    time = wanted.at or message
    if time and not positions:
        positions = [position for position, step in enumerate(steps) if step.at == time]

    quoted_words = set(wanted.quote.split())

    def fit(position: int) -> tuple[bool, int, bool, bool]:
        # One record can hold several steps, such as a call and the words with which a person turned it down.
        step = steps[position]
        shared_words = len(quoted_words.intersection(text_of(step).split()))
        return step.at == wanted.at, shared_words, role_of(step) == "user", role_of(step) == "tool"

    return max(positions, key=fit, default=None)
