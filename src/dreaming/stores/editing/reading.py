"""Reading a store's files, with an account of whatever could not be read."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, real
from dreaming.records.contents import Defect, StoreContents
from dreaming.records.memories import Memory
from dreaming.stores.editing.lines import Lines, defects, fault_in, split

T = TypeVar("T")


def leads_out(path: Path | str, bounds: Path | None) -> bool:
    return bounds is not None and not Path(real(Path(path))).is_relative_to(real(bounds))


class FileReader:
    def __init__(self, draft: Draft, bounds: Path | None = None) -> None:
        self.draft, self._bounds = draft, bounds
        self.texts: dict[str, str] = {}
        self.defects: list[Defect] = []
        self._unread: dict[str, str] = {}

    def failed(self, path: Path, message: str, line: int = 1) -> None:
        """The message names the file."""
        self._unread.setdefault(str(path), message)
        self.defects.append(Defect(str(path), line, message))

    def names(self, folder: Path) -> list[str]:
        """Less the hidden ones. A stray file has none."""
        try:
            return [] if folder.is_file() else [name for name in self.draft.names(folder) if not name.startswith(".")]
        except DreamingError as error:
            self.failed(folder, str(error))
            return []

    def data(self, path: Path) -> bytes | None:
        try:
            if not leads_out(path, self._bounds):
                return self.draft.read(path)
            self.failed(path, f"{path} is behind a link that leads out of the store. Put the file itself there.")
        except DreamingError as error:
            self.failed(path, str(error))
        return None

    def text(self, path: Path) -> str | None:
        """A file of memory. None if there is none to use."""
        if (data := self.data(path)) is None:
            return None
        if "\0" in (text := decode(data)):
            self.failed(path, f"{path} is not UTF-8 text. Save it as UTF-8, or move it away.")
            return None
        if self._bounds and (fault := fault_in(data)) and "conflict" in fault[1]:  # Its entries run into each other.
            self.failed(path, f"{path} {fault[1]}", fault[0])
            return None
        self.texts[str(path)] = text
        self.defects += defects(path, data)
        return text

    def json(self, path: Path, shape: type[T]) -> T | None:
        """A file of settings or state."""
        if not (text := decode(self.data(path) or b"").strip()):
            return None
        try:
            return msgspec.convert(json.loads(text), shape, strict=False)
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            cause = "it has merge-conflict markers" if "<<<<<<< " in text else str(error).replace("$.", "")
            self.failed(path, f"{path} could not be parsed ({cause}), and is left as it is. Repair it.")
            return None

    def contents(self, memories: list[Memory], **more: Any) -> StoreContents:
        warnings = tuple(f"{message} The result is incomplete." for message in self._unread.values())
        return StoreContents(
            tuple(memories), warnings, self.texts, tuple(self.defects), unread=tuple(self._unread), **more
        )


def write_json(path: Path, value: object, draft: Draft) -> None:
    file = Lines(path, draft)
    file.replace(0, len(file.lines), *(line.rstrip("\n") for line in split(json.dumps(value, indent=2))))
    file.save(shared=False)


def json_to_update(path: Path, key: str, draft: Draft) -> dict[str, Any] | None:
    """An object whose `key` is a list of objects. None if the file is something else, which loading reports."""
    reading = FileReader(draft)
    found = reading.json(path, dict[str, Any]) or {}
    items = found.setdefault(key, [])
    fits = isinstance(items, list) and all(isinstance(each, dict) for each in items)
    return found if fits and not reading.defects and not defects(path, draft.read(path) or b"") else None
