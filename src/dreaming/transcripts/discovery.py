"""Listing transcript files."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from dreaming.agents.agent import Agent
from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.transcripts import registry

_ENDINGS = (".jsonl", ".json", ".zst", ".db")
_MISTAKABLE_ENDINGS = (".json", ".db", ".txt", ".log")  # Of files that a user may take for transcripts.
_NEVER_WALKED = ("memory", "tool-results")


class TranscriptSource(Struct, frozen=True):
    """A place to look for transcripts."""

    path: Path
    agent: Agent | None = None  # None if the user named it. Then it must exist, and may have any layout.
    pattern: str = ""  # A glob for the agent's transcripts, if it has one.


class TranscriptFile(Struct, frozen=True, array_like=True, gc=False):
    """A transcript, as it was when it was listed."""

    path: str
    size: int
    modified: int
    named: bool  # The user named it, or its folder.


def usual_sources(home: Path, environ: Mapping[str, str], projects: Sequence[Path]) -> list[TranscriptSource]:
    """Return every place where an agent keeps transcripts, whether or not any are still there."""
    sources = []
    for agent in AGENTS.values():
        for folder, pattern in agent.transcript_folders(home, environ, projects):
            sources.append(TranscriptSource(Path(os.path.realpath(folder)), agent, pattern))
    return list(dict.fromkeys(sources))


def discover(source: TranscriptSource, warnings: list[str]) -> list[TranscriptFile]:
    """Return the transcripts in one place, and warn of each file or folder there that cannot be read."""
    if source.agent is None:
        paths = _in_named_place(source.path, warnings)
    elif source.pattern:
        paths = sorted(str(path) for path in source.path.glob(source.pattern) if path.name.endswith(_ENDINGS))
    else:
        paths = _in_own_folder(source.agent, source.path, warnings)
    transcripts = []
    for path in paths:
        file = _look_at(path, warnings, named=source.agent is None)
        if file is None:
            continue
        if path.endswith((".jsonl", ".json")):
            transcripts.append(file)
        else:
            transcripts += _sessions_in(file, warnings)
    return transcripts


def unreadable(path: str, error: OSError) -> str:
    """Return the warning about a transcript that could not be read."""
    return f"Could not read {path}: {error.strerror or error}. The rest was read; fix it and run again."


def _in_own_folder(agent: Agent, folder: Path, warnings: list[str]) -> list[str]:
    if not folder.is_dir():
        return []
    start = len(str(folder)) + 1
    return [path for path in _walk(folder, warnings) if agent.is_transcript(path[start:].split(os.sep))]


def _in_named_place(place: Path, warnings: list[str]) -> list[str]:
    if not place.exists():
        raise DreamingError(f"{place} does not exist. Give --transcripts a transcript or a folder of them.")
    if not place.is_dir():
        return [str(place)]
    paths = list(_walk(place, warnings))
    transcripts = [path for path in paths if _may_be_transcript(path)]
    mistakable = [path for path in paths if path.endswith(_MISTAKABLE_ENDINGS)]
    if mistakable and not transcripts:
        raise DreamingError(
            f"{place} holds no .jsonl transcript, and files such as {mistakable[0]} are in an unknown "
            "format. Nothing was read. Give --transcripts a folder of an agent's transcripts."
        )
    return transcripts


def _may_be_transcript(path: str) -> bool:
    if not path.endswith(_ENDINGS):
        return False
    parts = path.split(os.sep)
    if any(agent.is_other_log(parts) for agent in AGENTS.values()):
        return False
    return path.endswith(".jsonl") or registry.claimant(path) is not None


def _sessions_in(file: TranscriptFile, warnings: list[str]) -> list[TranscriptFile]:
    """Return each session of a database, or else the file itself."""
    agent = registry.agent_of(file.path)
    if not agent.has_database:
        return [file]
    try:
        sessions = registry.reader_of(agent).sessions(Path(file.path))
        return [TranscriptFile(path, size, modified, file.named) for path, size, modified in sessions]
    except OSError as error:
        warnings.append(unreadable(file.path, error))
        return []


def _walk(top: Path, warnings: list[str]) -> Iterator[str]:
    """Yield the path of every file under a folder, in order. Links are followed, but never in a circle."""

    def complain(error: OSError) -> None:
        warnings.append(unreadable(error.filename, error))

    visited = set()
    for parent, folders, names in os.walk(top, onerror=complain, followlinks=True):
        real_parent = os.path.realpath(parent)
        if real_parent in visited:
            folders.clear()
            continue
        visited.add(real_parent)
        # A folder with a transcript's name is listed, so that it is reported as unreadable.
        misnamed = [name for name in folders if name.endswith(".jsonl")]
        folders[:] = sorted(name for name in folders if name not in _NEVER_WALKED)
        prefix = os.path.join(parent, "")
        for name in sorted(names + misnamed):
            yield prefix + name


def _look_at(path: str, warnings: list[str], *, named: bool) -> TranscriptFile | None:
    try:
        path.encode()
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # Opening a named pipe would wait for ever.
            raise OSError("not a regular file")
    except UnicodeEncodeError:
        warnings.append(unreadable(ascii(path), OSError("its name is not UTF-8")))
        return None
    except OSError as error:
        warnings.append(unreadable(path, error))
        return None
    return TranscriptFile(path, status.st_size, status.st_mtime_ns, named)
