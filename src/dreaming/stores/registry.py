"""Opening a store by name."""

import os
from importlib import import_module
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.stores.store import Store

# The module of each, which is imported when a project has such a store. Its class is named after the format.
FORMATS = {
    "vault": "vault.adapter",
    "instructions": "instructions",
    "learnings": "learnings.adapter",
    "skills": "skills.adapter",
    "tree": "tree.adapter",
    "tiers": "tiers.adapter",
}


def open_store(name: str, base: Path = Path(), home: Path | None = None) -> Store:
    """`name` is FORMAT:PATH. A relative path starts at `base`."""
    kind, _, path = name.partition(":")
    if kind not in FORMATS or not path or "\0" in path:
        raise DreamingError(
            f'"{name}" is not a store. Write FORMAT:PATH, where FORMAT is one of {", ".join(FORMATS)}: '
            'for example "instructions:AGENTS.md".'
        )
    adapter = getattr(import_module(f"dreaming.stores.formats.{FORMATS[kind]}"), kind.capitalize())
    store: Store = adapter(Path(os.path.abspath(expand(path, home, base) if home else base / path)))
    return store
