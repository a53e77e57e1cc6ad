"""The files that devground's routine reads in a vault's `.dream/`: the gathered sessions, and the proposal."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.claude_folders import folder_name
from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.ledger import changes, journal
from dreaming.pipeline import proposal_file, read
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load_vault
from dreaming.planning.drafting import render
from dreaming.records.changes import Change
from dreaming.records.contents import StoreContents
from dreaming.records.events import Call, Event, Remark, Session, Turn
from dreaming.records.memories import Memory
from dreaming.records.times import later
from dreaming.settings import Options
from dreaming.text.display import escape_controls, fenced
from dreaming.text.redaction import redact, shorten

# In characters, as devground's own script cuts them.
_LONGEST_TURN = 600
_LONGEST_ERROR = 180
_LONGEST_REPLY = 400
_LONGEST_DESCRIPTION = 140
_MOST_ERRORS = 8
_HEADING = "# DREAMING BUNDLE"


class Window(Struct, frozen=True):
    """Which sessions are gathered, and how much of each."""

    days: int = 14  # When there has been no dream.
    force_days: bool = False
    max_sessions: int = 40
    per_session_chars: int = 4000


class Gathered(Struct, frozen=True, rename="camel"):
    """What `gather` wrote, under the names that devground's routine expects."""

    project: str
    memory_dir: str
    window_since: str
    memories: int
    sessions_in_window: int
    bundle: str
    bundle_chars: int
    warnings: tuple[str, ...]


def gather(options: Options, window: Window, out: str | None) -> Gathered:
    """Write the vault's notes and the recent sessions to one Markdown file, and return what is in it."""
    with open_env(options, writing=True) as env:
        vault, contents = load_vault(env)
        since = _window_start(env, window, contents)
        sessions = _recent_sessions(replace(env, since=since))[: window.max_sessions]
        path = Path(out).absolute() if out else vault.path / ".dream/bundle-latest.md"
        existing = Draft().read(path)
        if existing and not existing.startswith(_HEADING.encode()):
            raise DreamingError(
                f"{path} holds something other than a bundle. Nothing was written. Give --out another file."
            )
        notes = [memory for memory in contents.memories if memory.kind == "note"]
        summary = Gathered(
            project=folder_name(env.project.root if env.project else ""),
            memory_dir=str(vault.path),
            window_since=since,
            memories=len(notes),
            sessions_in_window=len(sessions),
            bundle=str(path),
            bundle_chars=0,
            warnings=tuple(env.diagnostics.warnings),
        )
        lines = _opening_lines(summary, notes, index=contents.texts.get(str(vault.main_path), ""), now=env.now)
        for session in sessions:
            lines += _session_lines(session, window.per_session_chars)
        text = "\n".join(lines)
        _write(env, path, text.encode(errors="replace"))
        return replace(summary, bundle_chars=len(text))


def save_proposal(options: Options) -> Path | None:
    """Write the open changes as numbered rows. Return the file, or None if no change is open."""
    with open_env(options, writing=True) as env:
        vault, _ = load_vault(env)
        open_changes = [proposal.change for proposal in changes.open_proposals(env.db, env.project)]
        if not open_changes:
            return None
        day = env.now[:10]
        final_texts = [_final_text(change) for change in open_changes]
        content = proposal_file.render(open_changes, final_texts, day).encode(errors="replace")
        path = proposal_file.path_for(vault.path, day, content)
        _write(env, path, content)
        return path


def _window_start(env: Env, window: Window, contents: StoreContents) -> str:
    by_days = later(env.now, days=-window.days)
    if window.force_days:
        return by_days
    if env.since and env.options.since != "last":  # Here "last" is the vault's last dream, and no other store's.
        return env.since
    return contents.dreamed or by_days


def _recent_sessions(env: Env) -> list[Session]:
    """Return the sessions in which a person said something or a call failed, the latest first."""
    sessions = []
    for history in read.gather(env, needed=False):
        for session in history.sessions:
            if any(_is_telling(event) for event in session.threads[0]):
                sessions.append(session)
    return sorted(sessions, key=lambda session: session.threads[0][-1].at, reverse=True)


def _is_telling(event: Event) -> bool:
    return isinstance(event, Turn) or (isinstance(event, Call) and bool(event.error))


def _opening_lines(summary: Gathered, notes: Sequence[Memory], index: str, now: str) -> list[str]:
    return [
        f"{_HEADING} — {summary.project}",
        "",
        f"generated: {now}",
        f"memory_dir: {summary.memory_dir}",
        f"window_since: {summary.window_since}",
        f"memories: {summary.memories}   sessions_in_window: {summary.sessions_in_window}",
        "",
        "## MEMORY STORE (current)",
        "",
        "| file | type | created | updated | chars | description |",
        "|---|---|---|---|---|---|",
        *map(_note_row, notes),
        "",
        "### MEMORY.md index (verbatim)",
        "",
        fenced(redact(index).rstrip("\n")),
        "",
        "## RECENT SESSIONS (distilled)",
        "",
    ]


def _note_row(note: Memory) -> str:
    updated = note.written if note.written not in ("", note.created) else "—"
    cells = (note.id, note.type or "?", note.created or "?", updated, str(len(note.text)), note.summary or "?")
    shown = [_one_line(cell, _LONGEST_DESCRIPTION).replace("|", "/") for cell in cells]
    return f"| {' | '.join(shown)} |"


def _session_lines(session: Session, room: int) -> list[str]:
    events = session.threads[0]
    turns = []
    errors = []
    replies = []
    for event in events:
        if isinstance(event, Turn):
            turns.append(f"- ({event.at[:16]}) {_one_line(event.text, _LONGEST_TURN)}")
        elif isinstance(event, Call) and event.error:
            errors.append(f"- {_one_line(event.error, _LONGEST_ERROR)}")
        elif isinstance(event, Remark):
            replies.append(f"> {_one_line(event.text, _LONGEST_REPLY)}")

    title = _one_line(session.title, _LONGEST_DESCRIPTION) or "(untitled)"
    branch = _one_line(session.branch, 80) or "?"
    folder = _one_line(redact(session.folders[0]), 200)
    lines = [
        f"### session {_one_line(session.id[:8], 8)} — {title}",
        f"last: {events[-1].at}   branch: {branch}   cwd: {folder}",
    ]
    if turns:
        lines += ["", "**User turns:**", *_first_that_fit(turns, room)]
    if errors:
        lines += ["", "**Tool errors (signals):**", *errors[:_MOST_ERRORS]]
    if replies:
        lines += ["", "**Assistant (last reply, trimmed):**", replies[-1]]
    return [*lines, "", "---", ""]


def _first_that_fit(lines: Sequence[str], room: int) -> list[str]:
    kept: list[str] = []
    for line in lines:
        room -= len(line)
        if room < 0:
            return [*kept, f"- ({len(lines) - len(kept)} more did not fit)"]
        kept.append(line)
    return kept


def _one_line(text: str, longest: int) -> str:
    return escape_controls(shorten(" ".join(text.split()), longest))


def _final_text(change: Change) -> str:
    """Return the whole text that a change would leave in its note, or nothing if it writes none."""
    if not change.has_wording:
        return ""
    try:
        edits = render(change, Draft())
    except DreamingError:
        return ""  # The run has said why.
    for edit in edits:
        if edit.after and not edit.shared and edit.path.endswith(change.memory_id):
            return redact(decode(edit.after))
    return ""


def _write(env: Env, path: Path, content: bytes) -> None:
    draft = Draft()
    draft.write(path, content, mode=0o600)
    with journal.writing(env.db, draft.take_edits()):
        pass  # The ledger has nothing to record with it.
