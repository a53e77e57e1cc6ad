"""Listing transcript files."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from dreaming.agents.claude_folders import is_transcript
from dreaming.errors import DreamingError
from dreaming.transcripts import registry
from dreaming.transcripts.readers import etienne

_ENDINGS = (".jsonl", ".json", ".zst", ".db")
_INDEXES = ("history.jsonl", "session_index.jsonl")  # Agents keep these beside their sessions.


class TranscriptSource(Struct, frozen=True):
    path: Path
    named: bool  # The user chose it, so it must exist and may have any layout.
    pattern: str = ""  # What an agent other than Claude Code calls its sessions there.


class TranscriptFile(Struct, frozen=True, array_like=True, gc=False):
    path: str
    size: int
    modified: int
    named: bool


def codex_folder(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CODEX_HOME") or home / ".codex")


def gemini_folder(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("GEMINI_CLI_HOME") or home) / ".gemini"


def agents_folders(home: Path, environ: Mapping[str, str]) -> list[TranscriptSource]:
    """Where Codex, Gemini CLI and OpenCode keep their sessions, whether or not those are still there."""
    codex, gemini = codex_folder(home, environ), gemini_folder(home, environ) / "tmp"
    opencode = Path(environ.get("XDG_DATA_HOME") or home / ".local/share") / "opencode"
    places = [(codex / name, "**/rollout-*.jsonl*") for name in ("sessions", "archived_sessions")]
    places += [(gemini, "*/chats/**/*.json*"), (opencode, "opencode*.db"), (opencode / "storage/session", "*/*.json")]
    return [TranscriptSource(Path(os.path.realpath(folder)), False, pattern) for folder, pattern in places]


def discover(source: TranscriptSource, warnings: list[str]) -> list[TranscriptFile]:
    if source.named and not source.path.exists():
        raise DreamingError(f"{source.path} does not exist. Give --transcripts a transcript or a folder of them.")
    if source.pattern:
        chosen = sorted(str(each) for each in source.path.glob(source.pattern) if each.name.endswith(_ENDINGS))
    elif source.path.is_dir():
        files = list(_walk(source.path, warnings))
        if source.named:
            chosen = [file for file in files if _may_be_transcript(file)]
            if not chosen and (others := [file for file in files if file.endswith((".json", ".db", ".txt", ".log"))]):
                raise DreamingError(
                    f"{source.path} holds no .jsonl transcript, and files such as {others[0]} are in an unknown "
                    "format. Nothing was read. Give --transcripts a folder of an agent's transcripts."
                )
        else:
            start = len(str(source.path)) + 1
            chosen = [file for file in files if is_transcript(tuple(file[start:].split(os.sep)))]
            chosen = [file for file in files if etienne.is_chat(file)] if source.path.name == etienne.FOLDER else chosen
    else:
        chosen = [str(source.path)] if source.named else []
    present = (found for file in chosen if (found := _look_at(file, source, warnings)))
    return [each for found in present for each in _sessions_in(found, warnings)]


def unreadable(path: str, error: OSError) -> str:
    return f"Could not read {path}: {error.strerror or error}. The rest was read; fix it and run again."


def _sessions_in(found: TranscriptFile, warnings: list[str]) -> list[TranscriptFile]:
    if found.path.endswith((".jsonl", ".json")) or registry.agent_of(found.path) != "opencode":
        return [found]
    from dreaming.transcripts.readers import opencode

    try:
        return [TranscriptFile(*each, found.named) for each in opencode.sessions(Path(found.path))]
    except OSError as error:
        warnings.append(unreadable(found.path, error))
        return []


def _may_be_transcript(file: str) -> bool:
    if os.path.basename(file) in _INDEXES:
        return False
    if not file.endswith(".jsonl"):
        return file.endswith(_ENDINGS) and bool(registry.agent_of(file))
    if etienne.FOLDER in file.split(os.sep):  # It keeps other logs there too.
        return etienne.is_chat(file)
    return not ("subagents" in file.split(os.sep) and file.endswith("journal.jsonl"))


def _walk(folder: Path, warnings: list[str]) -> Iterator[str]:
    def complain(error: OSError) -> None:
        warnings.append(unreadable(error.filename, error))

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=complain, followlinks=True):
        if (place := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(place)
        # A folder with a transcript's name is listed, so that it is reported as unreadable.
        names += [name for name in folders if name.endswith(".jsonl")]
        folders[:] = sorted(name for name in folders if name not in ("memory", "tool-results"))
        start = os.path.join(parent, "")
        yield from (start + name for name in sorted(names))


def _look_at(file: str, source: TranscriptSource, warnings: list[str]) -> TranscriptFile | None:
    try:
        file.encode()
        status = os.stat(file)
        if not stat.S_ISREG(status.st_mode):  # Opening a named pipe would wait for ever.
            raise OSError("not a regular file")
    except UnicodeEncodeError:
        warnings.append(unreadable(ascii(file), OSError("its name is not UTF-8")))
    except OSError as error:
        warnings.append(unreadable(file, error))
    else:
        return TranscriptFile(file, status.st_size, status.st_mtime_ns, source.named)
    return None
