"""The backup of a tree before a dream, in bitranox's own place and with its manifest."""

from datetime import datetime
from pathlib import Path

from dreaming.files import Draft
from dreaming.records.changes import Dream
from dreaming.stores.editing import json_files
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tree.facts import read_blocks
from dreaming.stores.formats.tree.levels import POINTER_FILE, STORE_FOLDER
from dreaming.stores.formats.tree.state import AUDIT_FOLDER, project_key


def back_up(anchor: Path, dream: Dream, draft: Draft) -> None:
    """Draft a copy of a tree's store and pointer files, with a manifest that lists each pointer."""
    start = datetime.fromisoformat(dream.local)
    name = f"{project_key(dream.project)}-{start:%Y%m%d-%H%M%S}"
    backup = Path(dream.claude) / AUDIT_FOLDER / "backups" / name
    pointer_files = read_blocks(anchor, FileReader(draft, anchor))

    store = anchor / STORE_FOLDER
    for path in draft.walk(store):
        draft.copy(path, backup / "store" / path.relative_to(store))
    entries = []
    for level, file in pointer_files.items():
        draft.copy(level / POINTER_FILE, backup / "levels" / level.relative_to(anchor) / POINTER_FILE)
        for pointer in sorted(file.pointers, key=lambda pointer: pointer.slug):
            entries.append({"level": str(level), "slug": pointer.slug, "title": pointer.title, "pin": pointer.pinned})

    manifest = {
        "scope": "tree",
        "anchor": str(anchor),
        "start": dream.project,
        "exclude": [str(backup)],
        "generated": dream.local[:19],  # To the second, with no zone.
        "entries": entries,
    }
    json_files.write(backup / "manifest.json", manifest, draft)
