"""All the memory formats. A new one is a folder in `formats/`, and a line here."""

import os
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.stores.formats import instructions, learnings, skills, tiers, tree, vault
from dreaming.stores.store import Format, Store

# A project that uses no memory system has these two.
VAULT = vault.FORMAT
INSTRUCTIONS = instructions.FORMAT

# Of the stores that are found in a project, the first in this order takes new lessons.
_ALL = (VAULT, INSTRUCTIONS, tree.FORMAT, skills.FORMAT, learnings.FORMAT, tiers.FORMAT)
FORMATS = {store_format.name: store_format for store_format in _ALL}


def format_of(store_name: str) -> Format:
    """Return the format of a store that is given as FORMAT:PATH."""
    name, _, path = store_name.partition(":")
    if name not in FORMATS or not path or "\0" in path:
        raise DreamingError(
            f'"{store_name}" is not a store. Write FORMAT:PATH, where FORMAT is one of {", ".join(FORMATS)}: '
            'for example "instructions:AGENTS.md".'
        )
    return FORMATS[name]


def open_store(store_name: str, base: Path = Path(), home: Path | None = None) -> Store:
    """Return the store that is given as FORMAT:PATH. A relative path starts at `base`, and "~" is `home`."""
    store_format = format_of(store_name)
    written = store_name.removeprefix(f"{store_format.name}:")
    if home:
        path = expand(written, home, base)
    else:
        path = base / written
    return store_format.open(Path(os.path.abspath(path)))
