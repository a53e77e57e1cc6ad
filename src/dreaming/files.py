"""Reading a user's files, and drafting edits to them in memory."""

import codecs
import hashlib
import os
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from dreaming.errors import DreamingError
from dreaming.records.changes import FileEdit

MAX_BYTES = 16 * 2**20
MAX_TOML, MAX_DOTS = 2**20, 500


def read_bytes(path: Path) -> bytes | None:
    """The content of a memory or settings file, or None if there is none."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise DreamingError(f"{path} is not a regular file. Move it away, or name another.")
        if status.st_size > MAX_BYTES:
            raise DreamingError(f"{path} is over {MAX_BYTES >> 20} MB, too large to be memory or settings. Split it.")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise DreamingError(f"Could not read {path}: {error.strerror}. Check the path and its permissions.") from error


def decode(data: bytes) -> str:
    """Text for reading only, in whatever encoding and line ends an editor saved it."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("utf-16" if wide else "cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_input(name: str) -> str:
    """A file that a command was given. It may be a pipe, and "-" is stdin."""
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DreamingError(f"Could not read {name}: {error.strerror}. Nothing was done. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise DreamingError(f"{name} is over {MAX_BYTES >> 20} MB. Nothing was done. Check that it is the right file.")
    return decode(data)


def parse_toml(data: bytes) -> dict[str, Any]:
    """Raises ValueError."""
    import tomllib

    if len(data) > MAX_TOML:
        raise ValueError(f"it is over {MAX_TOML >> 20} MB")
    # Each dot in a key is a level, and the parser's time grows with their square.
    if any(line.count(b".") > MAX_DOTS for line in data.splitlines()):
        raise ValueError(f"a line has over {MAX_DOTS} dots")
    try:
        return tomllib.loads(decode(data))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def digest(data: bytes | None) -> str:
    return "absent" if data is None else hashlib.sha256(data).hexdigest()


def real(path: Path) -> str:
    """One name for a file, however many links lead to it."""
    return os.path.realpath(path)


def expand(name: str, home: Path, base: Path = Path()) -> Path:
    """A path as people write it in settings: from their home folder, or else from `base`."""
    return home / name[2:] if name.startswith(("~/", f"~{os.sep}")) else base / name


class Draft:
    """The disk as it would be after some edits. Nothing here writes to it."""

    def __init__(self, start: Mapping[str, bytes | None] | None = None) -> None:
        self._files = dict(start or {})
        self._drafted = set(self._files)
        self._edits: dict[str, FileEdit] = {}

    def read(self, path: Path) -> bytes | None:
        name = real(path)
        if name not in self._files:
            self._files[name] = read_bytes(path)
        return self._files[name]

    def names(self, folder: Path) -> list[str]:
        """What is in a folder, in order. Nothing, if there is no such folder."""
        try:
            found = set(os.listdir(folder))
        except FileNotFoundError:
            found = set()
        except OSError as error:
            raise DreamingError(f"Could not list {folder}: {error.strerror}. It must be a folder.") from error
        start = os.path.join(real(folder), "")
        for path in (path for path in self._drafted if path.startswith(start)):
            name, deeper, _ = path.removeprefix(start).partition(os.sep)
            if self._files[path] is not None:
                found.add(name)
            elif not deeper:
                found.discard(name)
        return sorted(found)

    def walk(self, folder: Path) -> Iterator[Path]:
        """Every regular file under a folder. Links are not followed."""
        for path in (folder / name for name in self.names(folder) if name != ".git"):
            if path.is_symlink():
                continue
            if path.is_file() or self._files.get(real(path)) is not None:
                yield path
            elif path.is_dir() or not path.exists():
                yield from self.walk(path)

    def write(self, path: Path, data: bytes | None, **how: Any) -> None:
        """`how` are further fields of the edit."""
        name = real(path)
        before = self._edits[name].before if name in self._edits else self.read(path)
        self._edits[name] = FileEdit(name, before, data, **how)
        self._files[name] = data
        self._drafted.add(name)

    def copy(self, source: Path, target: Path) -> None:
        self.write(target, self.read(source), mode=stat.S_IMODE(source.stat().st_mode) if source.exists() else None)

    def take_edits(self) -> tuple[FileEdit, ...]:
        """The edits since the last call. Later ones build on them."""
        edits, self._edits = self._edits, {}
        return tuple(edit for edit in edits.values() if edit.before != edit.after)
