"""Finding instruction files on disk, and reading what decides whether they are loaded."""

import os
from collections.abc import Sequence
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, expand, real
from dreaming.stores.editing import frontmatter, markdown
from dreaming.stores.store import Location

_PROSE_ENDINGS = (".md", ".mdx", ".mdc", ".txt", "rules", "README")


class InstructionFiles:
    """The files around one project. Each is read once."""

    def __init__(self, location: Location, draft: Draft, assumed: Path | None = None) -> None:
        """With `assumed`, answer as if that file had been created."""
        self.location = location
        self.broken_settings: dict[str, Path] = {}  # By agent, a file of its settings that could not be parsed.
        self._draft = draft
        self._assumed = assumed
        self._imports: dict[Path, list[Path]] = {}

    def find(self, folder: Path, patterns: Sequence[str]) -> list[Path]:
        """Return the instruction files that have these names, or match these globs, from a folder."""
        files = []
        for pattern in patterns:
            if "\0" in pattern:
                continue
            if "*" in pattern:
                files += _matches(folder, pattern)
                continue
            path = expand(pattern, self.location.home, folder)
            if path == self._assumed or os.path.exists(path):
                files.append(path)
        return [file for file in files if is_prose(file)]

    def data(self, file: Path) -> bytes:
        """Return a file's bytes, or nothing if it cannot be read. Loading it as a store reports that."""
        try:
            return self._draft.read(file) or b""
        except DreamingError:
            return b""

    def text(self, file: Path) -> str:
        """Return the same as text."""
        return decode(self.data(file))

    def frontmatter(self, file: Path) -> dict[str, str]:
        """Return the fields of a file's frontmatter."""
        head, _ = frontmatter.split_frontmatter(self.text(file))
        return frontmatter.read(head).fields

    def imports(self, file: Path) -> list[Path]:
        """Return the existing files that a file names with "@path"."""
        if file not in self._imports:
            text = self.text(file)
            names = markdown.parse(text).imports if "@" in text else ()
            targets = [expand(name, self.location.home, file.parent) for name in names]
            self._imports[file] = [target for target in targets if is_prose(target) and os.path.isfile(target)]
        return self._imports[file]

    def with_imports(self, files: Sequence[Path]) -> list[Path]:
        """Return these files, and then all that they import. A file that has several names comes once."""
        by_real_path: dict[str, Path] = {}
        waiting = list(files)
        while waiting:
            file = waiting.pop(0)
            if real(file) not in by_real_path:
                by_real_path[real(file)] = file
                waiting += self.imports(file)
        return list(by_real_path.values())


def is_prose(file: Path) -> bool:
    """Return whether a file may be read as instructions. A cloned link or import must never lead us to a key."""
    return real(file).endswith(_PROSE_ENDINGS)


def _matches(folder: Path, pattern: str) -> list[Path]:
    """Return the files that match a glob. One from a clone's settings must not make us search the whole disk."""
    if os.path.isabs(pattern) or ".." in pattern:
        return []
    try:
        return sorted(folder.glob(pattern))
    except ValueError:  # Such as "a**b".
        return []
