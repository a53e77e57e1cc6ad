"""The files that devground's routine reads in a vault's `.dream/`: the gathered sessions, and the proposal."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.claude_folders import folder_name
from dreaming.errors import DreamingError
from dreaming.files import Draft, decode
from dreaming.ledger import changes, journal
from dreaming.pipeline import proposal_file
from dreaming.pipeline import read as intake
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load_vault
from dreaming.planning.drafting import render
from dreaming.records.changes import Change
from dreaming.records.contents import StoreContents
from dreaming.records.events import Call, Remark, Session, Turn
from dreaming.records.memories import Memory
from dreaming.records.times import later
from dreaming.settings import Options
from dreaming.stores.store import Store
from dreaming.text.display import escape_controls, fenced
from dreaming.text.redaction import redact, shorten

_TURN, _ERROR, _ERRORS, _REPLY, _DESCRIPTION = 600, 180, 8, 400, 140


class Window(Struct, frozen=True):
    days: int = 14  # When there has been no dream.
    force_days: bool = False
    max_sessions: int = 40
    per_session_chars: int = 4000


class Gathered(Struct, frozen=True, rename="camel"):
    project: str
    memory_dir: str
    window_since: str
    memories: int
    sessions_in_window: int
    bundle: str
    bundle_chars: int
    warnings: tuple[str, ...]


def _write(env: Env, path: Path, content: bytes) -> None:
    (draft := Draft()).write(path, content, mode=0o600)
    with journal.writing(env.db, draft.take_edits()):
        pass


def _line(text: str, most: int) -> str:
    return escape_controls(shorten(" ".join(text.split()), most))


def _row(note: Memory) -> str:
    updated = note.written if note.written != note.created else "—"
    cells = (note.id, note.type or "?", note.created or "?", updated or "—", str(len(note.text)), note.summary or "?")
    return f"| {' | '.join(_line(each, _DESCRIPTION).replace('|', '/') for each in cells)} |"


def _session(session: Session, room: int) -> Iterator[str]:
    events = session.threads[0]
    yield f"### session {_line(session.id[:8], 8)} — {_line(session.title, _DESCRIPTION) or '(untitled)'}"
    branch, cwd = _line(session.branch, 80) or "?", _line(redact(session.folders[0]), 200)
    yield f"last: {events[-1].at}   branch: {branch}   cwd: {cwd}"
    turns = [f"- ({each.at[:16]}) {_line(each.text, _TURN)}" for each in events if isinstance(each, Turn)]
    kept = [line for line in turns if (room := room - len(line)) >= 0]
    errors = [f"- {_line(each.error, _ERROR)}" for each in events if isinstance(each, Call) and each.error]
    replies = [f"> {_line(each.text, _REPLY)}" for each in events if isinstance(each, Remark)]
    kept += [f"- ({len(turns) - len(kept)} more did not fit)"] * (len(kept) < len(turns))
    parts = {
        "User turns": kept,
        "Tool errors (signals)": errors[:_ERRORS],
        "Assistant (last reply, trimmed)": replies[-1:],
    }
    yield from (line for label, lines in parts.items() if lines for line in ("", f"**{label}:**", *lines))
    yield from ("", "---", "")


def _bundle(
    head: Gathered, vault: Store, contents: StoreContents, sessions: Sequence[Session], now: str, room: int
) -> Iterator[str]:
    yield from (f"# DREAMING BUNDLE — {head.project}", "", f"generated: {now}", f"memory_dir: {head.memory_dir}")
    yield from (
        f"window_since: {head.window_since}",
        f"memories: {head.memories}   sessions_in_window: {len(sessions)}",
    )
    yield from (
        "",
        "## MEMORY STORE (current)",
        "",
        "| file | type | created | updated | chars | description |",
        "|---" * 6 + "|",
    )
    yield from (_row(each) for each in contents.memories if each.kind == "note")
    yield from (
        "",
        "### MEMORY.md index (verbatim)",
        "",
        fenced(redact(contents.texts.get(str(vault.loaded), "")).rstrip("\n")),
    )
    yield from ("", "## RECENT SESSIONS (distilled)", "")
    yield from (line for session in sessions for line in _session(session, room))


def gather(options: Options, window: Window, out: str | None) -> Gathered:
    """The start of the window is the forced days, else --since, else the vault's last dream, else the days."""
    with open_env(options, writing=True) as env:
        vault, contents = load_vault(env)
        by_days = later(env.now, days=-window.days)
        given = "" if options.since == "last" else env.since
        since = by_days if window.force_days else given or contents.dreamed or by_days
        found = (
            each for material in intake.gather(replace(env, since=since), needed=False) for each in material.sessions
        )
        telling = (
            each for each in found if any(isinstance(one, Turn) or getattr(one, "error", "") for one in each.threads[0])
        )
        sessions = sorted(telling, key=lambda each: each.threads[0][-1].at, reverse=True)[: window.max_sessions]
        path = Path(out).absolute() if out else vault.path / ".dream/bundle-latest.md"
        if not re.match(rb"(?:# DREAMING BUNDLE|\Z)", Draft().read(path) or b""):
            raise DreamingError(
                f"{path} holds something other than a bundle. Nothing was written. Give --out another file."
            )
        notes, name = (
            sum(each.kind == "note" for each in contents.memories),
            folder_name(env.project.root if env.project else ""),
        )
        head = Gathered(
            name, str(vault.path), since, notes, len(sessions), str(path), 0, tuple(env.diagnostics.warnings)
        )
        text = "\n".join(_bundle(head, vault, contents, sessions, env.now, window.per_session_chars))
        _write(env, path, text.encode(errors="replace"))
        return replace(head, bundle_chars=len(text))


def _final(change: Change) -> str:
    try:
        edits = render(change, Draft()) if change.has_wording else ()
    except DreamingError:
        return ""  # The run has said why.
    own = (edit.after for edit in edits if not edit.shared and edit.after and edit.path.endswith(change.targets[0]))
    return redact(decode(next(own, b"")))


def save_proposal(options: Options) -> Path | None:
    """The file, or None if no change is open."""
    with open_env(options, writing=True) as env:
        vault, day = load_vault(env)[0].path, env.now[:10]
        if not (found := [each.change for each in changes.proposals(env.db, env.project) if each.change.is_open]):
            return None
        content = "".join(f"{line}\n" for line in proposal_file.text(found, list(map(_final, found)), day)).encode(
            errors="replace"
        )
        _write(env, path := proposal_file.place(vault, day, content, Draft()), content)
        return path
