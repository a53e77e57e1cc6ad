"""Reading a user's files, and drafting edits to them in memory."""

import codecs
import hashlib
import os
import stat
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from dreaming.errors import DreamingError
from dreaming.records.changes import FileEdit

_MEGABYTE = 2**20

MAX_BYTES = 16 * _MEGABYTE  # In any file that is read whole.
MAX_TOML = _MEGABYTE  # Bytes in a TOML file.
MAX_DOTS = 500  # In one line of a TOML file.


def read_bytes(path: Path) -> bytes | None:
    """Return the content of a memory or settings file, or None if there is no such file."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise DreamingError(f"{path} is not a regular file. Move it away, or name another.")
        if status.st_size > MAX_BYTES:
            raise DreamingError(
                f"{path} is over {MAX_BYTES // _MEGABYTE} MB, too large to be memory or settings. Split it."
            )
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise DreamingError(f"Could not read {path}: {error.strerror}. Check the path and its permissions.") from error


def decode(data: bytes) -> str:
    """Return a file's text with Unix line ends, whichever encoding and line ends an editor saved it with.

    The text is for reading only: writing it back would not give the same bytes.
    """
    # The last release reads memory files in UTF-16 and cp1252, so those must stay readable.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_input(name: str) -> str:
    """Return the text of a file that was named on the command line. It may be a pipe, and "-" is stdin."""
    try:
        if name == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with open(name, "rb") as file:
                data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DreamingError(f"Could not read {name}: {error.strerror}. Nothing was done. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise DreamingError(
            f"{name} is over {MAX_BYTES // _MEGABYTE} MB. Nothing was done. Check that it is the right file."
        )
    return decode(data)


def parse_toml(data: bytes) -> dict[str, Any]:
    """Return the values in a TOML file. Raise ValueError if it is invalid, or would take too long to parse."""
    import tomllib

    if len(data) > MAX_TOML:
        raise ValueError(f"it is over {MAX_TOML // _MEGABYTE} MB")
    # Each dot in a key is a level of nesting, and the parser's time grows with the square of the depth.
    for line in data.splitlines():
        if line.count(b".") > MAX_DOTS:
            raise ValueError(f"a line has over {MAX_DOTS} dots")
    try:
        return tomllib.loads(decode(data))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def digest(data: bytes | None) -> str:
    """Return the SHA-256 of a file's content, or "absent" for a file that does not exist."""
    if data is None:
        return "absent"
    return hashlib.sha256(data).hexdigest()


def real(path: Path) -> str:
    """Return the one name that a file has, however many symbolic links lead to it."""
    return os.path.realpath(path)


def expand(name: str, home: Path, base: Path = Path()) -> Path:
    """Return the path that a setting names: "~/" starts at `home`, and a relative path starts at `base`."""
    if name.startswith(("~/", f"~{os.sep}")):
        return home / name[len("~/") :]
    return base / name


class Draft:
    """The disk as it would be after some edits. Nothing here writes to it.

    A content of None stands for a file that does not exist.
    """

    def __init__(self, start: Mapping[str, bytes | None] | None = None) -> None:
        """Begin from the disk, except that the files in `start`, keyed by real path, have the contents given."""
        self._files = dict(start or {})  # The content of each file that was read or drafted, by real path.
        self._drafted_paths = set(self._files)  # Those whose content did not come from the disk.
        self._edits: dict[str, FileEdit] = {}
        self._real = cache(real)  # Following links is slow, and one apply may read a whole store for each change.

    def read(self, path: Path) -> bytes | None:
        """Return a file's content in the draft, or None if there is no such file."""
        real_path = self._real(path)
        if real_path not in self._files:
            self._files[real_path] = read_bytes(path)
        return self._files[real_path]

    def names(self, folder: Path) -> list[str]:
        """Return the sorted names of what is in a folder. A folder that does not exist is empty."""
        try:
            names = set(os.listdir(folder))
        except FileNotFoundError:
            names = set()
        except OSError as error:
            raise DreamingError(f"Could not list {folder}: {error.strerror}. It must be a folder.") from error

        prefix = os.path.join(real(folder), "")  # With one separator at its end.
        for path in self._drafted_paths:
            if not path.startswith(prefix):
                continue
            name, separator, _ = path.removeprefix(prefix).partition(os.sep)
            is_in_subfolder = separator != ""
            if self._files[path] is not None:
                names.add(name)
            elif not is_in_subfolder:
                names.discard(name)
        return sorted(names)

    def walk(self, folder: Path) -> Iterator[Path]:
        """Yield every regular file under a folder, outside `.git`. Symbolic links are not followed."""
        for name in self.names(folder):
            path = folder / name
            if name == ".git" or path.is_symlink():
                continue
            if path.is_file() or self._files.get(real(path)) is not None:
                yield path
            elif path.is_dir() or not path.exists():  # A folder may exist only in the draft.
                yield from self.walk(path)

    def write(self, path: Path, data: bytes | None, **edit_fields: Any) -> None:
        """Draft a file's new content, or its removal if `data` is None. Any keywords are fields of `FileEdit`."""
        real_path = real(path)
        earlier_edit = self._edits.get(real_path)
        before = earlier_edit.before if earlier_edit else self.read(path)
        self._edits[real_path] = FileEdit(path=real_path, before=before, after=data, **edit_fields)
        self._files[real_path] = data
        self._drafted_paths.add(real_path)

    def copy(self, source: Path, target: Path) -> None:
        """Draft a copy of a file, with the mode that it has on the disk."""
        data = self.read(source)
        mode = None
        if source.exists():
            mode = stat.S_IMODE(source.stat().st_mode)
        self.write(target, data, mode=mode)

    def take_edits(self) -> tuple[FileEdit, ...]:
        """Return the edits since the last call, less any that change nothing. Later edits build on them."""
        edits = self._edits.values()
        self._edits = {}
        return tuple(edit for edit in edits if edit.before != edit.after)
