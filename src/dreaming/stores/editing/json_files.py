"""Updating the JSON files in which other systems keep their state."""

import json
from pathlib import Path
from typing import Any

from dreaming.files import Draft
from dreaming.stores.editing.lines import Lines, find_fault
from dreaming.stores.editing.reading import FileReader


def read_for_update(path: Path, list_key: str, draft: Draft) -> dict[str, Any] | None:
    """Return a file's object, in which `list_key` is a list of objects, empty if it was missing.

    Return None if the file is something else. Loading the store reports that.
    """
    reader = FileReader(draft)
    document = reader.json(path, dict[str, Any]) or {}
    if reader.defects or find_fault(draft.read(path) or b""):
        return None
    items = document.setdefault(list_key, [])
    if isinstance(items, list) and all(isinstance(item, dict) for item in items):
        return document
    return None


def write(path: Path, value: object, draft: Draft) -> None:
    """Draft a value as the whole of a file, which keeps its line ends and byte order mark."""
    file = Lines(path, draft)
    file.replace(0, len(file.lines), *json.dumps(value, indent=2).split("\n"))
    file.save(shared=False)
