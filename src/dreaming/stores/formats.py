"""Opening a store by name."""

import os
from collections.abc import Callable
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.stores.instructions import Instructions
from dreaming.stores.store import Store
from dreaming.stores.vault import Vault

FORMATS: dict[str, Callable[[Path], Store]] = {"vault": Vault, "instructions": Instructions}


def open_store(name: str, base: Path = Path(), home: Path | None = None) -> Store:
    """`name` is FORMAT:PATH. A relative path starts at `base`."""
    kind, _, path = name.partition(":")
    if kind not in FORMATS or not path or "\0" in path:
        raise DreamingError(
            f'"{name}" is not a store. Write FORMAT:PATH, where FORMAT is {" or ".join(FORMATS)}: '
            'for example "instructions:AGENTS.md".'
        )
    return FORMATS[kind](Path(os.path.abspath(expand(path, home, base) if home else base / path)))
