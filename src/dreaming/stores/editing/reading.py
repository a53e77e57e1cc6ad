"""Reading a store's files, with an account of whatever could not be read."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, real
from dreaming.records.contents import Defect, StoreContents
from dreaming.records.memories import Memory
from dreaming.stores.editing.lines import find_fault

T = TypeVar("T")


class FileReader:
    """Reads the files of one store. A file that fails is noted, and does not stop the others."""

    def __init__(self, draft: Draft, bounds: Path | None = None) -> None:
        """Read from a draft. With `bounds`, follow no link out of that folder."""
        self.draft = draft
        self.texts: dict[str, str] = {}  # Each file of memory that was read, by its path.
        self.defects: list[Defect] = []
        self._bounds = bounds
        self._unread: dict[str, str] = {}  # The first failure of each file, by its path.

    @property
    def is_complete(self) -> bool:
        """Whether everything so far could be read."""
        return not self._unread

    def mark_unread(self, path: Path, message: str, line: int = 1) -> None:
        """Note that a file could not be read, in whole or in part. The message must name it."""
        self._unread.setdefault(str(path), message)
        self.defects.append(Defect(str(path), line, message))

    def names(self, folder: Path) -> list[str]:
        """Return the names in a folder, less the hidden ones. A stray file in its place has none."""
        try:
            if folder.is_file():
                return []
            names = self.draft.names(folder)
        except DreamingError as error:
            self.mark_unread(folder, str(error))
            return []
        return [name for name in names if not name.startswith(".")]

    def data(self, path: Path) -> bytes | None:
        """Return the content of a file, or None if it is missing or cannot be read."""
        if leads_out(path, self._bounds):
            message = f"{path} is behind a link that leads out of the store. Put the file itself there."
            self.mark_unread(path, message)
            return None
        try:
            return self.draft.read(path)
        except DreamingError as error:
            self.mark_unread(path, str(error))
            return None

    def text_or_empty(self, path: Path) -> str:
        """Return the text of a file that is not itself memory, or "" if there is none to use."""
        return decode(self.data(path) or b"")

    def memory_text(self, path: Path) -> str | None:
        """Return the text of a file of memory and keep it in `texts`. None if there is none to use."""
        data = self.data(path)
        if data is None:
            return None
        text = decode(data)
        if "\0" in text:
            self.mark_unread(path, f"{path} is not UTF-8 text. Save it as UTF-8, or move it away.")
            return None

        fault = find_fault(data)
        if fault and fault.is_conflict and self._bounds:
            # In the formats that have bounds, a conflict makes entries run into each other.
            self.mark_unread(path, f"{path} {fault.message}", fault.line)
            return None
        if fault:
            self.defects.append(Defect(str(path), fault.line, f"This file {fault.message}"))
        self.texts[str(path)] = text
        return text

    def json(self, path: Path, shape: type[T]) -> T | None:
        """Return a file of settings or state as this type, or None if it is empty or does not fit."""
        text = self.text_or_empty(path).strip()
        if not text:
            return None
        try:
            return msgspec.convert(json.loads(text), shape, strict=False)
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            if "<<<<<<< " in text:
                cause = "it has merge-conflict markers"
            else:
                cause = str(error).replace("$.", "")  # msgspec starts the name of a key with "$.".
            self.mark_unread(path, f"{path} could not be parsed ({cause}), and is left as it is. Repair it.")
            return None

    def contents(self, memories: list[Memory], **other_fields: Any) -> StoreContents:
        """Return a store's contents: these memories, with the account of what was read."""
        warnings = [f"{message} The result is incomplete." for message in self._unread.values()]
        return StoreContents(
            memories=tuple(memories),
            warnings=tuple(warnings),
            texts=self.texts,
            defects=tuple(self.defects),
            unread=tuple(self._unread),
            **other_fields,
        )


def leads_out(path: Path | str, bounds: Path | None) -> bool:
    """Return whether a path is outside a folder, once links are followed. None is no bounds."""
    if bounds is None:
        return False
    return not Path(real(Path(path))).is_relative_to(real(bounds))
