"""Looking up files and folders by how their paths end."""

from collections import defaultdict
from collections.abc import Iterable


class PathIndex:
    """Some files, and the folders that hold them, looked up by how their paths end."""

    def __init__(self, files: Iterable[str]) -> None:
        self._paths_by_name: defaultdict[str, set[str]] = defaultdict(set)
        for file in files:
            self._add_with_folders(file)

    def _add_with_folders(self, path: str) -> None:
        while path:
            folder, _, name = path.rpartition("/")
            namesakes = self._paths_by_name[name]
            if path in namesakes:
                return  # So the folders above it are there too.
            namesakes.add(path)
            path = folder

    @property
    def names(self) -> Iterable[str]:
        """The last name of every file and folder."""
        return self._paths_by_name.keys()

    def ending_in(self, tail: str) -> list[str]:
        """Return the sorted paths whose last parts are those of `tail`."""
        _, _, name = tail.rpartition("/")
        namesakes = self._paths_by_name.get(name, ())
        return sorted(path for path in namesakes if f"/{path}".endswith(f"/{tail}"))
